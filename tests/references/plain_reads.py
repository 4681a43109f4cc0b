"""What the read kernels should do, on strings. A base in lower case is unsure."""

import re

from metashard.bits.layout import FILLER_HIGH, FILLER_LOW

LETTERS = "ACTG"
ADAPTERS = ("AGATCGGAAGAGC", "CTGTCTCTTATAC", "AAGTCGGAGGCCA", "AAGTCGGATCGTA")
FILLER = "".join(LETTERS[(FILLER_LOW >> at & 1) + 2 * (FILLER_HIGH >> at & 1)] for at in range(64)).lower()


class BrokenRecord(Exception):
    """Holds the record's number."""


def parse(text, min_quality):
    """(name, bases) of each record."""
    records = []
    split = _fasta_records if text.lstrip().startswith(b">") else _fastq_records
    for number, (header, letters, qualities) in enumerate(split(text + b"\n\n"), 1):
        if not re.fullmatch(rb"[A-Za-z.-]*", letters) or not re.fullmatch(rb"[!-~]*", qualities):
            raise BrokenRecord(number)
        name = re.sub(rb"[\x80-\xff]", b"?", re.match(rb"[^\0- ]*", header)[0]).decode()
        bases = [
            base if base in LETTERS else FILLER[at % 64]
            for at, base in enumerate(letters.decode().upper().replace("U", "T"))
        ]
        sure = [score - 33 >= min_quality for score in qualities]
        records.append((name, "".join(base if keep else base.lower() for base, keep in zip(bases, sure))))
    return records


_SPACE = bytes(range(33))


def _fastq_records(text):
    number = 0
    while text := text.lstrip(_SPACE):
        number += 1
        if text.count(b"\n") < 4:
            raise BrokenRecord(number)
        header, letters, separator, qualities, text = text.split(b"\n", 4)
        letters, qualities = letters.rstrip(_SPACE), qualities.rstrip(_SPACE)
        if header[:1] != b"@" or separator[:1] != b"+" or len(letters) != len(qualities):
            raise BrokenRecord(number)
        yield header[1:], letters, qualities


def _fasta_records(text):
    for record in text.lstrip()[1:].split(b"\n>"):
        header, _, lines = record.partition(b"\n")
        letters = lines.translate(None, _SPACE)
        yield header, letters, b"~" * len(letters)


def shared_name(first, second):
    if first == second:
        return first
    endings = {first[-1:], second[-1:]}
    return (
        first[:-2] if first[:-1] == second[:-1] and endings == {"1", "2"} and re.fullmatch(".+[/._].", first) else None
    )


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))


def before_adapter(bases):
    letters = bases.upper()
    for start in range(len(bases) - 7):
        if any(adapter.startswith(letters[start : start + 13]) for adapter in ADAPTERS):
            return bases[:start]
    return bases


def without_runs(bases):
    def run(letters, base):
        if len(letters) < 20 or (letters[:10].count(base) < 8 and letters[:20].count(base) < 14):
            return 0
        return 4 + max(range(len(letters) + 1), key=lambda size: (3 * letters[:size].count(base) - 2 * size, size))

    letters = bases.upper()
    return bases[run(letters, "T") : max(len(bases) - run(letters[::-1], "G") - run(letters[::-1], "A"), 0)]


def before_dark_tail(bases):
    kept = bases.rstrip("Gacgt")
    return kept if len(bases) - len(kept) >= 10 else bases


def merged(first, second):
    """The fragment, or None if the mates do not overlap."""
    if min(len(first), len(second)) < 32:
        return None
    turned = reverse_complement(second)
    inside, through = _best_place(turned[:32], first), _best_place(first[:32], turned)
    mismatches, shift = inside if inside[0] <= through[0] else (through[0], -through[1])
    fragment, shared, conflicts = "", 0, 0
    for at in range(shift + len(turned)):
        seen = first[at : at + 1] + (turned[at - shift] if at >= shift else "")
        sure = [base for base in seen if base.isupper()]
        shared += len(sure) == 2
        conflicts += len(set(sure)) == 2
        fragment += seen[0].lower() if len(set(sure)) != 1 else sure[0]
    return fragment if mismatches <= 6 and 10 * conflicts <= shared else None


def _best_place(probe, bases):
    probe, bases = probe.upper(), bases.upper()
    return min((sum(map(str.__ne__, probe, bases[at:])), at) for at in range(len(bases) - 31))


def pair_pieces(first, second):
    mates = without_runs(first), without_runs(second)
    fragment = merged(*mates)
    return [(fragment, "") if fragment else tuple(before_dark_tail(before_adapter(mate)) for mate in mates)]


def single_pieces(bases, is_short_read):
    if is_short_read and len(bases) <= 1024:
        return [(before_dark_tail(without_runs(before_adapter(bases))), "")]
    return [(bases[start : start + 192], "") for start in range(0, len(bases) or 1, 192)]
