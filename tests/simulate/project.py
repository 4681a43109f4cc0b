"""A folder of tiny inputs that are hard on a layout: sister species, repeats, and several assemblies a species."""

import gzip
import random
import tempfile
from functools import cache
from pathlib import Path

import yaml
from pipeline import metashard, result_bytes, run_jobs
from references.plain_reads import reverse_complement
from simulate.reads import dna, fastq

TAXA = {
    1: (1, "no rank", "root"),
    2: (1, "family", "Herdidae"),
    10: (2, "genus", "Bos"),
    11: (10, "species", "Bos taurus"),
    12: (10, "species", "Bos grunniens"),
    20: (2, "genus", "Equus"),
    21: (20, "species", "Equus caballus"),
    22: (20, "species", "Equus asinus"),
}
TAXIDS = {"cow1": 11, "cow2": 11, "cow3": 11, "yak": 12, "horse1": 21, "horse2": 21, "donkey": 22}
MIXTURES = {"beef": {"cow2": 8, "horse1": 2}, "salami": {"donkey": 6, "yak": 4}, "long": {"cow3": 1, "horse2": 1}}


def mutated(rng, bases, rate):
    return "".join(rng.choice(["", base * 2, *"ACGT" * 5]) if rng.random() < rate else base for base in bases)


@cache
def genomes():
    rng = random.Random(1)
    satellite, element, conserved = dna(rng, 60), dna(rng, 400), dna(rng, 800)

    def ancestor(satellites):
        parts = [conserved, satellite * satellites, *(mutated(rng, element, 0.01) for _ in range(3)), element, element]
        return "".join(dna(rng, 1500) + part for part in parts)

    cow, horse = ancestor(40), ancestor(2)  # the cow's satellites mask the horse's
    made = {"yak": mutated(rng, cow, 0.03), "donkey": mutated(rng, horse, 0.02)}
    return made | {name: mutated(rng, cow if "cow" in name else horse, 0.003) for name in TAXIDS if name not in made}


@cache
def read_files(sample, seed=0):
    rng = random.Random(f"{sample}{seed}")
    count, lengths = (600, (300, 2500)) if sample == "long" else (2000, (120, 450))
    mates = [[]] if sample == "long" else [[], []]
    for number, name in enumerate(rng.choices(list(MIXTURES[sample]), list(MIXTURES[sample].values()), k=count)):
        length = rng.randint(*lengths)
        start = rng.randrange(len(genomes()[name]) - length)
        fragment = genomes()[name][start : start + length]
        ends = rng.sample([fragment, reverse_complement(fragment)], 2)
        for records, end in zip(mates, ends):
            bases = mutated(rng, end, 0.03) if sample == "long" else mutated(rng, end[:100], 0.002)
            records.append((f"r{number}", bases))
    return [gzip.compress(fastq(records), 1) for records in mates]


class Project:
    """Its commands read config.yaml, and write `database` and `results`."""

    def __init__(self, folder, samples=("beef",)):
        self.folder, self.database, self.results = folder, folder / "database", folder / "results"
        for name in ("genomes", "reads", "taxonomy"):
            (folder / name).mkdir(parents=True)
        nodes = (f"{taxid}\t|\t{parent}\t|\t{rank}\t|\n" for taxid, (parent, rank, _) in TAXA.items())
        names = (f"{taxid}\t|\t{name}\t|\t\t|\tscientific name\t|\n" for taxid, (*_, name) in TAXA.items())
        (folder / "taxonomy/nodes.dmp").write_text("".join(nodes))
        (folder / "taxonomy/names.dmp").write_text("".join(names))
        for at, (name, bases) in enumerate(genomes().items()):
            cut = 3000 + 1111 * at
            (folder / f"genomes/{name}.fa").write_text(f">a\n{bases[:cut]}\n>b\n{bases[cut:]}\n")
        self.list_genomes(TAXIDS)
        self.list_samples(*samples)
        self.config = {"references": "references.tsv", "samples": "samples.tsv"}
        self.config |= {name: name for name in ("taxonomy", "database", "results")}
        self.config = {key: str(folder / name) for key, name in self.config.items()} | {"shards": 2}
        (folder / "config.yaml").write_text(yaml.safe_dump(self.config))

    def list_genomes(self, names):
        rows = (f"genomes/{name}.fa\t{TAXIDS[name]}\n" for name in names)
        (self.folder / "references.tsv").write_text("path\ttaxid\n" + "".join(rows))

    def list_samples(self, *samples):
        rows = ["sample\tfq1\tfq2\tplatform\n"]
        for sample in samples:
            if not self.reads(sample).exists():
                self.write_reads(sample)
            rest = "\tnanopore" if sample == "long" else f"reads/{sample}_2.fq.gz\t"
            rows.append(f"{sample}\treads/{sample}_1.fq.gz\t{rest}\n")
        (self.folder / "samples.tsv").write_text("".join(rows))

    def list_copies(self, names):
        """A sample of each name, with reads of its own."""
        rows = ["sample\tfq1\tfq2\n"]
        for at, name in enumerate(names):
            for mate, content in enumerate(read_files(("beef", "salami")[at % 2]), 1):
                if not (path := self.reads(at, mate)).exists():
                    path.write_bytes(content)
            rows.append(f"{name}\t{self.reads(at)}\t{self.reads(at, 2)}\n")
        (self.folder / "samples.tsv").write_text("".join(rows))

    def reads(self, sample, mate=1):
        return self.folder / f"reads/{sample}_{mate}.fq.gz"

    def write_reads(self, sample, seed=0):
        for mate, content in enumerate(read_files(sample, seed), 1):
            self.reads(sample, mate).write_bytes(content)

    def words(self, command="run"):
        return [command, "--configfile", self.folder / "config.yaml", "--cores", 2]

    def run(self, *words, command="run", **options):
        return metashard(*self.words(command), *words, **{"cwd": self.folder} | options)

    def run_jobs(self, **settings):
        return run_jobs(**self.config | settings)

    def build(self, **settings):
        self.run_jobs(samples=None, **settings)

    def from_scratch(self, **settings):
        """The results' bytes as a first run on the present inputs gives them."""
        with tempfile.TemporaryDirectory() as folder:
            return self.run_jobs(database=Path(folder, "database"), results=Path(folder, "results"), **settings)

    def result_bytes(self):
        return result_bytes(self.results)
