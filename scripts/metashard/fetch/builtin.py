"""`builtin:food` and its like: lists that are fetched on first use, and kept in the user's cache."""

import fcntl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from metashard.errors import MetashardError, warn
from metashard.fetch import organelles
from metashard.fetch.cousins import like_farm_animals
from metashard.fetch.folder import CACHE, DUMP, LOCK, TABLE, Fetch, Plan
from metashard.fetch.lists import read_list
from metashard.fetch.lock import Lock
from metashard.fetch.server import NCBI, Server, UnreachableError
from metashard.files import key_of
from metashard.paths import WORK, cache_folder, is_writable
from metashard.settings import BUILTIN
from metashard.taxonomy.tree import Taxonomy

Say = Callable[[str], None]


def cached(name: str, address: str) -> Path | None:
    """The copy of the newest release: from this server, or else from any."""
    copies = [copy for copy in _home(name).glob("[0-9]*-*") if (copy / TABLE).exists() and (copy / DUMP).exists()]
    return max(copies, key=lambda copy: (_is_from(copy, address), release_of(copy), copy), default=None)


def provide(name: str, address: str, say: Say) -> Path:
    """A folder as `metashard fetch` leaves it. Only a first use, or the first use of a mirror, downloads."""
    copy = cached(name, address)
    if copy and _is_from(copy, address):
        return copy
    if copy and address == NCBI:
        say(f"{name} is taken from {copy}, which came from a mirror. For NCBI's own, run `metashard fetch {name}`.")
        return copy
    try:
        return refresh(name, address, say)
    except UnreachableError as error:
        if copy:
            warn(f"{address} does not answer, so {name} is taken from {copy}")
            return copy
        raise MetashardError(
            f"{name} is downloaded on first use, but that failed. {error}. To work offline, run "
            f"`metashard fetch {name}` on another machine, and copy its ~/.cache/metashard/{CACHE} to "
            f"{cache_folder() / CACHE}"
        ) from None


def refresh(name: str, address: str, say: Say) -> Path:
    """Brings the server's current release into the cache. Earlier releases stay, as a build may be reading them."""
    home = _home(name)
    if not is_writable(home):
        raise MetashardError(f"{home}: cannot be written; name another folder for the cache in METASHARD_CACHE")
    with (home / ".lock").open("w") as lock:
        with suppress(OSError):  # a file system without locks
            fcntl.flock(lock, fcntl.LOCK_EX)  # two runs that start together download once
        number = organelles.release_number(Server(address, home / WORK))
        folder = home / f"{number}-{key_of(address)}"
        if not _is_whole(folder):
            say(f"Fetching {name} from RefSeq's release {number}, to keep in {folder}")
            fetch = Fetch(folder, address, say)
            fill(fetch, name)
            fetch.say_what_is_left_out()
    return folder


def announce(fetch: Fetch, name: str) -> organelles.Release:
    collection = organelles.PLASTIDS if BUILTIN[name].kingdom == "Viridiplantae" else organelles.MITOCHONDRIA
    release = organelles.current_release(fetch.server, {collection})
    fetch.announce(Plan(), release)
    return release


def fill(fetch: Fetch, name: str) -> None:
    release = announce(fetch, name)
    # One name may be that of an animal and of a plant: Vertebrata is also a seaweed.
    named = fetch.tree.named({typed.lower() for typed in read_list(BUILTIN[name].taxa)})
    taxids = set().union(*named.values())
    taxonomy = Taxonomy(fetch.tree.with_ancestors(taxids))
    plan = Plan()
    for taxid in taxids:
        if any(taxonomy[above].name == BUILTIN[name].kingdom for above in taxonomy.lineage(taxid)):
            plan.wanted.taxa[taxid] = organelles.collection_of(taxonomy, taxid)
    entries = fetch.download(plan, release)
    cousins = like_farm_animals(entries, fetch.folder, fetch.tree)
    fetch.left_out |= {f"{entry.name} {entry.accession}": "too like a farm animal" for entry in cousins}
    fetch.finish([entry for entry in entries if entry not in cousins])


def release_of(copy: Path) -> int:
    return int(copy.name.partition("-")[0])


def _home(name: str) -> Path:
    return cache_folder() / CACHE / name.removeprefix("builtin:")


def _is_from(copy: Path, address: str) -> bool:
    return copy.name.endswith(key_of(address))


def _is_whole(folder: Path) -> bool:
    if not (folder / TABLE).exists() or not (folder / DUMP).exists():
        return False
    return all((folder / entry.file).exists() for entry in Lock.read(folder / LOCK).entries)
