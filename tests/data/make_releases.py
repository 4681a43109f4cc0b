"""Writes the archives in this folder, each with its own release's code, from the example's simulated genomes.

    PYTHONPATH=tests python tests/data/make_releases.py [NAME]...

It needs a clone with its history. An archive is made once: later releases must open it as it is.
"""

import gzip
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from pipeline import EXAMPLE, ROOT
from simulate.amplicons import ACCESSIONS, amplicons, mitogenome, random_dna, reverse, substituted, with_errors
from simulate.mirror import write_release, write_taxonomy

HERE = Path(__file__).resolve().parent
CATTLE, PIG, HORSE, DONKEY, CHICKEN = "Bos taurus", "Sus scrofa", "Equus caballus", "Equus asinus", "Gallus gallus"
TAXIDS = {CATTLE: 9913, PIG: 9823, HORSE: 9796, DONKEY: 9793}
INPUTS = "--references", "references.tsv", "--taxonomy", "taxonomy"
RUN = "--samples", "samples.tsv", "--declared", "declared.tsv", "--cores", "1"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(gzip.compress(text.encode(), mtime=0) if str(path).endswith(".gz") else text.encode())


def write_table(path, *rows):
    write(path, "".join("\t".join(map(str, row)) + "\n" for row in rows))


def fragments(rng, counts, length):
    found = []
    for species, count in counts.items():
        animal = with_errors(rng, mitogenome(species), 0.003)
        starts = [rng.randrange(len(animal) - length) for _ in range(count)]
        found += [with_errors(rng, animal[start : start + length], 0.002) for start in starts]
    rng.shuffle(found)
    return [rng.choice((dna, reverse(dna))) for dna in found]


def write_genomes(folder, origin=None):
    rows = [("path", "taxid", "name", "origin")]
    for species, taxid in TAXIDS.items():
        path = f"genomes/{ACCESSIONS[species]}.fa.gz"
        write(folder / path, gzip.decompress((EXAMPLE / path).read_bytes()).decode())
        rows.append((path, taxid, f"simulated {species}", origin))
    write_table(folder / "references.tsv", *(row if origin else row[:3] for row in rows))
    shutil.copytree(EXAMPLE / "taxonomy", folder / "taxonomy")


def release_1(rng, metashard, _):
    write_genomes(Path())
    beef, blank = fragments(rng, {CATTLE: 400, PIG: 160, HORSE: 40}, 300), [random_dna(rng, 300) for _ in range(30)]
    rows = [("sample", "fq1", "fq2", "role", "batch")]
    for name, role, dnas in (("beef", "", beef), ("blank", "blank", blank)):
        files = [f"reads/{name}_R{mate}.fastq.gz" for mate in (1, 2)]
        for file, strands in zip(files, (dnas, map(reverse, dnas))):
            write(file, "".join(f"@r{at}\n{dna[:100]}\n+\n{'F' * 100}\n" for at, dna in enumerate(strands)))
        rows.append((name, *files, role, "B1"))
    write_table("samples.tsv", *rows)
    write_table("declared.tsv", ("sample", "taxid", "share"), ("beef", 9913, 0.75), ("beef", 9823, 0.25))
    metashard("run", *INPUTS, *RUN, "--set", "targets=9793", "shards=2")


def write_calibrated_batch(rng):
    """A gram of cattle, pig and horse gives 15, 21 and 12 reads."""
    reads = {
        "cal1": fragments(rng, {CATTLE: 750, PIG: 630, HORSE: 240}, 100),
        "cal2": fragments(rng, {CATTLE: 300, PIG: 1050, HORSE: 360}, 100),
        "burger": fragments(rng, {CATTLE: 1200, HORSE: 240}, 100),
        "blank": [random_dna(rng, 100) for _ in range(5)],
        "pcr": amplicons(rng, {CATTLE: 700, PIG: 300}),
    }
    for name, dnas in reads.items():
        write(f"reads/{name}.fa.gz", "".join(f">r{at}\n{dna}\n" for at, dna in enumerate(dnas)))
    cells = {"blank": ("blank", "", ""), "pcr": ("", "amplicon", "meat-16s")}
    rows = [(name, f"reads/{name}.fa.gz", *cells.get(name, ("", "", ""))) for name in reads]
    write_table("samples.tsv", ("sample", "fq1", "role", "library", "primers"), *rows)
    recipes = {"cal1": (50, 30, 20), "cal2": (20, 50, 30)}
    rows = [(name, *part, "calibrator") for name, grams in recipes.items() for part in zip(TAXIDS, grams)]
    rows += [("burger", CATTLE, 100, ""), ("burger", PIG, 0, "")]
    write_table("declared.tsv", ("sample", "name", "percent", "kind"), *rows)


def release_2(rng, metashard, _):
    write_genomes(Path())
    write_calibrated_batch(rng)
    metashard("run", *INPUTS, *RUN, "--set", "required_limit=0.02")


def release_3(rng, metashard, code):
    """Its database is of builtin:food, which then lay in the package. `fetched` has a lock file."""
    shutil.rmtree(code / "config/food")
    write_genomes(code / "config/food", "simulated, mitochondrion, in builtin:food")
    write_calibrated_batch(rng)
    metashard("run", "--references", "builtin:food", *RUN, "--set", "required_limit=0.02")
    write_taxonomy(code / "mirror")
    write_release(code / "mirror", 230, [[(f"NC_999999.1 {CATTLE} mitochondrion", mitogenome(CATTLE))]])
    write("species.txt", f"{CATTLE}\n")
    metashard("fetch", "species.txt", "--organelles", "--output", "fetched", "--mirror", code / "mirror")


def database_2(_, metashard, __):
    """One of its two records of chicken is a pig's."""
    pig, chicken = mitogenome(PIG)[2100:2400], mitogenome(CHICKEN)[2100:2400]
    write("pig.fa", f">a\n{pig}\n>b\n{substituted(pig, 100)}\n")
    write("chicken.fa", f">true\n{chicken}\n>wrong\n{substituted(pig, 200)}\n")
    write("cattle.fa", f">simulated\n{mitogenome(CATTLE)}\n")
    rows = ("chicken.fa", 9031, "marker"), ("pig.fa", 9823, "marker"), ("cattle.fa", 9913, "")
    write_table("references.tsv", ("path", "taxid", "kind"), *rows)
    shutil.copytree(EXAMPLE / "taxonomy", "taxonomy")
    metashard("build", *INPUTS, "--cores", "1")


ARCHIVES = {
    "release-1": ("e892185", release_1),
    "release-2": ("4ad0d56", release_2),
    "database-2": ("4ad0d56", database_2),
    "release-3": ("c9511b4", release_3),
}


def without_work(member):
    return None if ".work" in Path(member.name).parts or ".snakemake" in member.name else member


def make(name, folder):
    commit, fill = ARCHIVES[name]
    code, lab = folder / "code", folder / "lab"
    code.mkdir()
    lab.mkdir()
    subprocess.run(["git", "archive", "--output", folder / "code.tar", commit], cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "code.tar", code, filter="data")
    os.chdir(lab)

    def metashard(*words):
        environment = os.environ | {"PYTHONPATH": str(code / "scripts")}
        subprocess.run([sys.executable, "-m", "metashard", *words], env=environment, check=True)

    fill(random.Random(1), metashard, code)
    with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=without_work)
    os.chdir(HERE)


if __name__ == "__main__":
    for name in sys.argv[1:] or ARCHIVES:
        with tempfile.TemporaryDirectory() as folder:
            make(name, Path(folder))
