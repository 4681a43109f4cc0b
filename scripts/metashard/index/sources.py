"""Whether input files are the ones that a database was built from."""

from collections import defaultdict
from pathlib import Path

import xxhash

from metashard.drafts.sorted_fasta import read_range
from metashard.entries import Reference, ReferenceFile
from metashard.files import file_digest, key_of, stamp
from metashard.index.curation import is_compared_by_bases, is_marker
from metashard.index.manifest import Genome, Source


def stamp_of(files: list[Path]) -> str:
    return key_of(list(map(stamp, files)))


def stamp_of_reference(reference: Reference) -> str:
    return key_of([(*stamp(part.path), *(part.byte_range or ())) for part in _parts(reference)])


def describe(files: list[Path], taxon: str = "") -> Source:
    return Source(taxon, stamp_of(files), [path.stat().st_size for path in files], list(map(file_digest, files)))


def describe_reference(reference: Reference) -> Source:
    """Of a byte range only those bytes count, so that a taxon is recognised in a later release of its file."""
    digests = [
        xxhash.xxh3_128_hexdigest(read_range(part)) if part.byte_range else file_digest(part.path)
        for part in _parts(reference)
    ]
    return Source(reference.taxon, stamp_of_reference(reference), _sizes(reference), digests)


def is_unchanged(files: list[Path], source: Source) -> bool:
    return stamp_of(files) == source.stamp or describe(files).digests == source.digests


def match_genomes(references: list[Reference], genomes: list[Genome]) -> list[int | None]:
    """For each reference, the genome that was made from it. Files are read only if they were moved or touched."""
    if not genomes:
        return [None] * len(references)
    by_stamp = {(genome.source.taxon, genome.source.stamp): at for at, genome in enumerate(genomes)}
    matches = [by_stamp.get((reference.taxon, stamp_of_reference(reference))) for reference in references]
    by_size = defaultdict(list)
    for at in sorted(set(range(len(genomes))) - set(matches)):
        by_size[genomes[at].source.taxon, *genomes[at].source.sizes].append(at)
    for row, reference in enumerate(references):
        if matches[row] is None and (alike := by_size.get((reference.taxon, *_sizes(reference)))):
            digests = describe_reference(reference).digests
            same = [at for at in alike if genomes[at].source.digests == digests]
            if same:
                matches[row] = match = min(same, key=lambda at: genomes[at].label != reference.label)
                alike.remove(match)
    return matches


def reusable(matches: list[int | None], genomes: list[Genome]) -> list[int | None]:
    """The matches, but None for the genomes whose sequence the catalog needs, so that they are packed again.

    One that was left out may be chosen now. Markers are judged again, against each other and the organelles.
    """
    may_have_markers = any(at is None or is_marker(genomes[at]) for at in matches)

    def is_needed(genome: Genome) -> bool:
        return not genome.indexed or (may_have_markers and is_compared_by_bases(genome))

    return [None if at is None or is_needed(genomes[at]) else at for at in matches]


def _parts(reference: Reference) -> list[ReferenceFile]:
    """Its sequence files, each followed by its BED file."""
    return [
        part for file in reference.files for part in (file, file.intervals and ReferenceFile(file.intervals)) if part
    ]


def _sizes(reference: Reference) -> list[int]:
    return [
        part.byte_range[1] - part.byte_range[0] if part.byte_range else part.path.stat().st_size
        for part in _parts(reference)
    ]
