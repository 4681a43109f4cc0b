"""From the taxonomy that a user has, and the taxa that they typed, to the taxonomy that a database keeps."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from metashard.errors import MetashardError, warn
from metashard.taxonomy.tree import DUMP_FILES, NEEDED_DUMP_FILES, Taxon, Taxonomy
from metashard.unpacking import first_bytes

_GTDB_TABLE = re.compile(r"(bac|ar)\d+_taxonomy\w*\.tsv(\.gz)?")  # bac120_taxonomy_r226.tsv.gz, ar53_taxonomy.tsv
_GROUPED = re.compile(r"\d{1,3}([\s,.']\d{3})+")
_TAXID = re.compile(r"(\d{1,18})(?:\.0)?", re.ASCII)  # pandas writes a column with gaps as 9913.0


class Source(Protocol):
    def current(self, taxids: set[int]) -> dict[int, int]:
        """The taxids that exist or were merged, each with what it is now."""

    def deleted(self, taxids: set[int]) -> set[int]: ...

    def named(self, names: set[str]) -> dict[str, set[int]]:
        """The taxa that go by each lower-case name."""

    def with_ancestors(self, taxids: set[int]) -> dict[int, Taxon]: ...


def taxonomy_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise MetashardError(f"{source}: no such taxonomy; give NCBI's taxdump.tar.gz, its folder, or GTDB's table")
    tables = sorted(path for path in source.iterdir() if _GTDB_TABLE.fullmatch(path.name))
    if tables and not any(source.glob("nodes.dmp*")):
        return tables
    files = []
    for name in DUMP_FILES:
        present = [path for path in (source / name, source / f"{name}.gz") if path.is_file()]
        if present:
            files.append(present[0])
        elif name in NEEDED_DUMP_FILES:
            raise MetashardError(f"{source}: no {name} here; unpack NCBI's taxdump.tar.gz into it, or name that file")
    return files


def resolve_taxa(tree: Source, wanted: Iterable[str]) -> tuple[dict[str, int], dict[str, str]]:
    """The current taxid of each taxid or name as it was typed; and for the others, what is wrong."""
    typed = sorted(set(wanted))
    numbers = {text: int(match[1]) for text in typed if (match := _TAXID.fullmatch(text.strip()))}
    names = {text: " ".join(text.lower().split()) for text in typed if text not in numbers}
    current = tree.current(set(numbers.values()))
    deleted = tree.deleted(set(numbers.values()) - current.keys())
    spaced = {name: name.replace("_", " ") for name in names.values()}  # Bos_taurus, as in file names
    named = tree.named({*spaced, *spaced.values()})

    taxids, problems = {}, {}
    for text, number in numbers.items():
        if number in current:
            taxids[text] = current[number]
        else:
            problems[text] = "deleted" if number in deleted else "unknown"
    for text, name in names.items():
        candidates = sorted(named.get(name) or named.get(spaced[name], set()))
        if len(candidates) == 1:
            taxids[text] = candidates[0]
        elif candidates:
            problems[text] = f"ambiguous (taxids {' or '.join(map(str, candidates))})"
        else:
            problems[text] = "unknown (a taxid has no separators)" if _GROUPED.fullmatch(text) else "unknown"
    return taxids, problems


def load_taxonomy(source: Path, wanted: Iterable[str]) -> tuple[Taxonomy, dict[str, int]]:
    """The wanted taxa with their ancestors, and the current taxid of each taxid or name as it was typed."""
    tree = open_source(source)
    taxids, problems = resolve_taxa(tree, wanted)
    by_kind: dict[str, list[str]] = {"unknown": [], "deleted": [], "ambiguous": []}
    for text, problem in problems.items():
        kind, space, detail = problem.partition(" ")
        by_kind[kind].append((text if _TAXID.fullmatch(text.strip()) else repr(text)) + space + detail)
    listed = [f"{kind}: {', '.join(texts)}" for kind, texts in by_kind.items() if texts]
    if listed:
        raise MetashardError(
            f"{source}: taxa that are {'; '.join(listed)}. Give their current taxids, or a newer taxonomy"
        )
    taxonomy = Taxonomy(dict(sorted(tree.with_ancestors(set(taxids.values())).items())))
    for text, taxid in taxids.items():
        if (match := _TAXID.fullmatch(text.strip())) and int(match[1]) != taxid:
            warn(f"taxid {int(match[1])} was merged into {taxid} ({taxonomy[taxid].name}), which is used")
    return taxonomy, taxids


def open_source(source: Path) -> Source:
    files = taxonomy_files(source)
    if files[0].name.startswith("nodes.dmp") if source.is_dir() else first_bytes(source, 262).endswith(b"ustar"):
        from metashard.taxonomy.ncbi_dump import NcbiDump

        return NcbiDump.from_folder(source, files) if source.is_dir() else NcbiDump.from_archive(source)
    from metashard.taxonomy.lineage_table import LineageTable

    return LineageTable(files)
