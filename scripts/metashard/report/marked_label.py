"""A label's text with the words that were used marked, so that the person who signs sees what was read."""

from metashard.sheets.declared import TEXT, Declared
from metashard.verdict.records import SampleVerdict

Pieces = list[tuple[str, str]]  # text, and its mark or none


def marked_label(verdict: SampleVerdict) -> list[Pieces]:
    """The pieces of each row. The marks are present, minor, may_contain, absent and unknown."""
    main = {entry for line in verdict.lines if line.is_main for entry in line.entries}
    rows: list[tuple[str, list[Declared]]] = []
    for entry in verdict.label:
        if entry.kind == TEXT:
            rows.append((entry.taxon, []))
        elif rows and entry.span and rows[-1][0][slice(*entry.span)] == entry.taxon:
            rows[-1][1].append(entry)
    return [_pieces(text, entries, main) for text, entries in rows]


def _pieces(text: str, entries: list[Declared], main: set[Declared]) -> Pieces:
    pieces, done = [], 0
    for entry in sorted(entries, key=lambda entry: (entry.span, entry not in main)):
        start, end = entry.span or (0, 0)
        if end > done:  # two animals may share their words, as in "pork and beef gelatine"
            pieces += [(text[done:start], ""), (text[max(start, done) : end], _mark(entry, main))]
            done = end
    return [piece for piece in (*pieces, (text[done:], "")) if piece[0]]


def _mark(entry: Declared, main: set[Declared]) -> str:
    if entry.share == 0:
        return "absent"
    if entry.may_contain:
        return "may_contain"
    if not entry.taxa:
        return "unknown"
    return "present" if entry in main and not entry.is_optional else "minor"
