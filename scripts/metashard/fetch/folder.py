"""Fills a folder with references, their table, the taxonomy and a lock file."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from metashard.errors import MetashardError, warn
from metashard.faults import check_each
from metashard.fetch import assemblies, organelles
from metashard.fetch.lists import ASSEMBLY, SEQUENCE, names_beside_taxids, read_list
from metashard.fetch.lock import DUMP_PATH, Entry, Lock, is_lock
from metashard.fetch.server import Server, md5_of
from metashard.files import atomic, link_or_copy, write_text
from metashard.paths import WORK, cache_folder
from metashard.tables.text import table_lines
from metashard.taxonomy.ncbi_dump import NcbiDump
from metashard.taxonomy.sources import resolve_taxa
from metashard.taxonomy.tree import Taxonomy

TABLE, LOCK, DUMP = "references.tsv", "references.lock", "taxdump.tar.gz"
CACHE = "references"  # the folder of the built-in sets, in the user's cache
_NAMES_SHOWN = 12


@dataclass
class Plan:
    assemblies: dict[Entry, int] = field(default_factory=dict)  # with their bytes
    wanted: organelles.Wanted = field(default_factory=organelles.Wanted)
    typed: dict[str, int | str] = field(default_factory=dict)  # the taxid or accession of each entry of `wanted`


class Fetch:
    def __init__(self, folder: Path, address: str, say: Callable[[str], None]) -> None:
        self.folder, self._say = folder, say
        self.server = Server(address, folder / WORK / "downloads")
        self.missing: dict[str, str] = {}  # as typed: why
        self.left_out: dict[str, str] = {}  # members of a wanted taxon, by name: why
        self.entries = Lock.read(folder / LOCK).entries if (folder / LOCK).exists() else []  # those of its table
        if (folder / TABLE).exists() and (folder / TABLE).read_bytes() != _table(self.entries).encode():
            raise MetashardError(f"{folder / TABLE}: may hold your own edits; move it away, or choose another --output")

    def plan(self, source: Path, as_organelles: bool) -> Plan:
        if is_lock(source):
            return self._locked(source)
        plan = self._chosen(read_list(source), as_organelles)
        self._compare_names(names_beside_taxids(source))
        return plan

    def announce(self, plan: Plan, release: organelles.Release) -> None:
        """Says what is still to be downloaded, and refuses what the disk cannot hold."""
        sizes = [size for entry, size in plan.assemblies.items() if not (self.folder / entry.file).exists()]
        sizes += map(self.server.size, release.files)
        if not (self.folder / DUMP).exists():
            sizes.append(self.server.size(DUMP_PATH))
        self._say(f"To download: about {_in_words(sum(sizes))}. Files: {len(sizes):,}.")
        free = shutil.disk_usage(self.folder).free
        if sum(sizes) > free:
            raise MetashardError(f"{self.folder}: only {_in_words(free)} are free; make room, or fetch less")

    def download(self, plan: Plan, release: organelles.Release) -> list[Entry]:
        def assembly(numbered: tuple[int, Entry]) -> Entry:
            number, entry = numbered
            self._say(f"{number} of {len(plan.assemblies)}: {entry.name}, {entry.accession}")
            entry = entry._replace(md5=entry.md5 or assemblies.listed_md5(self.server, entry.path))
            if not self._is_there(entry):
                file = self.server.get(entry.path, entry.md5)
                (self.folder / entry.file).parent.mkdir(exist_ok=True)
                file.replace(self.folder / entry.file)
            return entry

        entries = check_each(assembly, enumerate(plan.assemblies, 1)) + self._organelles(plan, release)
        if not entries:
            raise MetashardError("nothing on the list was found; check the names, or try with or without --organelles")
        return entries

    def finish(self, entries: list[Entry]) -> None:
        """Adds them to what earlier fetches left here. The table appears last."""
        by_accession = {entry.accession: entry for entry in entries}
        earlier = [entry for entry in self.entries if entry.accession not in by_accession]
        kept = [entry for entry in earlier if (self.folder / entry.file).exists()]
        if kept:
            self._say(f"Kept from an earlier fetch: {len(kept):,}. For this list alone, choose another --output.")
        if len(kept) < len(earlier):
            self._say(f"Taken off the table, as their files were deleted: {len(earlier) - len(kept):,}.")
        self.entries = sorted(entries + kept, key=lambda entry: (entry.name, entry.accession))
        (self.folder / TABLE).unlink(missing_ok=True)  # so that no table is left beside another's lock
        Lock(self.entries, md5_of(self.folder / DUMP)).write(self.folder / LOCK)
        write_text(self.folder / TABLE, _table(self.entries))
        shutil.rmtree(self.server.scratch, ignore_errors=True)

    def say_what_is_left_out(self) -> None:
        by_reason = defaultdict(list)
        for name, reason in sorted(self.left_out.items()):
            by_reason[reason].append(name)
        for reason, names in sorted(by_reason.items()):
            more = f", and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            self._say(f"Left out as {reason}: {', '.join(names[:_NAMES_SHOWN])}{more}.")

    @cached_property
    def tree(self) -> NcbiDump:
        return NcbiDump.from_archive(self._dump())

    def _dump(self) -> Path:
        """One that is there already stays, as NCBI's changes every day."""
        if not (self.folder / DUMP).exists():
            self._say(f"Fetching the taxonomy from {self.server.address}")
            md5 = re.match(r"[0-9a-f]{32}", self.server.text(f"{DUMP_PATH}.md5"))
            if not md5:
                raise MetashardError(
                    f"{self.server.address}/{DUMP_PATH}.md5: holds no MD5; check the mirror, and any proxy"
                )
            self.server.get(DUMP_PATH, md5[0]).replace(self.folder / DUMP)
        return self.folder / DUMP

    def _locked(self, path: Path) -> Plan:
        lock, plan = Lock.read(path), Plan()
        for dump in (path.with_name(DUMP), *cache_folder().glob(f"{CACHE}/*/*/{DUMP}")):
            if not (self.folder / DUMP).exists() and dump.exists() and md5_of(dump) == lock.dump_md5:
                link_or_copy(dump, self.folder / DUMP)
        if md5_of(self._dump()) != lock.dump_md5:
            warn(
                f"the taxonomy is not that of {path}, so names may differ; for the same one, keep its {DUMP} beside it"
            )
        for entry in lock.entries:
            if entry.is_organelle:
                plan.wanted.locked[entry.accession] = entry
            else:
                plan.assemblies[entry] = 0 if (self.folder / entry.file).exists() else self.server.size(entry.path)
        return plan

    def _chosen(self, listed: list[str], as_organelles: bool) -> Plan:
        plan = Plan()
        accessions = {typed.upper() for typed in listed if ASSEMBLY.fullmatch(typed)}
        plan.wanted.accessions = {typed.upper() for typed in listed if SEQUENCE.fullmatch(typed)}
        plan.typed = {accession: accession for accession in sorted(plan.wanted.accessions)}
        names = [typed for typed in listed if typed.upper() not in accessions and typed.upper() not in plan.typed]
        taxids, problems = resolve_taxa(self.tree, names)
        self.missing |= {typed: f"in the taxonomy it is {problem}" for typed, problem in problems.items()}
        rows = assemblies.for_accessions(self.server, self.tree, accessions)
        if as_organelles:
            plan.typed |= taxids
            taxonomy = Taxonomy(self.tree.with_ancestors(set(taxids.values())))
            plan.wanted.taxa = {taxid: organelles.collection_of(taxonomy, taxid) for taxid in taxids.values()}
        else:
            by_taxon = assemblies.for_taxa(self.server, self.tree, set(taxids.values()), self.left_out)
            rows |= {typed: by_taxon[taxid] for typed, taxid in taxids.items()}
        self.missing |= {typed: "the server has no usable assembly of it" for typed, own in rows.items() if not own}
        for row in (row for own in rows.values() for row in own):
            entry = assemblies.entry_of(row)
            plan.assemblies[entry] = assemblies.estimated_bytes(row)
            self.left_out.pop(entry.name, None)
        return plan

    def _compare_names(self, rows: list[tuple[str, str]]) -> None:
        taxids, _ = resolve_taxa(self.tree, [cell for row in rows for cell in row])
        taxonomy = Taxonomy(self.tree.with_ancestors(set(taxids.values())))
        for name, number in rows:
            pair = {taxids[cell] for cell in (name, number) if cell in taxids}
            if len(pair) == 2 and taxonomy.common_ancestor(pair) not in pair:
                self.missing[name] = f"its row has the taxid {number}, which is {taxonomy[taxids[number]].name}"

    def _organelles(self, plan: Plan, release: organelles.Release) -> list[Entry]:
        entries, locked = [], plan.wanted.locked
        met: set[int | str] = set()
        for number, (path, md5) in enumerate(release.files.items(), 1):
            self._say(f"{number} of {len(release.files)}: {path}")
            file, chosen = self.server.get(path, md5), dict(locked)
            if not locked:
                collection = path.rpartition("/")[0]
                for entry, askers in organelles.choose(file, collection, self.tree, plan.wanted, self.left_out):
                    chosen[entry.accession] = entry._replace(release=release.number)
                    met |= askers
            for accession, bases in organelles.bases_in(file, set(chosen)):
                entry = chosen[accession]._replace(md5=organelles.md5_of_bases(bases))
                if locked and entry != locked[accession]:
                    continue
                entries.append(entry)
                if not self._is_there(entry):
                    with atomic(self.folder / entry.file) as partial:
                        partial.write_bytes(organelles.as_fasta(accession, bases))
        gone = sorted(locked.keys() - {entry.accession for entry in entries})
        if gone:
            raise MetashardError(
                f"RefSeq's release {release.number} has changed or dropped {', '.join(gone[:20])} ({len(gone):,} in "
                "all); delete their rows from a copy of the lock file, or fetch from a list again"
            )
        lacking = [typed for typed, key in plan.typed.items() if key not in met]
        self.missing |= dict.fromkeys(lacking, "RefSeq's release has no such organelle")
        return entries

    def _is_there(self, entry: Entry) -> bool:
        """A file that is not the server's may hold the user's edits, so it is never replaced."""
        file = self.folder / entry.file
        if not file.exists():
            return False
        if entry.is_organelle:
            found = [organelles.md5_of_bases(bases) for _, bases in organelles.bases_in(file, {entry.accession})]
        else:
            found = [md5_of(file)]
        if found != [entry.md5]:
            raise MetashardError(
                f"{file}: is not the server's file, so it was edited or damaged. Move it away, and fetch again; "
                "an edited genome belongs in a reference table of your own"
            )
        return True


def _table(entries: list[Entry]) -> str:
    def row(entry: Entry) -> tuple:
        archive = "GenBank" if entry.accession.startswith("GCA") else "RefSeq"
        release = f", release {entry.release}" if entry.release else ""
        origin = f"NCBI {archive} {entry.accession}{release}, MD5 {entry.md5}"
        return entry.file, entry.taxid, entry.name, entry.accession, "organelle" if entry.is_organelle else "", origin

    return "".join(table_lines(("path", "taxid", "name", "assembly", "kind", "origin"), map(row, entries)))


def _in_words(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
