"""Window minhash: which k-mers of a sequence are features, and their keys."""

from typing import Any

from numba import int64, uint32

from metashard.bits.layout import I32, I64, KEY_BITS, MAX_WINDOW_KMERS, Sketch
from metashard.bits.machine import (
    inlined,
    jit,
    low_bits,
    mix,
    offset,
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
    reversed_lane_bits,
    saturate_lanes,
    smallest,
    store,
)

NO_HASH = 0xFFFFFFFF
_BLOCKS = MAX_WINDOW_KMERS // 32
_STRETCH_WORDS = 2 * _BLOCKS  # forward, and then reversed
_GROUP = 16  # windows that are marked together
_GROUP_HASHES = _GROUP * MAX_WINDOW_KMERS


@inlined
def key_at(planes: I64, stride: int, position: int, k: int) -> int:
    return key_of_kmer(kmer_at(planes, stride, position, k), k)


@inlined
def kmer_at(planes: I64, stride: int, position: int, k: int) -> int:
    """low plane << 32 | high plane"""
    used = (1 << k) - 1
    return (bits_at(planes, stride, 0, position) & used) << 32 | (bits_at(planes, stride, 1, position) & used)


@inlined
def key_of_kmer(forward: int, k: int) -> int:
    """key << 1 | strand. A second hash, because the smallest hashes are not uniform."""
    used = (1 << k) - 1
    mirrored = reverse_bits(forward)
    reverse = (shift_right(mirrored, 32 - k) & used) << 32 | (~shift_right(mirrored, 64 - k) & used)
    return shift_right(mix(min(forward, reverse)), 64 - KEY_BITS) << 1 | (reverse < forward)


@jit
def _hash_window(planes: I64, start: int, kmers: int, k: int, skip_unsure: bool, hashes: Any) -> None:
    """Each k-mer gets 25 bits of hash and then 7 of its place in the window, or NO_HASH."""
    lows, highs = scratch(int64, _STRETCH_WORDS), scratch(int64, _STRETCH_WORDS)  # the 64 bases from every 32nd
    skipped = scratch(int64, _STRETCH_WORDS)
    for block in range(_BLOCKS):
        at = start + min(32 * block, kmers - 1)
        lows[block], highs[block] = bits_at(planes, 3, 0, at), bits_at(planes, 3, 1, at)
        skipped[block] = ~low_bits(kmers - 32 * block)
        if skip_unsure:
            skipped[block] |= ~runs_of(~bits_at(planes, 3, 2, at), k)
    low, high = load(lows, 0, _BLOCKS), load(highs, 0, _BLOCKS)
    store(lows, _BLOCKS, reversed_lane_bits(low))
    store(highs, _BLOCKS, reversed_lane_bits(high ^ -1))
    repeats = ((low ^ (low >> 1)) | (high ^ (high >> 1))) ^ -1  # a base that is the same as the next
    store(skipped, 0, load(skipped, 0, _BLOCKS) | runs_of(repeats, k - 1))
    used, lanes = (1 << k) - 1, lane_numbers()
    for block in range(_BLOCKS):
        if 32 * block >= kmers:
            store(hashes, 32 * block, filled(lanes, NO_HASH))
            continue
        forward = (sliding(lows[block]) & used) * 0x9E3779B1 + (sliding(highs[block]) & used) * 0x85EBCA77
        reverse = _mirrored(lows[_BLOCKS + block], k) * 0x9E3779B1 + _mirrored(highs[_BLOCKS + block], k) * 0x85EBCA77
        mixed = minimum(forward, reverse)
        mixed = ((mixed ^ (mixed >> 15)) * 0xC2B2AE3D & -MAX_WINDOW_KMERS) | (lanes + 32 * block)
        if skipped[block] & 0xFFFFFFFF:
            mixed = saturate_lanes(mixed, skipped[block])
        store(hashes, 32 * block, mixed)


@inlined
def _mirrored(turned: int, k: int) -> Any:
    """Of a word with its bits reversed: lane i holds bits i to i + k - 1 of that word, in reverse order."""
    lanes = lane_numbers()
    window = (filled(lanes, shift_right(turned, 32)) << lanes) | (
        filled(lanes, (turned & 0xFFFFFFFF) >> 1) >> (lanes ^ 31)
    )
    return window >> (32 - k)


@jit
def _mark_smallest(windows: int, hashes: Any, starts: I64, sizes: I64, marks: I64, step: int) -> None:
    """Mark where each window's smallest distinct hashes first occur. `marks` has a word in every `step`.

    Each hash waits for the one before it, so the windows take turns.
    """
    floors, most = scratch(int64, _GROUP), 0
    for window in range(windows):
        floors[window], most = 0, max(most, sizes[window])
    for turn in range(most):
        for window in range(windows):
            own, floor = offset(hashes, MAX_WINDOW_KMERS * window), floors[window]
            # Hashes below the floor wrap around to the top.
            least = smallest(minimum(load(own, 0, 64) + -floor, load(own, 64, 64) + -floor)) + floor
            floors[window] = (least | (MAX_WINDOW_KMERS - 1)) + 1
            if floors[window] <= NO_HASH and turn < sizes[window]:
                position = starts[window] + (least & (MAX_WINDOW_KMERS - 1))
                marks[step * (position >> 6)] |= 1 << (position & 63)


@jit
def mark_features(planes: I64, contigs: int, starts: I64, lengths: I64, sketch: Sketch, marks: I64) -> int:
    """Set the first plane of `marks` at every feature of a genome."""
    hashes, firsts, sizes = scratch(uint32, _GROUP_HASHES), scratch(int64, _GROUP), scratch(int64, _GROUP)
    k, windows = sketch.kmer_length, 0
    stride = sketch.window_length - k + 1
    for contig in range(contigs):
        end = starts[contig] + lengths[contig] - k + 1
        for start in range(starts[contig], end, stride):
            _hash_window(planes, start, min(stride, end - start), k, True, offset(hashes, MAX_WINDOW_KMERS * windows))
            firsts[windows], sizes[windows] = start, sketch.sketch_size
            windows += 1
            if windows == _GROUP:
                _mark_smallest(windows, hashes, firsts, sizes, marks, 2)
                windows = 0
    _mark_smallest(windows, hashes, firsts, sizes, marks, 2)
    return 0


@jit
def mark_reads(mates: int, lengths: I32, planes: I64, sketch: Sketch, marks: I64) -> int:
    """A read has equal windows, with the genomes' density of features and at least one window's worth."""
    hashes, firsts, sizes = scratch(uint32, _GROUP_HASHES), scratch(int64, _GROUP), scratch(int64, _GROUP)
    k, stride = sketch.kmer_length, sketch.window_length - sketch.kmer_length + 1
    start = windows = 0
    for mate in range(mates):
        kmers = width = lengths[mate] - k + 1
        size = sketch.sketch_size
        if kmers > stride:
            count = (kmers + stride - 1) // stride
            width = (kmers + count - 1) // count
            size = (size * width + stride - 1) // stride
        done = 0
        while done < kmers:
            own = offset(hashes, MAX_WINDOW_KMERS * windows)
            _hash_window(planes, start + done, min(width, kmers - done), k, False, own)
            firsts[windows], sizes[windows] = start + done, size
            windows += 1
            if windows == _GROUP:
                _mark_smallest(windows, hashes, firsts, sizes, marks, 1)
                windows = 0
            done += width
        start += 64 * words_for(lengths[mate])
    _mark_smallest(windows, hashes, firsts, sizes, marks, 1)
    return 0
