"""Whether input files are the ones that a database was built from."""

from collections import defaultdict
from pathlib import Path

from metashard.files import file_digest, key_of, stamp
from metashard.index.manifest import Genome, Source
from metashard.io.entries import Reference


def files_of(reference: Reference) -> list[Path]:
    return [path for file in reference.files for path in (file.path, file.intervals) if path]


def stamp_of(files: list[Path]) -> str:
    return key_of(list(map(stamp, files)))


def describe(files: list[Path], taxon: str = "") -> Source:
    return Source(taxon, stamp_of(files), [path.stat().st_size for path in files], list(map(file_digest, files)))


def is_unchanged(files: list[Path], source: Source) -> bool:
    return stamp_of(files) == source.stamp or describe(files).digests == source.digests


def match_genomes(references: list[Reference], genomes: list[Genome]) -> list[int | None]:
    """For each reference, the genome that was made from it. Files are read only if they were moved or touched."""
    by_stamp = {(genome.source.taxon, genome.source.stamp): at for at, genome in enumerate(genomes)}
    matches = [by_stamp.get((reference.taxon, stamp_of(files_of(reference)))) for reference in references]
    by_size = defaultdict(list)
    for at in sorted(set(range(len(genomes))) - set(matches)):
        by_size[genomes[at].source.taxon, *genomes[at].source.sizes].append(at)
    for row, reference in enumerate(references):
        if matches[row] is None:
            files = files_of(reference)
            if alike := by_size.get((reference.taxon, *(path.stat().st_size for path in files))):
                digests = describe(files).digests
                same = [at for at in alike if genomes[at].source.digests == digests]
                if same:
                    matches[row] = match = min(same, key=lambda at: genomes[at].label != reference.label)
                    alike.remove(match)
    return matches
