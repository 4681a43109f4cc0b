"""Accuracy and speed on amplicons. docs/amplicons.md has the results.

DATA holds:
  taxonomy/ncbi-2024-wide, ncbi-2024-mocks   NCBI's taxonomy
  barcodes/mifish12S_v3.83.fa.gz, fish12S_*  records and real reads, from the tests of billzt/MiFish
  barcodes/amniote16S_reference.fa.gz        the meat-16s amplicons of 441 mitogenomes, with taxid= in their headers
  mocks/hmp_*                                the HMP mock and its genes, from the Schloss lab's MiSeq SOP
  mocks/dnamix_*, phyto*                     a control, its references and primers, from peterjc/thapbi-pict
  mocks/zymo_ont_r9.fq.gz                    DRR223301, from epi2me-labs/wf-metagenomics
  mocks/zymogut_ont_r10.fq.gz                test reads of bluenote-1577/savont
  mocks/gold16S.fa.gz                        4,174 whole 16S genes from Debian's microbiomeutil-data, with taxid=
"""

import argparse
import csv
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from make_amplicons import FORWARD, REVERSE, products, reverse, write_long_reads, write_pairs
from metashard.amplicon.identity import Identifier
from metashard.amplicon.kernels.errors import CLASSES
from metashard.amplicon.primers import PRESETS
from metashard.amplicon.references import References
from metashard.amplicon.search import search
from metashard.amplicon.sequences import encoded
from metashard.drafts.header_taxa import taxids_of
from metashard.index.database import OpenDatabase
from metashard.settings import Settings, complete
from tools import Cost, fresh, measure
from xopen import xopen

METASHARD = sys.executable, "-m", "metashard"
MEAT, FISH = "barcodes/amniote16S_reference.fa.gz", "barcodes/mifish12S_v3.83.fa.gz"
GOLD = "mocks/gold16S.fa.gz"
TAXONOMY, MOCK_TAXONOMY = "taxonomy/ncbi-2024-wide", "taxonomy/ncbi-2024-mocks"
# Cattle, pig, horse, donkey, sheep, goat, buffalo, chicken, turkey, duck, rabbit, red deer
FOOD = 9913, 9823, 9796, 9793, 9940, 9925, 89462, 9031, 9103, 8839, 9986, 9860
# The reads, the records, the primers, and the bases that the peer must cut from each end
MOCKS = {
    "hmp": ("hmp_R", "hmp_mock.fa.gz", "16s-v4", (0, 0)),
    "phytophthora": ("dnamix_R", "phytophthora_its1.fa.gz", "phyto.fa", (21, 20)),
    "zymo": ("zymo_ont_r9", "gold16S.fa.gz", "16s-full", (0, 0)),
    "gut": ("zymogut_ont_r10", "gold16S.fa.gz", "16s-full", (0, 0)),
}


def fasta(path):
    with xopen(path, "rb", threads=0) as file:
        parts = (record.partition(b"\n") for record in file.read()[1:].split(b"\n>"))
        return [(header.decode(), lines.replace(b"\n", b"").upper()) for header, _, lines in parts]


