"""Packs genomes into bit planes, marks their features and finds their repeats."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from metashard.bits import planes, sketch
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64, POSITION_BITS, REMAINDER_BITS, SLACK, U8
from metashard.drafts.sorted_fasta import read_reference
from metashard.entries import Reference
from metashard.errors import MetashardError
from metashard.index import flaws, sources
from metashard.index.codes import codes_in
from metashard.index.entries import sorted_entries
from metashard.index.kernels import sorting
from metashard.index.kinds import MAX_MARKER_BASES, are_markers, named_kind
from metashard.index.manifest import Genome
from metashard.index.mask import united, write_keys
from metashard.settings import Settings
from metashard.store import Block, write_store

SLICE_WORDS = 1 << 20  # a block of a packed file, so that a shard reads only its own part of a genome
SIGNATURE_SIZE = 256
MAX_GENOME_BASES = 1 << POSITION_BITS
_SORTED_AT_ONCE = 1 << 26
_TEXT_BYTES = 1 << 20
_PADDING = b"X"  # unsure, and unlike N no code for any base

_pack_text = kernel(planes.pack_text)
_mark_features = kernel(sketch.mark_features)
_count_copies = kernel(sorting.count_copies)
_mark_repeats = kernel(sorting.mark_repeats)
_mark_single_copy = kernel(sorting.mark_single_copy)


@dataclass
class PackedGenome:
    planes: I64  # (words + 1, 3)
    names: list[str]
    headers: list[str]
    starts: I64  # of each contig in the planes
    lengths: I64
    offsets: I64  # of each contig in its sequence, where a BED file cuts one
    codes: I64  # as in layout.Reference


class Marked(NamedTuple):
    marks: I64  # (words, 2)
    overpopulated: I64  # keys
    signature: I64  # the smallest keys
    copies: U8  # (words, 2), from `count_copies`


def pack_batch(
    references: list[Reference], settings: Settings, provenance: str, packed: Path, repeats: Path, annotation: Path
) -> None:
    """Write the sequence for the shards, the overpopulated keys, and the annotation that stays in the database."""
    genomes, first_blocks, overpopulated = [], [], []
    with write_store(packed, "packed genomes", provenance) as planes_file:
        with write_store(annotation, "annotation", provenance) as annotation_file:
            for number, reference in enumerate(references):
                source = sources.describe_reference(reference)
                genome = pack_genome(reference)
                marked, is_doubled, seen_kind = _mark_one_haplotype(genome, reference, settings)
                overpopulated.append(marked.overpopulated)
                first_blocks.append(len(planes_file.blocks))
                for block in _slices(genome, marked.marks):
                    planes_file.add(block)
                organelles = flaws.organelle_contigs(genome.headers, genome.lengths)
                block = _annotation(genome, marked, is_doubled, organelles)
                annotation_file.add(block)
                bases = flaws.word_bases(genome.starts, genome.lengths, len(is_doubled))
                entry = Genome(
                    content=_content(genome, block),
                    label=reference.label,
                    max_divergence=reference.max_divergence,
                    bases=int(genome.lengths.sum()),
                    words=len(is_doubled),
                    contigs=len(genome.names),
                    source=source,
                    annotation=(f"{annotation.parent.name}/{annotation.name}", number),
                    kind=reference.kind,
                    origin=reference.origin,
                    named_kind=seen_kind,
                    gap_bases=int(flaws.gap_bases(genome.planes, bases)[~is_doubled].sum()),
                    doubled_bases=int(bases[is_doubled].sum()),
                    organelles=organelles,
                )
                genomes.append(entry)
                del genome, marked
        planes_file.notes = {"genomes": list(map(Genome.to_json, genomes)), "first_blocks": first_blocks}
    write_keys(repeats, provenance, united(overpopulated))


def _mark_one_haplotype(
    genome: PackedGenome, reference: Reference, settings: Settings
) -> tuple[Marked, NDArray[np.bool_], str | None]:
    """With the words of a second haplotype, which get no features, and the kind that the file seems to be."""
    marked, kind = mark_genome(genome, settings, reference.kind == "marker"), named_kind(genome.headers)
    if not reference.kind and are_markers(genome.lengths, marked.marks):
        marked, kind = mark_genome(genome, settings, is_marker=True), "marker"
    is_doubled = flaws.doubled_words(marked.copies, marked.marks)
    if is_doubled.any():
        marked = mark_genome(genome, settings, skipped=is_doubled)
    return marked, is_doubled, kind


def _slices(genome: PackedGenome, marks: I64) -> Iterator[Block]:
    for start in range(0, len(marks), SLICE_WORDS):
        part = slice(start, min(start + SLICE_WORDS, len(marks)))
        codes = genome.codes[slice(*np.searchsorted(genome.codes, [part.start << 10, part.stop << 10]))]
        yield {"sequence": _without_unsure(genome.planes[part]), "marks": marks[part], "codes": codes}


def _content(genome: PackedGenome, annotation: Block) -> str:
    digest = xxhash.xxh3_128(genome.planes.data)
    for name in ("names", "lengths", "offsets"):
        digest.update(annotation[name].data)
    digest.update(genome.codes.data)
    return digest.hexdigest()


def _without_unsure(planes: I64) -> I64:
    sequence = np.empty((len(planes), 2), np.int64)
    sequence[:, 0], sequence[:, 1] = planes[:, 0], planes[:, 1]
    return sequence


def pack_genome(reference: Reference) -> PackedGenome:
    planes, text = bytearray(), bytearray()
    names: list[str] = []
    headers: list[str] = []
    contigs: list[list[int]] = []  # start, length, offset
    codes = []

    def pack_whole_words() -> None:
        words = len(text) // 64
        packed = np.empty(3 * words, np.int64)
        _pack_text(np.frombuffer(text, np.uint8), words, packed)
        codes.append(codes_in(np.frombuffer(text, np.uint8), packed[2::3].copy(), len(planes) // 24))
        planes.extend(packed.data)
        del text[: 64 * words]
        if len(planes) // 24 * 64 > MAX_GENOME_BASES:
            raise MetashardError(
                f"{reference.files[0].path}: over {MAX_GENOME_BASES:,} bases; limit it with a BED file"
            )

    for file in reference.files:
        last, header_of = None, dict[str, str]()
        for name, offset, letters in read_reference(file, header_of):
            if (name, offset) != last:
                text.extend(_PADDING * (-len(text) % 64))
                names.append(name)
                headers.append(header_of.get(name, ""))
                contigs.append([len(planes) // 24 * 64 + len(text), 0, offset])
            contigs[-1][1] += len(letters)
            last = name, offset + len(letters)
            text.extend(letters)
            if len(text) >= _TEXT_BYTES:
                pack_whole_words()
    text.extend(_PADDING * (-len(text) % 64 + 64))
    pack_whole_words()
    words = len(planes) // 24
    planes.extend(bytes(SLACK))
    starts, lengths, offsets = np.array(contigs, np.int64).reshape(-1, 3).T.copy()
    packed = np.frombuffer(planes, np.int64, 3 * words).reshape(-1, 3)
    return PackedGenome(packed, names, headers, starts, lengths, offsets, np.concatenate(codes))


def mark_genome(
    genome: PackedGenome, settings: Settings, is_marker: bool = False, skipped: NDArray[np.bool_] | None = None
) -> Marked:
    """The `skipped` words get no features."""
    sketch, contigs = settings.sketch, len(genome.starts)
    marks = np.zeros((len(genome.planes) - 1, 2), np.int64)
    copies = np.zeros(marks.shape, np.uint8)
    _mark_features(genome.planes, contigs, genome.starts, genome.lengths, sketch, marks)
    if is_marker:  # its records are alike without being repeats
        return Marked(marks, np.zeros(0, np.int64), np.zeros(0, np.int64), copies)
    if skipped is not None:
        marks[skipped] = 0
    ranks = np.argsort(np.argsort(-genome.lengths, kind="stable"))  # the longest contig first
    overpopulated = []
    for first, ends, index, _ in sorted_entries(genome.planes, marks, sketch.kmer_length, _SORTED_AT_ONCE):
        if first == 0:
            lowest = np.arange(min(ends[-1], 4 * SIGNATURE_SIZE))
            remainders = (index.entries[lowest] >> 64 - REMAINDER_BITS) & (1 << REMAINDER_BITS) - 1
            signature = united([np.searchsorted(ends, lowest, "right") << REMAINDER_BITS | remainders])
        if contigs > 1 and genome.lengths.sum() > MAX_MARKER_BASES:
            _count_copies(index.entries, len(ends), ends, contigs, genome.starts, ranks, copies)
        count = _mark_repeats(index.entries, first, len(ends), ends, settings.max_locations, marks)
        overpopulated.append(index.entries[:count].copy())
        del index
    return Marked(marks, np.concatenate(overpopulated), signature[:SIGNATURE_SIZE], copies)


def _annotation(genome: PackedGenome, marked: Marked, is_doubled: NDArray[np.bool_], organelles: list[int]) -> Block:
    single_copy = np.zeros(len(is_doubled), np.uint8)
    _mark_single_copy(genome.planes, marked.marks, len(single_copy), single_copy)
    if single_copy.sum() < 0.1 * len(single_copy):  # a marker gene, or mostly repeats: take what is there
        single_copy = (genome.planes[:-1, 2] != -1).astype(np.uint8)
    single_copy[is_doubled] = 0
    for start, length in zip(genome.starts[organelles], genome.lengths[organelles]):
        single_copy[start >> 6 : (start + length + 63) >> 6] = 0
    return {
        "names": np.frombuffer("\n".join(genome.names).encode(), np.uint8),
        "starts": genome.starts,
        "lengths": genome.lengths,
        "offsets": genome.offsets,
        "gaps": flaws.gaps_in(genome.planes, genome.starts, genome.lengths),
        "single_copy": np.packbits(single_copy, bitorder="little"),
        "signature": marked.signature,
    }
