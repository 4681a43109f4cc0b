"""From a batch of pieces to the index entries that their features hit.

A prefetch waits for its page's address, and only in a short loop without branches do many wait at once. So the first
cache line of each feature is prefetched for the whole batch. The further ones are spread among other work, as a CPU
drops prefetches that come faster than its memory answers.
"""

from metashard.bits.layout import I64, REMAINDER_BITS, Features, Index, Pieces
from metashard.bits.machine import inlined, jit, mix, popcount, prefetch, shift_right, trailing_zeros
from metashard.bits.planes import words_for
from metashard.bits.sketch import key_of_kmer, kmer_at
from metashard.bits.vectors import equal_lanes, lesser_lanes, load
from metashard.index.kernels.sorting import REMAINDER_SHIFT, bucket_of, filter_bit

LONG_BUCKET = 64  # entries; a longer one is bisected
AHEAD = 32  # features, by which the prefetch of entries leads


@inlined
def _may_hold(index: Index, key: int) -> int:
    return (index.directory[bucket_of(index, key)] >> filter_bit(index, key)) & 1


@jit
def _first_from(index: Index, at: int, end: int, remainder: int) -> int:
    """The first entry with this remainder or a larger one. It mostly lies near an end."""
    for near in (at, end - 8):
        if at <= near <= end - 8:
            lesser = popcount(lesser_lanes(load(index.entries, near, 8) >> REMAINDER_SHIFT, remainder))
            if (lesser or near == at) and (lesser < 8 or near == end - 8):
                return near + lesser
    while at < end:
        middle = (at + end) >> 1
        if shift_right(index.entries[middle], REMAINDER_SHIFT) < remainder:
            at = middle + 1
        else:
            end = middle
    return at


@inlined
def _search_range(index: Index, key: int) -> int:
    """The bucket's end << 32 | the first entry that may be the key's.

    Each lower bit of the filter stands for at least one entry before the key's.
    """
    word, following = index.directory[bucket_of(index, key)], index.directory[bucket_of(index, key) + 1]
    return following << 32 | ((word & 0xFFFFFFFF) + popcount((word & ((1 << filter_bit(index, key)) - 1)) >> 32))


@inlined
def _matches(index: Index, key: int, search_range: int) -> tuple[int, int]:
    """The first entry with this key, and their number."""
    at, end = search_range & 0xFFFFFFFF, shift_right(search_range, 32)
    remainder = key & ((1 << REMAINDER_BITS) - 1)
    if end - at > LONG_BUCKET:
        first = _first_from(index, at, end, remainder)
        return first, _first_from(index, first, end, remainder + 1) - first
    same = done = 0
    while True:
        same |= equal_lanes(load(index.entries, at + done, 8) >> REMAINDER_SHIFT, remainder) << done
        done += 8
        if (at + done >= end) | (shift_right(index.entries[at + done - 1], REMAINDER_SHIFT) > remainder):
            same &= shift_right(-1, 64 - (end - at))
            return at + (trailing_zeros(same) & 63), popcount(same)


@jit
def filter_features(
    pieces: Pieces, marks: I64, first: int, size: int, k: int, index: Index, mask: Index, found: Features
) -> None:
    """Keeps the batch's features that the shard may hold. `found.words[0]` must hold the first piece's word."""
    total = 0
    word = found.words[0]
    for piece in range(size):
        for mate in range(2):
            start = 64 * word
            for _ in range(words_for(pieces.lengths[2 * (first + piece) + mate])):
                features = marks[word]
                while features:
                    found.places[total] = (64 * word + trailing_zeros(features) - start) << 2 | mate << 1
                    found.firsts[total] = 64 * word + trailing_zeros(features)
                    features &= features - 1
                    total += 1
                word += 1
        found.words[piece + 1], found.starts[piece + 1] = word, total
    for feature in range(total):
        found.firsts[feature] = kmer_at(pieces.planes, 3, found.firsts[feature], k)
    for feature in range(total):  # a loop of its own, which the compiler vectorises
        keyed = key_of_kmer(found.firsts[feature], k)
        found.places[feature] |= keyed & 1
        found.firsts[feature] = keyed >> 1
    for feature in range(total):
        prefetch(index.directory, bucket_of(index, found.firsts[feature]))
        prefetch(index.directory, bucket_of(index, found.firsts[feature]) + 1)

    found.starts[0] = feature = kept = 0
    for piece in range(size):
        end = found.starts[piece + 1]
        while feature < end:
            key, place = found.firsts[feature], found.places[feature]
            is_held, search_range = _may_hold(index, key), _search_range(index, key)
            found.places[kept], found.firsts[kept], found.counts[kept] = place, key, search_range
            kept += is_held
            feature += 1
        found.starts[piece + 1] = kept
    for feature in range(kept):
        prefetch(index.entries, found.counts[feature] & 0xFFFFFFFF)
    for feature in range(min(AHEAD, kept)):
        _prefetch_feature(found, feature, index, mask)


@inlined
def _prefetch_feature(found: Features, feature: int, index: Index, mask: Index) -> None:
    at, end = found.counts[feature] & 0xFFFFFFFF, shift_right(found.counts[feature], 32)
    prefetch(mask.directory, bucket_of(mask, found.firsts[feature]))
    prefetch(index.entries, at)
    prefetch(index.entries, at + 7)
    prefetch(index.entries, min(at + 15, end + 7))


@jit
def find_entries(found: Features, piece: int, size: int, index: Index, mask: Index) -> int:
    """For each of the batch's `size` pieces in turn. Returns the piece's hits."""
    hits, last = 0, found.starts[size] - 1
    for feature in range(found.starts[piece], found.starts[piece + 1]):
        _prefetch_feature(found, min(feature + AHEAD, last), index, mask)
        key = found.firsts[feature]
        entry, count = _matches(index, key, found.counts[feature])
        if _may_hold(mask, key) and _is_masked(mask, key):
            count = 0
        found.firsts[feature], found.counts[feature] = entry, count
        hits += count
    return hits


@jit
def _is_masked(mask: Index, key: int) -> bool:
    return _matches(mask, key, _search_range(mask, key))[1] > 0


@inlined
def piece_salt(pieces: Pieces, found: Features, piece: int) -> int:
    """From the bases alone, so that a read's name and place in the file decide no tie."""
    salt = 0
    for word in range(found.words[piece], found.words[piece + 1]):
        salt = salt * 31 + pieces.planes[3 * word] * 7 + pieces.planes[3 * word + 1]
    return mix(salt)
