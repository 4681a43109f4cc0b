"""Kraken 2's report and its per-read output."""

from collections import Counter, defaultdict
from pathlib import Path

from metashard.exports.counts import reads_of_relatives, reads_without_host
from metashard.exports.ranks import rank_code
from metashard.files import atomic, write_text
from metashard.model.result import Profile
from metashard.taxonomy.tree import ROOT, Taxonomy


def write_kraken_report(path: Path, profile: Profile, taxonomy: Taxonomy) -> None:
    total = reads_without_host(profile)
    direct_reads = Counter(profile.direct_reads)
    for row, reads in reads_of_relatives(profile, taxonomy).items():
        direct_reads[row.taxid] += reads
    clade_reads: Counter[int] = Counter()
    for taxid, reads in direct_reads.items():
        for above in taxonomy.lineage(taxid):
            clade_reads[above] += reads
    children = defaultdict(list)
    for taxid in sorted(+clade_reads, key=lambda taxid: (-clade_reads[taxid], taxid)):
        if taxid != ROOT:
            children[taxonomy[taxid].parent].append(taxid)

    def line(clade: int, direct: int, code: str, taxid: int, name: str) -> str:
        return f"{100 * clade / max(total, 1):6.2f}\t{clade}\t{direct}\t{code}\t{taxid}\t{name}\n"

    # The first two lines are there even at zero: readers recognise the format by them.
    unassigned = total - clade_reads[ROOT]
    lines = [line(unassigned, unassigned, "U", 0, "unclassified")]
    pending = [(ROOT, 0)]
    while pending:
        taxid, depth = pending.pop()
        name = "  " * depth + taxonomy[taxid].name
        lines.append(line(clade_reads[taxid], direct_reads[taxid], rank_code(taxid, taxonomy), taxid, name))
        pending += [(child, depth + 1) for child in reversed(children[taxid])]
    write_text(path, "".join(lines))


def write_kraken_reads(parquet: Path, out: Path, profile: Profile | None = None) -> None:
    """Without the host's reads, whose taxids are those that the profile does not count."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    with pq.ParquetFile(parquet) as reads, atomic(out) as partial, partial.open("wb") as file:
        for batch in reads.iter_batches(columns=["read", "taxid", "length"], use_threads=False):
            if profile and profile.host_reads:
                counted = pa.array([0, *(+Counter(profile.direct_reads))], batch["taxid"].type)
                batch = batch.filter(pc.is_in(batch["taxid"], counted))
            if batch.num_rows:
                status = pc.if_else(pc.equal(batch["taxid"], 0), "U", "C")
                fields = [column.cast(pa.string()) for column in (batch["read"], batch["taxid"], batch["length"])]
                # The last field lists k-mer matches, which are not kept; 0:0 is Kraken's for a read without any.
                lines = pc.binary_join_element_wise(status, *fields, "0:0\n", "\t")
                file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
