"""Small databases, built by the pipeline's jobs in this process."""

from pipeline import run_jobs

RANKS = ("superkingdom", "class", "family", "genus", "species")


def taxids_of(lineages):
    """By name. A lineage is a name for each of RANKS, joined by semicolons."""
    names = dict.fromkeys(name for lineage in lineages for name in lineage.split(";"))
    return {"root": 1} | {name: taxid for taxid, name in enumerate(names, 2)}


def write_references(folder, genomes):
    """`genomes` are (lineage, contigs), and perhaps the row's max_divergence. Returns the config keys."""
    taxids = taxids_of(lineage for lineage, *_ in genomes)
    nodes, rows = {1: (1, "no rank")}, ["path\ttaxid\tmax_divergence"]
    for number, (lineage, contigs, *limit) in enumerate(genomes):
        path = [1, *(taxids[name] for name in lineage.split(";"))]
        nodes |= dict(zip(path[1:], zip(path, RANKS)))
        records = (contig if "\n" in contig else f"\n{contig}" for contig in contigs)  # a first line describes it
        fasta = "".join(f">g{number}.{'long' * 6 * (at % 4)}{at} {record}\n" for at, record in enumerate(records))
        (folder / f"g{number}.fa").write_text(fasta)
        rows.append(f"g{number}.fa\t{path[-1]}\t{limit[0] if limit else ''}")
    (folder / "references.tsv").write_text("\n".join(rows) + "\n")
    (dump := folder / "taxonomy").mkdir()
    for file, lines in {
        "nodes.dmp": [(taxid, *node) for taxid, node in nodes.items()],
        "names.dmp": [(taxid, name, "", "scientific name") for name, taxid in taxids.items()],
    }.items():
        (dump / file).write_text("".join("\t|\t".join(map(str, line)) + "\t|\n" for line in lines))
    return {"references": folder / "references.tsv", "taxonomy": dump}


def build_database(folder, genomes, **settings):
    folder.mkdir(exist_ok=True)
    run_jobs(**write_references(folder, genomes), database=folder / "database", **settings)
    return folder / "database"
