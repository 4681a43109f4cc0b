"""Are the rows, intervals and bounds true? Random mixtures of real barcodes, in many forms of reads.

A quarter of the species are kept out of each database. docs/amplicons.md has the results.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from amplicon_scale import V4, V4_INSERT, WHOLE, mutated
from amplicons import GOLD, MEAT, MOCK_TAXONOMY, TAXONOMY, build, fasta
from make_amplicons import FORWARD, REVERSE, products, write_long_reads
from metashard.amplicon.profiler import Profiler
from metashard.drafts.header_taxa import taxids_of
from metashard.entries import Lane, Sample
from metashard.index.database import OpenDatabase
from metashard.model.result import COUNTED
from metashard.reads.split import sample_batches
from metashard.settings import Settings, complete

SHORT = "whole", "trimmed", "cut", "cut and trimmed"
LONG = "nanopore 2", "nanopore 10", "cut nanopore 2"  # with the percentage of errors
# The records, their taxonomy, the primers, a record's insert, an organism's copies of it, and the forms of reads
MARKERS = {
    "meat-16s": (MEAT, TAXONOMY, (FORWARD, REVERSE), rb"^.{21}(.+).{18}$", 1, SHORT + LONG),
    "16s-v4": (GOLD, MOCK_TAXONOMY, V4, V4_INSERT, 3, SHORT + LONG),
    "16s-full": (GOLD, MOCK_TAXONOMY, WHOLE, rb"TGGCTCAG(.{1400,1500})AAGTCGTAACAAGG", 3, LONG),
}


def references(options, records, dump, pattern):
    """The profiler, the species' inserts, and the species by genus."""
    listed, folder = fasta(options.data / records), options.work / f"trial-{Path(records).stem}"
    taxids, taxonomy = taxids_of([header for header, _ in listed], [], options.data / dump)
    listed = [(taxonomy.species_of(taxid), dna) for taxid, (_, dna) in zip(taxids, listed) if taxid]
    if not (folder / "database/database.json").exists():
        kept = (b">r taxid=%d\n%b\n" % record for record in listed if record[0] % 4)
        (path := options.work / "kept.fa").write_bytes(b"".join(kept))
        build(options, path, folder, dump)
    found = ((taxid, re.search(pattern, dna)) for taxid, dna in listed)
    inserts, genera = {taxid: hit[1] for taxid, hit in found if hit and not hit[1].strip(b"ACGT")}, defaultdict(list)
    for taxid in inserts:
        genera[taxonomy.at_rank(taxid, "genus")].append(taxid)
    profiler = Profiler(OpenDatabase(folder / "database"), Settings.from_config(complete({})))
    return profiler, inserts, list(genera.values())


def write_reads(rng, molecules, primers, form, path):
    if "cut" in form:
        molecules = [dna[len(primers[0]) : -len(primers[1])] for dna in molecules]
    if "trimmed" in form:  # by quality, at the end
        molecules = [dna[: int(len(dna) * rng.uniform(0.7, 1))] for dna in molecules]
    if "nanopore" in form:
        return write_long_reads(rng, molecules, path, int(form.split()[-1]) / 100, "cut" not in form)
    reads = (mutated(rng, dna, 0.003) for dna in molecules)
    path.write_bytes(b"".join(b"@r\n%b\n+\n%b\n" % (dna, b"F" * len(dna)) for dna in reads))


def faults(profile, truth, known):
    """Each statement that can be checked, whether it is wrong, and its subject. `truth` has shares of reads."""
    found = {taxid for row in profile.findings if row.status in COUNTED for taxid in row.members}
    unknown = sum(share for taxid, share in truth.items() if taxid not in known)
    for row in profile.findings:
        share = sum(truth.get(taxid, 0) for taxid in row.members)
        if row.status == "ambiguous" and row.could_be_relative:  # it also says "or a species that the database lacks"
            yield "ambiguous, or a relative", not share and not unknown, row.reason
        elif row.status in COUNTED:
            yield f"{row.status}, {'beside' if unknown else 'without'} unknown species", not share, row.reason
        if row.status == "present" and not unknown:
            yield (
                "interval",
                not row.dna_share_low <= share <= row.dna_share_high + 1e-9,
                f"{share:.4f} {row.dna_share_low:.4f} {row.dna_share_high:.4f} {row.reason}",
            )
    if not unknown:
        yield "no relative", any(row.status == "relative" for row in profile.findings), ""
    for taxid in known & truth.keys():
        bound = profile.dna_bound([taxid])
        yield "bound", bound is not None and bound + 1e-9 < truth[taxid], f"{taxid} {truth[taxid]:.4f} {bound}"
        if truth[taxid] * profile.reads >= 30:
            yield "found from 30 reads", taxid not in found, f"{taxid} {truth[taxid]:.4f}"
    if profile.unknown_share is not None:
        yield "unknown, low", profile.unknown_share_low > unknown + 1e-9, f"{unknown:.4f} {profile.unknown_share_low}"
        yield (
            "unknown, high",
            profile.unknown_share_high + 1e-9 < unknown,
            f"{unknown:.4f} {profile.unknown_share_high}",
        )


def trial(options):
    wrong, checked, path = Counter(), Counter(), options.work / "trial.fq"
    for marker, (records, dump, primers, pattern, copies, forms) in MARKERS.items():
        profiler, inserts, genera = references(options, records, dump, pattern)
        known = set(profiler.database.species)
        for number in range(options.samples * len(forms)):
            rng, form = np.random.default_rng([options.seed, number]), forms[number % len(forms)]
            pool = [[one for one in genus if one in known or number // len(forms) % 2] for genus in genera]
            pool = [genus for genus in pool if len(genus) > 1]
            taxids = [one for at in rng.choice(len(pool), 3, False) for one in rng.choice(pool[at], 2, False).tolist()]
            shares = (weights := 300 ** rng.random(len(taxids))) / weights.sum()
            genes = [mutated(rng, inserts[one], 0.002 * bool(at)) for one in taxids for at in range(copies)]
            count = 600 if marker == "16s-full" else 2000
            molecules = products(rng, genes, np.repeat(shares / copies, copies), count, 0.02, primers)
            write_reads(rng, molecules, primers, form, path)
            sample = Sample("x", (Lane(path),), "nanopore" if "nanopore" in form else "illumina", primers=marker)
            profile = profiler.profile(sample, sample_batches(sample, options.work, 1), lambda block: None).profile
            for kind, is_wrong, subject in faults(profile, dict(zip(taxids, shares)), known):
                checked[kind], wrong[kind] = checked[kind] + 1, wrong[kind] + bool(is_wrong)
                if is_wrong and options.verbose:
                    print(kind, marker, form, number, subject[:230], sep=" | ")
    for kind in sorted(checked):
        print(f"{kind}: wrong in {wrong[kind]} of {checked[kind]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=10, help="of each marker and form of reads")
    parser.add_argument("--verbose", action="store_true", help="list the faults")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    trial(arguments)
