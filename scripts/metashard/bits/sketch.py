"""Window minhash: which k-mers of a sequence are features, and their keys."""

from typing import Any

from numba import uint32

from metashard.bits.layout import I32, I64, KEY_BITS, MAX_WINDOW_KMERS, Sketch
from metashard.bits.machine import (
    inlined,
    jit,
    low_bits,
    mix,
    reverse_bits,
    scratch,
    shift_right,
)
from metashard.bits.planes import bits_at, runs_of, sliding, words_for
from metashard.bits.vectors import (
    filled,
    lane_numbers,
    load,
    minimum,
    saturate_lanes,
    smallest,
    store,
)

NO_HASH = 0xFFFFFFFF


@inlined
def key_at(planes: I64, stride: int, position: int, k: int) -> int:
    """key << 1 | strand of a k-mer. A second hash, because the smallest hashes are not uniform."""
    used = (1 << k) - 1
    forward = (bits_at(planes, stride, 0, position) & used) << 32 | (bits_at(planes, stride, 1, position) & used)
    mirrored = reverse_bits(forward)
    reverse = (shift_right(mirrored, 32 - k) & used) << 32 | (~shift_right(mirrored, 64 - k) & used)
    return shift_right(mix(min(forward, reverse)), 64 - KEY_BITS) << 1 | (reverse < forward)


@jit
def mark_window(
    planes: I64, start: int, kmers: int, k: int, size: int, skip_unsure: bool, marks: I64, step: int
) -> None:
    """Mark where the `size` smallest distinct hashes first occur. `marks` has a word in every `step`."""
    hashes = scratch(uint32, MAX_WINDOW_KMERS)  # 25 bits of hash, then 7 of the place in the window
    used = (1 << k) - 1
    lanes = lane_numbers()
    for block in range(0, MAX_WINDOW_KMERS, 32):
        if block >= kmers:
            store(hashes, block, filled(lanes, NO_HASH))
            continue
        lows, highs = bits_at(planes, 3, 0, start + block), bits_at(planes, 3, 1, start + block)
        low, high = sliding(lows) & used, sliding(highs) & used
        forward = low * 0x9E3779B1 + high * 0x85EBCA77
        reverse = _mirrored(lows, k) * 0x9E3779B1 + _mirrored(~highs, k) * 0x85EBCA77
        mixed = minimum(forward, reverse)
        mixed = ((mixed ^ (mixed >> 15)) * 0xC2B2AE3D & -MAX_WINDOW_KMERS) | (lanes + block)
        skipped = runs_of(~((lows ^ (lows >> 1)) | (highs ^ (highs >> 1))), k - 1) | ~low_bits(kmers - block)
        if skip_unsure:
            skipped |= ~runs_of(~bits_at(planes, 3, 2, start + block), k)
        if skipped & 0xFFFFFFFF:
            mixed = saturate_lanes(mixed, skipped)
        store(hashes, block, mixed)
    front, back = load(hashes, 0, 64), load(hashes, 64, 64)
    floor = 0
    for _ in range(size):
        # Hashes below the floor wrap around to the top.
        least = smallest(minimum(front - floor, back - floor)) + floor
        floor = (least | (MAX_WINDOW_KMERS - 1)) + 1
        if floor > NO_HASH:
            return
        position = start + (least & (MAX_WINDOW_KMERS - 1))
        marks[step * (position >> 6)] |= 1 << (position & 63)


@inlined
def _mirrored(word: int, k: int) -> Any:
    """Lane i holds bits i to i + k - 1 of `word`, in reverse order."""
    turned, lanes = reverse_bits(word), lane_numbers()
    window = (filled(lanes, shift_right(turned, 32)) << lanes) | (
        filled(lanes, (turned & 0xFFFFFFFF) >> 1) >> (lanes ^ 31)
    )
    return window >> (32 - k)


@jit
def mark_features(planes: I64, contigs: int, starts: I64, lengths: I64, sketch: Sketch, marks: I64) -> int:
    """Set the first plane of `marks` at every feature of a genome."""
    k = sketch.kmer_length
    stride = sketch.window_length - k + 1
    for contig in range(contigs):
        start, end = starts[contig], starts[contig] + lengths[contig] - k + 1
        while start < end:
            mark_window(planes, start, min(stride, end - start), k, sketch.sketch_size, True, marks, 2)
            start += stride
    return 0


@jit
def mark_reads(mates: int, lengths: I32, planes: I64, sketch: Sketch, marks: I64) -> int:
    """A read has equal windows, with the genomes' density of features and at least one window's worth."""
    k, stride = sketch.kmer_length, sketch.window_length - sketch.kmer_length + 1
    start = 0
    for mate in range(mates):
        kmers = width = lengths[mate] - k + 1
        size = sketch.sketch_size
        if kmers > stride:
            windows = (kmers + stride - 1) // stride
            width = (kmers + windows - 1) // windows
            size = (size * width + stride - 1) // stride
        done = 0
        while done < kmers:
            mark_window(planes, start + done, min(width, kmers - done), k, size, False, marks, 1)
            done += width
        start += 64 * words_for(lengths[mate])
    return 0
