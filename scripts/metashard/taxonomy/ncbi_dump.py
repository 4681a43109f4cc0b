"""NCBI's taxonomy dump, held in Arrow columns so that only the wanted taxa become Python objects."""

import tarfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from metashard.errors import MetashardError
from metashard.taxonomy.tree import NEEDED_DUMP_FILES, ROOT, Taxon
from metashard.unpacking import MAX_LINE_LENGTH, refuse_oversized, skip, unpacked

MAX_DEPTH = 200
MAX_FILE_BYTES = 2 << 30
MAX_ROWS = 20_000_000
_BLOCK_BYTES = 8 << 20
_NAMES_AT_ONCE = 1 << 18  # lower-casing reserves three times their size

# Fields are separated by tab, bar, tab: split at tabs, the fields are the even columns.
_FIELDS = {
    "nodes.dmp": {"taxid": 0, "parent": 2, "rank": 4},
    "names.dmp": {"taxid": 0, "name": 2, "kind": 6},
    "merged.dmp": {"taxid": 0, "successor": 2},
    "delnodes.dmp": {"taxid": 0},
}
_TEXT_FIELDS = ("rank", "name", "kind")
_SCIENTIFIC = "scientific name"
# By precedence. The other kinds ("includes", "in-part" and so on) name something wider or narrower than the taxon.
_NAME_KINDS = (
    (_SCIENTIFIC,),
    ("synonym", "genbank synonym", "equivalent name"),
    ("genbank common name", "common name"),
)


class NcbiDump:
    def __init__(self, source: Path, tables: dict[str, pa.Table]) -> None:
        for name in NEEDED_DUMP_FILES:
            if name not in tables:
                raise MetashardError(f"{source}: {name} is missing or empty; download NCBI's taxdump.tar.gz again")
        self._source = source
        self._tables = tables

    @classmethod
    def from_folder(cls, folder: Path, files: list[Path]) -> "NcbiDump":
        tables: dict[str, pa.Table] = {}
        for path in files:
            refuse_oversized(path, MAX_FILE_BYTES)
        for path in files:
            with unpacked(path) as stream:
                tables |= _parse(path.name.removesuffix(".gz"), stream, str(path))
        return cls(folder, tables)

    @classmethod
    def from_archive(cls, path: Path) -> "NcbiDump":
        tables: dict[str, pa.Table] = {}
        try:
            with unpacked(path) as stream, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as archive:
                for member in archive:
                    name = PurePosixPath(member.name).name
                    if member.size > MAX_FILE_BYTES:
                        raise MetashardError(
                            f"{path}, {name}: larger than {MAX_FILE_BYTES >> 30} GB; is it NCBI's dump?"
                        )
                    if name in _FIELDS and member.isfile() and (content := archive.extractfile(member)):
                        tables |= _parse(name, content, f"{path}, {name}")
                skip(stream, MAX_FILE_BYTES)  # the checksum is at the end
        except tarfile.TarError as error:
            raise MetashardError(f"{path}: cut off or damaged ({error}); download it again") from None
        return cls(path, tables)

    def current(self, taxids: set[int]) -> dict[int, int]:
        found = {taxid: taxid for taxid, *_ in self._rows("nodes.dmp", taxids)}
        merged = dict(self._rows("merged.dmp", taxids - found.keys()))  # NCBI keeps each successor current
        alive = {taxid for taxid, *_ in self._rows("nodes.dmp", merged.values())}
        return found | {taxid: successor for taxid, successor in merged.items() if successor in alive}

    def deleted(self, taxids: set[int]) -> set[int]:
        return {taxid for (taxid,) in self._rows("delnodes.dmp", taxids)}

    def named(self, names: set[str]) -> dict[str, set[int]]:
        if not names:
            return {}
        wanted = pa.array(names, pa.string())
        matches = []
        for part in self._tables["names.dmp"].to_batches(_NAMES_AT_ONCE):
            matches += _tuples(part.filter(pc.is_in(pc.utf8_lower(part["name"]), wanted)))
        found: dict[str, set[int]] = {}
        for kinds in _NAME_KINDS:
            settled = set(found)
            for taxid, name, kind in matches:
                if kind in kinds and name.lower() not in settled:
                    found.setdefault(name.lower(), set()).add(taxid)
        return found

    def with_ancestors(self, taxids: set[int]) -> dict[int, Taxon]:
        nodes: dict[int, tuple[int, str]] = {}
        level = taxids | {ROOT}
        for _ in range(MAX_DEPTH):
            new = level - nodes.keys()
            nodes |= {taxid: (parent, rank) for taxid, parent, rank in self._rows("nodes.dmp", new)}
            self._require("nodes.dmp", new - nodes.keys())
            level = {nodes[taxid][0] for taxid in level if taxid != ROOT}
        if level:
            raise MetashardError(
                f"{self._source}: the lineage through taxid {min(level)} does not reach the root, taxid {ROOT}, "
                f"within the limit of {MAX_DEPTH} taxa; correct its parents in nodes.dmp"
            )
        nodes[ROOT] = ROOT, nodes[ROOT][1]
        names = {taxid: name for taxid, name, kind in self._rows("names.dmp", nodes) if kind == _SCIENTIFIC}
        self._require("names.dmp", nodes.keys() - names.keys())
        return {taxid: Taxon(parent, rank, names[taxid]) for taxid, (parent, rank) in nodes.items()}

    def with_descendants(self, taxids: set[int]) -> set[int]:
        """Also the former taxids that were merged into one of them."""
        found, level = set(taxids), taxids
        while level:
            level = {taxid for taxid, *_ in self._rows("nodes.dmp", level, "parent")} - found
            found |= level
        return found | {taxid for taxid, _ in self._rows("merged.dmp", found, "successor")}

    def _require(self, file: str, missing: set[int]) -> None:
        if missing:
            raise MetashardError(f"{self._source}: {file} lacks taxid {min(missing)}; use whole files of one dump")

    def _rows(self, file: str, taxids: Iterable[int], column: str = "taxid") -> list[tuple]:
        wanted = list(taxids)
        if not wanted or file not in self._tables:
            return []
        table = self._tables[file]
        return _tuples(table.filter(pc.is_in(table[column], pa.array(wanted, pa.int64()))))


def _tuples(table: pa.Table) -> list[tuple]:
    return list(zip(*table.to_pydict().values()))


def _parse(name: str, stream: IO[bytes], where: str) -> dict[str, pa.Table]:
    """The file's table by its name, or nothing if it is empty."""
    parts: list[pa.Table] = []
    while block := stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_LENGTH):
        if not block.isspace():
            parts.append(_parse_block(block, _FIELDS[name], where))
        if sum(map(len, parts)) > MAX_ROWS:
            raise MetashardError(f"{where}: more than {MAX_ROWS:,} rows; is it the right file?")
    return {name: pa.concat_tables(parts)} if parts else {}


def _parse_block(block: bytes, fields: dict[str, int], where: str) -> pa.Table:
    types = {f"f{column}": pa.string() if field in _TEXT_FIELDS else pa.int64() for field, column in fields.items()}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )
    except pa.ArrowException as error:
        cause = ascii(str(error)[:120])
        raise MetashardError(f"{where}: cut off, or not in NCBI's layout ({cause}); download it again") from None
    return table.rename_columns(list(fields)).combine_chunks()
