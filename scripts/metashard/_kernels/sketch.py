"""Window minhash: which k-mers of a sequence are features, and their keys."""

from numba import int64, uint32

from metashard._kernels.layout import I64, KEY_BITS, MAX_SKETCH_SIZE, MAX_WINDOW_KMERS, Sketch
from metashard._kernels.machine import (
    inlined,
    jit,
    low_bits,
    mix,
    offset,
    reverse_bits,
    scratch,
    shift_right,
    trailing_zeros,
)
from metashard._kernels.planes import bits_at, sliding
from metashard._kernels.vectors import (
    equal_lanes,
    filled,
    lane_numbers,
    load,
    minimum,
    reverse_lane_bits,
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
def sketch_window(planes: I64, start: int, kmers: int, k: int, size: int, skip_unsure: bool, found: I64) -> int:
    """Write where the `size` smallest distinct hashes first occur; return how many there are."""
    hashes = scratch(uint32, MAX_WINDOW_KMERS)
    used = (1 << k) - 1
    for block in range(0, MAX_WINDOW_KMERS, 32):
        if block >= kmers:
            store(hashes, block, filled(lane_numbers(), NO_HASH))
            continue
        low = sliding(bits_at(planes, 3, 0, start + block)) & used
        high = sliding(bits_at(planes, 3, 1, start + block)) & used
        forward = low * 0x9E3779B1 + high * 0x85EBCA77
        reverse = (reverse_lane_bits(low) >> (32 - k)) * 0x9E3779B1
        reverse = reverse + (reverse_lane_bits(high ^ used) >> (32 - k)) * 0x85EBCA77
        mixed = minimum(forward, reverse)
        mixed = (mixed ^ (mixed >> 15)) * 0xC2B2AE3D
        one_letter = equal_lanes(((low ^ (low >> 1)) | (high ^ (high >> 1))) & (used >> 1), 0)
        skipped = one_letter | ~low_bits(kmers - block)
        if skip_unsure:
            skipped |= ~equal_lanes(sliding(bits_at(planes, 3, 2, start + block)) & used, 0)
        store(hashes, block, saturate_lanes(mixed, skipped))
    front, back = load(hashes, 0, 64), load(hashes, 64, 64)
    floor = 0
    for count in range(size):
        # Hashes below the floor wrap around to the top.
        least = smallest(minimum(front - floor, back - floor)) + floor
        if least >= NO_HASH:
            return count
        in_front = trailing_zeros(equal_lanes(front, least))
        found[count] = start + in_front + (trailing_zeros(equal_lanes(back, least)) & -(in_front >> 6))
        floor = least + 1
    return size


@jit
def mark_features(planes: I64, contigs: int, starts: I64, lengths: I64, sketch: Sketch, marks: I64) -> int:
    """Set the first plane of `marks` at every feature of a genome."""
    k = sketch.kmer_length
    stride = sketch.window_length - k + 1
    found = scratch(int64, MAX_SKETCH_SIZE)
    for contig in range(contigs):
        start, end = starts[contig], starts[contig] + lengths[contig] - k + 1
        while start < end:
            for feature in range(
                sketch_window(planes, start, min(stride, end - start), k, sketch.sketch_size, True, found)
            ):
                marks[2 * (found[feature] >> 6)] |= 1 << (found[feature] & 63)
            start += stride
    return 0


@inlined
def sketch_read(planes: I64, length: int, sketch: Sketch, found: I64) -> int:
    """A read has equal windows, with the genomes' density of features and at least one window's worth."""
    k, size = sketch.kmer_length, sketch.sketch_size
    kmers, stride = length - k + 1, sketch.window_length - k + 1
    if kmers <= stride:
        return sketch_window(planes, 0, kmers, k, size, False, found)
    windows = (kmers + stride - 1) // stride
    width = (kmers + windows - 1) // windows
    size = (size * width + stride - 1) // stride
    count = 0
    for window in range(windows):
        start = window * width
        count += sketch_window(planes, start, min(width, kmers - start), k, size, False, offset(found, count))
    return count
