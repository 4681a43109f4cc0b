"""The rate of sequencing errors as the alignments show it, since qualities may be placeholders or absent."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits import layout
from metashard.bits.layout import CLUE_SHIFT, CLUES, DIFFERENCES_SHIFT, F64, FIELD_MASK, I64, PIECE_BASES
from metashard.model import parameters
from metashard.model.counting import sum_by
from metashard.model.merged import MergedHits, starts_of
from metashard.model.parameters import GAP_SHARES

_BLOCKS = 8
_MAX_SHORT_DIFFERENCES = 0.08  # a base; those of a distant source would drown the errors
_SIGMAS = 3  # by which the alignments must show more errors than the qualities state
_VARIANT_ASYMMETRY = 0.2  # of transitions: by how many more may run one way than the other
_LOCUS_SHIFT = 9  # a place >> so much is a locus of 256 bases
_DISAGREEMENT = 1.5  # the factor between the two that is worth a message


@dataclass(frozen=True)
class ErrorRate:
    """Errors a compared base."""

    stated: float  # by the qualities, or the platform's default
    sequencing: float
    damage: float = 0
    excused: float = 0  # of a source's differences, those that do not count towards max_divergence

    @property
    def total(self) -> float:
        return self.sequencing + self.damage

    @property
    def deducted(self) -> float:
        """From a source's differences, for its identity."""
        return min(self.total, self.excused)

    def messages(self, has_qualities: bool) -> list[str]:
        said = []
        low, high = sorted((self.stated, self.sequencing))
        if high > _DISAGREEMENT * low + 0.002:
            source = "the qualities state" if has_qualities else "the qualities are absent or placeholders, and suggest"
            said.append(
                f"The alignments show {_percent(self.sequencing)} of errors, where {source} {_percent(self.stated)}."
            )
        if self.damage > 0.001:
            said.append(
                f"The DNA is deaminated: C reads as T, or G as A, at {_percent(self.damage)} of the bases. "
                "The qualities do not show that, and it counts as errors."
            )
        return said


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f} %"


def estimate_error_rate(hits: MergedHits, platform: str) -> ErrorRate:
    stated, gap_share = hits.totals.error_rate, GAP_SHARES.get(platform)
    tolerance = parameters.LONG_READ_TOLERANCE if gap_share else 0
    if platform == "contigs" or not hits.totals.pieces:
        return ErrorRate(stated, stated, 0, stated)
    is_noisy = gap_share is not None and hits.has_long_reads
    blocks = hits.each(lambda at: _clues(hits, at, is_noisy), hits.blocks // _BLOCKS + 1)
    clues, piece_differences, piece_bases, loci = np.concatenate(list(blocks), axis=1)
    # A satellite is one locus, however many reads it has.
    _, of_locus, depths = np.unique(loci, return_inverse=True, return_counts=True)
    weights = np.minimum(parameters.EVIDENCE_PILES * np.median(depths) / depths, 1)[of_locus] if len(loci) else loci
    pieces, differences, bases = (
        sum_by(clues, weights * sizes, CLUES) for sizes in (1, piece_differences, piece_bases)
    )
    if not differences.sum():
        rate = 0.0 if bases.sum() > 1e5 and not hits.totals.has_qualities else stated
        return ErrorRate(stated, rate, 0, stated * (1 + tolerance))
    distance = float(differences.sum() / bases.sum())
    if gap_share and is_noisy:
        rate = _from_gaps(pieces, distance, gap_share, stated, hits.totals.has_qualities)
        return ErrorRate(stated, rate, 0, rate * (1 + tolerance))

    # Each piece has one of its mismatches drawn, which stands for them all.
    kinds = [layout.TRANSVERSION, layout.DEAMINATION, layout.REVERSE_DEAMINATION]
    transversions, deaminations, reverse = (differences[kinds] / max(differences[kinds].sum(), 1)).tolist()
    # A variant recurs in every read of its locus, so a deep sample holds far fewer draws than pieces.
    scatter = _SIGMAS / math.sqrt(max(len(np.unique(loci[clues != layout.NO_CLUE])), 1))
    # Variants lean to one side a little, as mutations do. Only what exceeds both that and chance is damage.
    doubt = max(scatter * math.sqrt(deaminations + reverse), _VARIANT_ASYMMETRY * (deaminations + reverse))
    damage = deaminations - reverse if deaminations - reverse > doubt else 0
    rest, rate = distance * (1 - damage), stated
    if not hits.totals.has_qualities:
        excess = (transversions - scatter / 6) / max(1 - damage, 0.1) - parameters.VARIANT_TRANSVERSIONS
        rate = max(rest * min(excess / (2 / 3 - parameters.VARIANT_TRANSVERSIONS), 1), stated)
        rate = min(rate, max(parameters.MAX_SHORT_ERRORS, stated))
    excused = max(min(rate, parameters.MAX_UNSTATED_ERRORS), stated) * (1 + tolerance) + distance * damage
    return ErrorRate(stated, min(rate, rest), distance * damage, excused)


def _from_gaps(pieces: F64, distance: float, gap_share: float, stated: float, has_qualities: bool) -> float:
    """Long reads err mostly by gaps, and genomes differ mostly by substitutions."""

    def errors(shifted: float) -> float:
        gaps = -math.log(1 - min(max(shifted, 0), 0.99)) / parameters.SHIFT_BASES
        return (gaps - parameters.VARIANT_GAP_SHARE * distance) / (gap_share - parameters.VARIANT_GAP_SHARE)

    shifted = float(pieces[layout.SHIFTED] / pieces.sum())
    scatter = _SIGMAS * math.sqrt(shifted * (1 - shifted) / pieces.sum())
    if has_qualities and errors(shifted - scatter) <= stated:
        return min(stated, distance)
    return min(max(errors(shifted), 0), distance)


def _clues(hits: MergedHits, block: int, is_noisy: bool) -> I64:
    """(4, pieces): the clue of each one's best candidate, its differences, its bases and its locus."""
    table, compared = hits.table(block), hits.reads(block, ("compared",))["compared"]
    ranks, matched = table["rows"][::2], table["counts"] > 0
    if not matched.any():
        return np.zeros((4, 0), np.int64)
    keys = (ranks >> DIFFERENCES_SHIFT & FIELD_MASK) << 3 | ranks >> CLUE_SHIFT & 7
    best, compared = np.minimum.reduceat(keys, starts_of(table["counts"][matched])[:-1]), compared[matched]
    kept = best >> 3 <= compared * (2 * parameters.MAX_DISTANCE if is_noisy else _MAX_SHORT_DIFFERENCES)
    if is_noisy:
        kept &= compared > PIECE_BASES - 8
    places = table["rows"][1::2][starts_of(table["counts"][matched])[:-1]]
    return np.stack([best & 7, best >> 3, compared, places >> _LOCUS_SHIFT])[:, kept]