def table(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def total(costs):
    walls, cpus, peaks = zip(*costs)
    return Cost(sum(walls), sum(cpus), max(peaks))


def show(name, cost):
    print(f"{name}: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.peak_mb:.0f} MB in the largest process")


def build(options, records, folder, dump=TAXONOMY):
    fresh(folder)
    taxonomy = "--taxonomy", options.data / dump
    commands = (
        ("references", records, *taxonomy, "--output", folder / "references.tsv"),
        (
            "build",
            "--references",
            folder / "references.tsv",
            *taxonomy,
            "--database",
            folder / "database",
            "--cores",
            2,
        ),
    )
    return total(measure([*METASHARD, *words], 2, folder / "log") for words in commands)


def database_of(options, records):
    folder = options.work / Path(records).name.partition("_")[0]
    if not (folder / "database/database.json").exists():
        build(options, options.data / records, folder)
    return folder / "database"


def run(folder, database, primers, samples, platform="illumina", cores=2):
    rows = [("sample", "library", "platform", "fq1", "fq2")]
    rows += [(name, "amplicon", platform, *map(str, files)) for name, files in samples.items()]
    (folder / "samples.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    words = "run", "--database", database, "--samples", folder / "samples.tsv", "--results", folder / "results"
    return measure([*METASHARD, *words, "--cores", cores, "--set", f"primers={primers}"], cores, folder / "log")


def blast_database(records, folder):
    (folder / "subjects.fa").write_bytes(b"".join(b">%d\n%b\n" % (at, dna) for at, (_, dna) in enumerate(records)))
    measure(["makeblastdb", "-dbtype", "nucl", "-in", folder / "subjects.fa"], 1, folder / "log")
    return folder / "subjects.fa"


def fish(options):
    """Each assigned pair against the best BLAST hits of that pair, as vsearch merges it."""
    folder, database = fresh(options.work / "fish"), database_of(options, FISH)
    files = [options.data / f"barcodes/fish12S_DRR126155_R{mate}.fq.gz" for mate in "12"]
    run(folder, database, "mifish-u", {"fish": files})
    reads = pq.read_table(folder / "results/samples/fish/reads.parquet").to_pydict()
    assigned = {name: taxid for name, taxid in zip(reads["read"], reads["taxid"]) if taxid}
    print(f"{len(assigned):,} of {len(reads['read']):,} pairs assigned: {len(assigned) / len(reads['read']):.1%}")

    set_aside = {record.name for record in OpenDatabase(database).manifest.set_aside}  # they seem mislabelled
    records = [record for record in fasta(options.data / FISH) if record[0] not in set_aside]
    taxids, taxonomy = taxids_of([header for header, _ in records], [], options.data / TAXONOMY)
    merge = (
        "--fastq_mergepairs",
        files[0],
        "--reverse",
        files[1],
        "--fastq_maxdiffs",
        30,
        "--fastaout",
        folder / "all.fa",
    )
    measure(["vsearch", *merge], 2, folder / "log")
    merged = [(header.split()[0], dna[27:-33]) for header, dna in fasta(folder / "all.fa")][:: options.every]
    merged = [(name, dna) for name, dna in merged if name in assigned and dna]
    queries = list(dict.fromkeys(dna for _, dna in merged))
    (folder / "queries.fa").write_bytes(b"".join(b">%d\n%b\n" % item for item in enumerate(queries)))
    words = "-query", folder / "queries.fa", "-db", blast_database(records, folder), "-out", folder / "hits"
    measure(
        ["blastn", *words, "-max_target_seqs", 50, "-outfmt", "6 qseqid sseqid score", "-dust", "no"], 2, folder / "log"
    )
    hits = defaultdict(list)
    for query, subject, score in np.loadtxt(folder / "hits", int).tolist():
        if taxids[subject]:
            hits[queries[query]].append((score, taxids[subject]))
    outcomes = Counter()
    for name, dna in merged:
        top = max(hits[dna], default=(0,))[0]
        inside = [assigned[name] in taxonomy.lineage(taxid) for score, taxid in hits[dna] if score == top]
        outcomes.update(compared=1, any=any(inside), all=any(inside) and all(inside))
    print(f"of {outcomes['compared']:,} of them that vsearch merges, the reported taxon holds")
    print(
        *(f"  {key} of BLAST's best hits in {outcomes[key] / outcomes['compared']:.2%}" for key in ("any", "all")),
        sep="\n",
    )


def mocks(options):
    """Real mock communities. The peer is minimap2 for Nanopore reads, and vsearch for Illumina pairs."""
    for name, (reads, records, primers, cut) in MOCKS.items():
        folder, records = fresh(options.work / name), options.data / "mocks" / records
        files, database = sorted(options.data.glob(f"mocks/{reads}*.fq.gz")), options.work / records.name.split(".")[0]
        if not (database / "database/database.json").exists():
            build(options, records, database, MOCK_TAXONOMY)
        primers = options.data / "mocks" / primers if primers.endswith(".fa") else primers
        run(folder, database / "database", primers, {name: files}, "illumina" if files[1:] else "nanopore")
        print(name, {row["fate"]: row["reads"] for row in table(folder / "results/read_fates.tsv")})
        for row in table(folder / "results/abundance.tsv"):
            print(" ", row["status"], row["name"], row["reads"])
        steps = (
            f"vsearch --fastq_mergepairs {files[0]} --reverse {files[-1]} --fastq_allowmergestagger --fastqout @m.fq",
            f"vsearch --fastx_filter @m.fq --fastq_stripleft {cut[0]} --fastq_stripright {cut[1]} --fastaout @m.fa",
            "vsearch --derep_fulllength @m.fa --sizeout --output @distinct.fa",
            "vsearch --cluster_unoise @distinct.fa --minsize 3 --sizein --sizeout --centroids @variants.fa",
            "vsearch --uchime3_denovo @variants.fa --sizein --sizeout --nonchimeras @clean.fa",
            f"vsearch --usearch_global @clean.fa --db {records} --id 0.97 --maxaccepts 0 --maxhits 1 --blast6out @hits",
        )
        for step in steps if files[1:] else [f"minimap2 -t 1 -x map-ont --secondary=no -o @hits {records} {files[0]}"]:
            measure([word.replace("@", f"{folder}/") for word in step.split()], 1, folder / "log")
        species, placed = {header.split()[0]: header.split(maxsplit=2)[2] for header, _ in fasta(records)}, Counter()
        hits = [line.split("\t") for line in (folder / "hits").read_text().splitlines()]
        for query, hit in {hit[0]: hit for hit in reversed(hits)}.items():  # its first hit
            placed[species[hit[1 if files[1:] else 5]]] += int(query.partition(";size=")[2] or 1)
        print(f"  the peer places {placed.total():,} reads on {len(placed)} species; with 10 reads or more:")
        print("   ", {name: count for name, count in placed.most_common() if count >= 10})


def mixtures(options, folder, count, platform="illumina", trace=0.001):
    """Two to four main species, and one trace. Returns the samples' files and their true shares."""
    rng = np.random.default_rng(options.seed)
    inserts = {int(re.search(r"taxid=(\d+)", header)[1]): dna[21:-18] for header, dna in fasta(options.data / MEAT)}
    files, truths = {}, {}
    for name in (f"s{number}" for number in range(count)):
        species = rng.choice(FOOD, rng.integers(3, 6), replace=False).tolist()
        shares = [trace, *(1 - trace) * (0.01 + rng.dirichlet([1] * (len(species) - 1)) * (1.01 - 0.01 * len(species)))]
        molecules = products(rng, [inserts[taxid] for taxid in species], shares, options.reads)
        truths[name], files[name] = dict(zip(species, shares)), [folder / f"{name}_R{mate}.fq.gz" for mate in "12"]
        if platform == "illumina":
            write_pairs(rng, molecules, files[name])
        else:
            files[name].pop()
            write_long_reads(rng, molecules, files[name][0])
    return files, truths


def score(folder, database, truths):
    """A species is found in its own row, or in an ambiguous one that lists it."""
    taxonomy, outcomes, deviations = OpenDatabase(database).taxonomy, Counter(), []
    rows = table(folder / "results/abundance.tsv")
    for name, truth in truths.items():
        shares = {}
        for row in (row for row in rows if row["sample"] == name):
            own = [taxid for taxid in truth if int(row["taxid"]) == taxid or taxonomy[taxid].name in row["reason"]]
            if row["status"] in ("present", "ambiguous") and own:
                shares |= dict.fromkeys(own, float(row["genome_share"]))
            else:
                outcomes[f"false {row['status']} rows"] += 1
                print(" ", name, row["status"], row["name"], row["reads"], row["reason"])
        for taxid, share in truth.items():
            role = "traces" if share == min(truth.values()) else "main species"
            outcomes[f"{role} {'found' if taxid in shares else 'missed'}"] += 1
            deviations.append(abs(shares.get(taxid, 0) - share))
            if taxid not in shares:
                print(" ", name, "lacks", taxonomy[taxid].name, "of", [taxonomy[other].name for other in truth])
    print(
        dict(outcomes), f"deviation in points: mean {100 * np.mean(deviations):.2f}, most {100 * max(deviations):.2f}"
    )


def meat(options):
    folder, database = fresh(options.work / "meat"), database_of(options, MEAT)
    files, truths = mixtures(options, folder, options.samples or 24, options.platform, options.trace)
    run(folder, database, "meat-16s", files, options.platform)
    score(folder, database, truths)


def peers(options, folder, subjects, files):
    """cutadapt, vsearch and BLAST on one sample, each with two threads where it takes them."""
    steps = (
        f"{options.cutadapt} -j 2 --discard-untrimmed -m 40 -a {FORWARD.decode()}...{reverse(REVERSE).decode()} "
        f"-A {REVERSE.decode()}...{reverse(FORWARD).decode()} -o @1.fq -p @2.fq {files[0]} {files[1]}",
        "vsearch --threads 2 --fastq_mergepairs @1.fq --reverse @2.fq --fastq_maxee 2 --fastaout @merged.fa",
        "vsearch --derep_fulllength @merged.fa --sizeout --output @distinct.fa",
        "vsearch --threads 2 --cluster_unoise @distinct.fa --sizein --sizeout --centroids @variants.fa",
        "vsearch --uchime3_denovo @variants.fa --sizein --sizeout --nonchimeras @clean.fa",
        f"blastn -num_threads 2 -query @clean.fa -db {subjects} -perc_identity 97 -dust no -outfmt 6 -out @hits",
    )
    return total(
        measure([word.replace("@", f"{folder}/") for word in step.split()], 2, folder / "log") for step in steps
    )


def plate(options):
    folder, database = fresh(options.work / "plate"), database_of(options, MEAT)
    files, truths = mixtures(options, folder, options.samples or 96)
    show(f"metashard, {len(files)} samples", own := run(folder, database, "meat-16s", files))
    score(folder, database, truths)
    subjects, timed = blast_database(fasta(options.data / MEAT), folder), list(files.values())[: options.peer_samples]
    if timed:
        show(
            f"cutadapt, vsearch and BLAST, {len(timed)} samples",
            other := total(peers(options, folder, subjects, pair) for pair in timed),
        )
        scale = len(files) / len(timed)
        wall, cpu = scale * other.wall / own.wall, scale * other.cpu / own.cpu
        print(f"for each sample, they take {wall:.1f} times as long, and {cpu:.1f} times the CPU")


def unknown(options):
    """Every fourth species is taken out of the reference, and then sought in what is left."""
    for name, preset, cut in ((MEAT, "meat-16s", slice(21, -18)), (FISH, "mifish-u", slice(None))):
        listed = fasta(options.data / name)
        taxids, taxonomy = taxids_of([header for header, _ in listed], [], options.data / TAXONOMY)
        listed = [(taxonomy.species_of(taxid), dna) for taxid, (_, dna) in zip(taxids, listed) if taxid]
        species = sorted({taxid for taxid, _ in listed})
        left_out = set(np.random.default_rng(options.seed).choice(species, len(species) // 4, replace=False).tolist())
        path = fresh(options.work / "unknown") / "rest.fa"
        path.write_bytes(b"".join(b">r taxid=%d\n%b\n" % record for record in listed if record[0] not in left_out))
        build(options, path, path.parent / "built")
        database, settings = OpenDatabase(path.parent / "built/database"), Settings.from_config(complete({}))
        sought = {taxid: dna[cut] for taxid, dna in listed if taxid in left_out and not dna.strip(b"ACGT")}
        sought = dict(list(sought.items())[:500])
        variants, rates = [encoded(dna.decode()) for dna in sought.values()], np.full((len(sought), CLASSES), 0.005)
        found = search(variants, rates, 1, References(database)).of_variant
        identifier = Identifier(database, settings)
        outcomes = Counter({"no match": found.count([])})
        for taxid, matches in zip(sought, found):
            if matches:
                own = identifier.call(matches, PRESETS[preset].is_coi)
                status = "present" if own.is_sure and len(own.members) == 1 else "ambiguous"
                if not own.is_sure:
                    status = "ambiguous, may be a relative" if own.may_be_member else "relative"
                outcomes[f"{status}, {'right' if own.taxid in taxonomy.lineage(taxid) else 'wrong'} taxon"] += 1
        print(preset, len(sought), dict(sorted(outcomes.items())))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (mocks, fish, meat, plate, unknown)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, help="default: 24 for meat, 96 for plate")
    parser.add_argument("--reads", type=int, default=100_000, help="of each sample")
    parser.add_argument("--platform", choices=("illumina", "nanopore"), default="illumina", help="for meat")
    parser.add_argument("--trace", type=float, default=0.001, help="for meat")
    parser.add_argument("--peer-samples", type=int, default=96, help="of the plate, on which the peers are timed")
    parser.add_argument("--cutadapt", default=shutil.which("cutadapt") or "cutadapt")
    parser.add_argument("--every", type=int, default=1, help="for fish: give BLAST every so many pairs")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)
