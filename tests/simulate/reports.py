"""Made-up results for the report's tests and benchmark."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from metashard.amplicon.primers import load_primers
from metashard.entries import Sample
from metashard.index.database import Contigs
from metashard.model.result import Finding, Marker, Profile
from metashard.model.tracks import Track
from metashard.report import RunFacts
from metashard.report.letterhead import Letterhead
from metashard.report.run import draw_run
from metashard.report.sample import draw_sample
from metashard.report.sentences import explained
from metashard.settings import complete
from metashard.sheets.declared import Declared
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.batch import judge_batch
from metashard.verdict.labels import resolve_declared
from metashard.verdict.records import Criteria
from metashard.verdict.taxa import Taxa

CATTLE, ZEBU, BOS, PIG, HORSE, DONKEY, EQUUS, CHICKEN, DUCK = 9913, 9915, 9903, 9823, 9796, 9793, 9789, 9031, 8839
MAMMALS, BIRDS, FIRST_MICROBE = 40674, 8782, 100_000
BANTENG, YAK, SHEEP, HUMAN, ANIMALS, PLANTS, WHEAT, MUSTARD = 9906, 30521, 9940, 9606, 33208, 33090, 4565, 3728
ROWS = [
    (1, 1, "no rank", "root"),
    (ANIMALS, 1, "kingdom", "Metazoa"),
    (PLANTS, 1, "kingdom", "Viridiplantae"),
    (4564, PLANTS, "genus", "Triticum"),
    (WHEAT, 4564, "species", "Triticum aestivum"),
    (MUSTARD, PLANTS, "species", "Sinapis alba"),
    (MAMMALS, ANIMALS, "class", "Mammalia"),
    (BIRDS, ANIMALS, "class", "Aves"),
    (BANTENG, BOS, "species", "Bos javanicus"),
    (YAK, BOS, "species", "Bos grunniens"),
    (SHEEP, MAMMALS, "species", "Ovis aries"),
    (HUMAN, MAMMALS, "species", "Homo sapiens"),
    (BOS, MAMMALS, "genus", "Bos"),
    (CATTLE, BOS, "species", "Bos taurus"),
    (ZEBU, BOS, "species", "Bos indicus"),
    (PIG, MAMMALS, "species", "Sus scrofa"),
    (9825, PIG, "subspecies", "Sus scrofa domesticus"),
    (EQUUS, MAMMALS, "genus", "Equus"),
    (HORSE, EQUUS, "species", "Equus caballus"),
    (DONKEY, EQUUS, "species", "Equus asinus"),
    (CHICKEN, BIRDS, "species", "Gallus gallus"),
    (DUCK, BIRDS, "species", "Anas platyrhynchos"),
    *((FIRST_MICROBE + at, 1, "species", f"Microbacterium exemplum{at}") for at in range(2000)),
]
TAXONOMY = Taxonomy.from_rows(ROWS)
FACTS = RunFacts("0123456789abcdef", {"metashard": "1.2.3"}, {"method": "align", "min_fragments": 10}, TAXONOMY)
PLAIN = Letterhead()


def contigs_of_lengths(lengths, prefix="chr"):
    lengths = np.array(lengths, np.int64)
    padded = -(-lengths // 64) * 64
    names = [f"{prefix}{at + 1}" for at in range(len(lengths))]
    return Contigs(names, np.cumsum(padded) - padded, lengths, np.zeros_like(lengths))


def assembly(bases, scaffolds, prefix="chr"):
    """Twenty chromosomes, and a tenth of the bases in scaffolds."""
    return contigs_of_lengths(
        [*np.linspace(5, 1, 20) / 60 * 0.9 * bases, *np.linspace(1.5, 0.5, scaffolds) * 0.1 * bases / scaffolds], prefix
    )


def even_track(genome, contigs, depth):
    end = int(contigs.starts[-1] + contigs.lengths[-1])
    width = 1 << max(6, math.ceil(math.log2(end / 2**17)))
    reads = np.random.default_rng(genome).poisson(depth * width / 250, -(-end // width))
    return Track(genome, width, (reads * 250 / width).astype(np.float32))


def finding(taxid, status="present", share=None, **fields):
    _, rank, name = TAXONOMY[taxid]
    if share is not None:
        fields = {"genome_share_low": share * 0.98, "genome_share_high": min(share * 1.02, 1), **fields}
    if dna := fields.pop("dna", share and 0.98 * share):
        fields = {"dna_share": dna, "dna_share_low": dna * 0.98, "dna_share_high": min(dna * 1.02, 1), **fields}
    fields = {"reads": round(400_000 * (share or 0.001)), "read_share": 0.8 * (share or 0.001), **fields}
    return Finding(taxid, name, rank, status, genome_share=share, **fields)


def poisson(mean, total):
    return [total * math.exp(-mean) * mean**at / math.factorial(at) for at in range(96)]


@dataclass
class Made:
    sample: Sample
    profile: Profile
    tracks: list = field(default_factory=list)
    contigs: dict = field(default_factory=dict)

    def add(self, taxid, status, share, contigs, depth, differences=1.5):
        genome = len(self.tracks)
        row = finding(taxid, status, share, genome=genome, depth=depth, assembly=f"assembly {genome}")
        row.identity, row.breadth, row.fragments = 1 - differences / 500, 0.99, row.reads
        row.reason = f"{row.reads:,} distinct fragments match, spread over the genome."
        row.differences = list(map(round, poisson(differences, row.reads)))
        row.differences_if_present = poisson(1.5, row.reads)
        self.profile.findings.append(row)
        self.tracks.append(even_track(genome, contigs, depth))
        self.contigs[genome] = contigs
        self.account()
        return row

    def account(self):
        """What the counted findings leave is unknown."""
        profile = self.profile
        unknown = max(1 - sum(row.dna_share or 0 for row in profile.findings if row.status != "relative"), 0)
        profile.unknown_share, profile.unknown_share_low = unknown, max(unknown - 0.02, 0)
        profile.unknown_share_high, profile.default_bound = min(unknown + 0.02, 1), 1e-5
        return self

    def page(self, declared=(), facts=FACTS, letterhead=PLAIN, **settings):
        return self.page_in(judge([self], {self.sample.name: list(declared)}, **settings), facts, letterhead)

    def page_in(self, batch, facts=FACTS, letterhead=PLAIN):
        profile, verdict = batch.profiles[self.sample.name], batch.samples[self.sample.name]
        return draw_sample(self.sample, profile, verdict, self.tracks, self.contigs.__getitem__, facts, letterhead)


def made(name, findings=(), method="align", detected=None, **sheet):
    quality = {"bases": 1.25e8, "trimmed_share": 0.012, "insert_size": 330.0, "duplicate_share": 0.004}
    inserts = [round(1000 * math.exp(-(((at - 33) / 6) ** 2) / 2)) for at in range(100)]
    profile = Profile(
        name, method, FACTS.database_id, 500_000, 450_000, {}, list(findings), 4e-5, 250, quality, inserts
    )
    profile.own_reads = {row.taxid: row.reads for row in findings if row.status == "present"}
    profile.library = sheet.get("library", "shotgun")
    if profile.library == "amplicon":
        primers = load_primers(detected or sheet.get("primers") or "meat-16s")
        profile.has_whole_genomes, profile.markers = False, [Marker(primers.name, primers.sequences, 450_000, True)]
    return Made(Sample(name, (), **sheet), profile).account()


YIELDS = {CATTLE: 1, PIG: 1.4, DUCK: 2.2, HORSE: 0.8, CHICKEN: 1.9, DONKEY: 0.9}  # genomes a gram


def weighed(name, grams, random=None, reads=100_000, scatter=0.0, **sheet):
    """A mixture of known weights. With `random`, its reads are drawn, and each yield varies by `scatter`."""
    copies = np.array([weight * YIELDS[taxid] for taxid, weight in grams.items()])
    if random:
        copies *= random.lognormal(0, scatter, len(copies))
    counts = random.multinomial(reads, copies / copies.sum()) if random else reads * copies / copies.sum()
    findings = []
    for taxid, count in zip(grams, counts.tolist()):
        if count >= 10:
            share = count / reads
            odds, width = (
                count / max(reads - count, 1e-6),
                math.exp(1.96 * (1 / count + 1 / max(reads - count, 1)) ** 0.5),
            )
            low, high = odds / (odds + width), max(odds * width / (odds * width + 1), share)
            findings.append(
                finding(taxid, share=share, reads=round(count), genome_share_low=low, genome_share_high=high)
            )
    result = made(name, findings, **sheet)
    result.profile.reads = result.profile.assigned = reads
    result.profile.detection_limit = 16 / reads
    return result


def recipe(grams):
    return [Declared(str(taxid), weight / sum(grams.values()), True) for taxid, weight in grams.items()]


def samples_of(results, failures=None):
    samples = {result.sample.name: result.sample for result in results}
    return [*samples.values(), *(Sample(name, ()) for name in failures or {} if name not in samples)]


def judge(results, declared=None, failures=None, calibration=(), **settings):
    profiles = {result.sample.name: result.profile for result in results}
    criteria = Criteria.from_config(complete(settings))
    declared = resolve_declared(Path("declared.tsv"), declared or {}, Taxa(TAXONOMY, criteria), None)
    samples = samples_of(results, failures)
    return explained(judge_batch(samples, profiles, failures or {}, declared, list(calibration), criteria, TAXONOMY))


def sausage(name="sausage", **sheet):
    """Pig with a satellite, cattle, a trace of horse, and duck reads that all lie on its last scaffold."""
    result = made(name, **sheet)
    contigs = assembly(50e6, 100)
    result.add(PIG, "present", 0.8, contigs, 1.8)
    result.tracks[-1].depth[-100:] *= 40
    result.add(CATTLE, "present", 0.1995, contigs, 0.45)
    result.add(HORSE, "present", 0.0005, contigs, 0.001)
    duck = result.add(DUCK, "rejected", None, contigs, 0.00002)
    duck.breadth, duck.reason = 0.01, "Its reads lie in 2 of 220 bins."
    result.tracks[-1].depth[-(-contigs.starts[-1] // result.tracks[-1].bin_width) :] = 1.8
    result.profile.findings.append(
        finding(CHICKEN, "not_detected", reads=0, genome_share_high=3.21e-5, dna_share_high=1e-5)
    )
    return result


def large_genomes(scaffolds):
    result = made("large")
    contigs = assembly(3e9, scaffolds, "JAAXYZ01000000")
    for at in range(10):
        result.add(FIRST_MICROBE + at, "present", 0.1, contigs, 0.5)
    return result


def microbes(count=500):
    result = made("microbes")
    contigs = assembly(4e6, 300, "NZ_JAAXYZ01000000")
    for at in range(count):
        result.add(FIRST_MICROBE + at, "present", 1 / count, contigs, 5)
    return result


def overview(results, failures=None, declared=None, facts=FACTS, letterhead=PLAIN, **settings):
    return draw_run(samples_of(results, failures), judge(results, declared, failures, **settings), facts, letterhead)


def validation_batch(scatter=0.03):
    """Three replicates of a dilution series of pork and duck in beef, an unknown, and a blank."""
    random, results, declared = np.random.default_rng(1), [], {}
    for level in (0.005, 0.1, 1, 10, 40):
        for replicate in "abc":
            grams = {CATTLE: 90 - level, PIG: level, DUCK: 10}
            results.append(weighed(f"pork_{level}{replicate}", grams, random, scatter=scatter))
            declared[results[-1].sample.name] = recipe(grams)
    results += [weighed("unknown", {CATTLE: 55, PIG: 25, DUCK: 15, HORSE: 5}, random), made("water", blank=True)]
    return results, declared


def large_run(samples=100, taxa=500):
    random = np.random.default_rng(1)
    results = []
    for at in range(samples):
        shares = random.dirichlet(np.full(taxa, 0.5))
        taxids = FIRST_MICROBE + random.choice(2000, taxa, replace=False)
        results.append(made(f"stool_{at:03}", [finding(t, share=s) for t, s in zip(taxids.tolist(), shares.tolist())]))
    return results
