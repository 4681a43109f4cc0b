"""The markers of a reaction, each a pair of primers: presets, FASTA files, or pairs of sequences."""

import difflib
import itertools
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from Bio.Data.IUPACData import ambiguous_dna_values as IUPAC

from metashard.amplicon.parameters import BASES_PER_MISMATCH, MAX_PRIMERS, PRIMER_BASES, SAME_SITE
from metashard.entries import listed_primers
from metashard.errors import MetashardError
from metashard.unpacking import text_lines

_TYPED_PAIR = re.compile(r"([ACGTUIRYSWKMBDHVN]{8,})\s*:\s*([ACGTUIRYSWKMBDHVN]{8,})", re.IGNORECASE)
_DIRECTION = re.compile(r"[-_ .]*(f|r|fw|rv|fwd|rev|for|forward|reverse)\d*$", re.IGNORECASE)


@dataclass(frozen=True)
class PrimerPair:
    """One marker. Its primers are IUPAC letters from 5' to 3', and each may have several versions."""

    name: str
    first: tuple[str, ...]
    second: tuple[str, ...]
    insert_bases: tuple[int, int] | None = None  # the usual range
    is_guessed: bool = False  # a file does not say which of its primers belong together, and these two may

    @property
    def sequences(self) -> list[str]:
        return [text for both in itertools.zip_longest(self.first, self.second) for text in both if text]

    @property
    def is_coi(self) -> bool:
        """Most COI primers pair with a version of Folmer's reverse primer, or of Leray's forward one."""
        return _any_alike(self.sequences, PRESETS["leray-coi"].sequences)

    def is_like(self, other: "PrimerPair") -> bool:
        """Whether both bind at the same two places, and so read the same marker."""
        ways = (other.first, other.second), (other.second, other.first)
        return any(_any_alike(self.first, first) and _any_alike(self.second, second) for first, second in ways)


@dataclass(frozen=True)
class Panel:
    """All that `primers` names."""

    name: str
    primers: tuple[PrimerPair, ...]

    @property
    def sequences(self) -> list[str]:
        return list(dict.fromkeys(sequence for pair in self.primers for sequence in pair.sequences))


# docs/amplicons.md says where each is from, and what it was checked against.
# No preset was compared with its original paper's table. They were checked against:
#   meat-16s (doi:10.1016/j.foodchem.2018.08.032), fish-cytb, insect-16s (doi:10.3390/foods12051086): FooDMe2's files
#   leray-coi (doi:10.1186/1742-9994-10-34, doi:10.1111/1755-0998.12138): the same, and a later paper
#   meat-cytb, rbcl, its2-plants: examples of THAPBI PICT; trnl-p6: the manual of OBITools
#   mifish-u (doi:10.1098/rsos.150088), 16s-full (doi:10.1093/nar/gkz569): real reads
#   its2, 16s-v3-v4 (doi:10.1038/ismej.2011.41): later papers; 16s-v4: the Earth Microbiome Project's sequences
PRESETS = {
    name: PrimerPair(name, tuple(first.split()), tuple(second.split()), insert_bases)
    for name, first, second, insert_bases in (
        (
            "meat-16s",
            "GACGAGAAGACCCTATGGAGC GACGAGAAGACCCTGTGGAAC",
            "TCCGAGGTCACCCCAACC TCCGAGATCACCCCAATC TCCAAGGTCGCCCCAACC",
            (75, 75),
        ),
        ("meat-cytb", "CCATCCAACATCTCAGCATGATGAAA", "CCCTCAGAATGATATTTGTCCTCA", (307, 307)),
        ("fish-cytb", "AAAAACCACCGTTGTTATTCAACTA", "GCNCCTCARAATGAYATTTGTCCTCA", (400, 430)),
        ("mifish-u", "GTCGGTAAAACTCGTGCCAGC", "CATAGTGGGGTATCTAATCCCAGTTTG", (172, 172)),
        ("insect-16s", "TWACGCTGTTATCCCTAAGG", "GACGAGAAGACCCTATAGA", (140, 192)),
        ("leray-coi", "GGWACWGGWTGAACWGTWTAYCCYCC", "TANACYTCNGGRTGNCCRAARAAYCA", (313, 313)),
        ("rbcl", "ATGTCACCACAAACAGAGACTAAAGC", "GTAAAATCAAGTCCACCRCG", (553, 553)),
        ("trnl-p6", "GGGCAATCCTGAGCCAA", "CCATTGAGTCTCTGCACCTATC", (10, 143)),
        ("its2", "GCATCGATGAAGAACGCAGC", "TCCTCCGCTTATTGATATGC", (250, 400)),
        ("its2-plants", "ATGCGATACTTGGTGTGAAT", "GACGCTTCTCCAGACTACAAT", (350, 450)),
        ("16s-v4", "GTGYCAGCMGCCGCGGTAA", "GGACTACNVGGGTWTCTAAT", (253, 253)),
        ("16s-v3-v4", "CCTACGGGNGGCWGCAG", "GACTACHVGGGTATCTAATCC", (420, 420)),
        ("16s-full", "AGRGTTYGATYMTGGCTCAG", "RGYTACCTTGTTACGACTT", (1450, 1450)),
    )
}
_BY_PLAIN_NAME = {name.replace("-", ""): preset for name, preset in PRESETS.items()}


def mismatch_limit(primer: str) -> int:
    return int(_specific_bases(primer, primer) / BASES_PER_MISMATCH)


def _specific_bases(one: str, other: str) -> float:
    """The bases that match, from the first on. A match counts less the more often chance gives it."""
    shares = (len({*IUPAC[a]} & {*IUPAC[b]}) / len(IUPAC[a]) / len(IUPAC[b]) for a, b in zip(one, other))
    return math.fsum(1 + math.log2(share) / 2 for share in shares if share)


@cache
def bind_alike(one: str, other: str) -> bool:
    shifts = range(PRIMER_BASES.start // 2 - len(other), len(one) - PRIMER_BASES.start // 2)
    shared = max(_specific_bases(one[max(shift, 0) :], other[max(-shift, 0) :]) for shift in shifts)
    return shared >= SAME_SITE * min(_specific_bases(one, one), _specific_bases(other, other))


def _any_alike(ones: Iterable[str], others: Iterable[str]) -> bool:
    return any(itertools.starmap(bind_alike, itertools.product(ones, others)))


def _parts(typed: str) -> list[str]:
    return listed_primers(typed, lambda text: os.path.isfile(os.path.expanduser(text)))


def primer_files(typed: str) -> list[Path]:
    return [Path(part).expanduser() for part in _parts(typed) if _names_a_file(part)]


def with_absolute_paths(typed: str, absolute: Callable[[str], object]) -> str:
    return ", ".join(str(absolute(part)) if _names_a_file(part) else part for part in _parts(typed))


def _names_a_file(part: str) -> bool:
    return not (_preset(part) or _TYPED_PAIR.fullmatch(part))


def _preset(typed: str) -> PrimerPair | None:
    return _BY_PLAIN_NAME.get(re.sub(r"[-_ ]", "", typed.lower()))


def load_primers(typed: str) -> Panel:
    pairs: list[PrimerPair] = []
    for pair in (pair for part in _parts(typed) for pair in _pairs_of(part)):
        twin = next((at for at, known in enumerate(pairs) if known.is_like(pair)), None)
        if twin is not None:
            pairs[twin] = _with_versions(pairs[twin], pair)
            continue
        like = next((preset for preset in PRESETS.values() if preset.is_like(pair)), pair)
        is_taken = any(known.name == pair.name for known in pairs)
        name = f"{pair.name} ({len(pairs) + 1})" if is_taken else pair.name
        pairs.append(replace(pair, name=name, insert_bases=like.insert_bases))
    names = (Path(part).name if _names_a_file(part) else (_preset(part) or pairs[0]).name for part in _parts(typed))
    return Panel(", ".join(names), tuple(pairs))


def _with_versions(pair: PrimerPair, twin: PrimerPair) -> PrimerPair:
    first, second = (twin.first, twin.second) if _any_alike(pair.first, twin.first) else (twin.second, twin.first)
    return replace(pair, first=(*dict.fromkeys(pair.first + first),), second=(*dict.fromkeys(pair.second + second),))


def _pairs_of(part: str) -> list[PrimerPair]:
    preset = _preset(part)
    if preset:
        return [preset]
    typed, path = _TYPED_PAIR.fullmatch(part), os.path.expanduser(part)
    if typed:
        primers = [(text.upper(), _checked("primers", text, _letters(text))) for text in typed.groups()]
    elif os.path.isfile(path):
        primers = _read_fasta(Path(path))
    else:
        nearest = difflib.get_close_matches(part.lower(), PRESETS, n=1, cutoff=0.4)
        hint = f"did you mean {nearest[0]}? " if nearest else ""
        raise MetashardError(f"primers {part!r}: no such file or preset; {hint}the presets are {', '.join(PRESETS)}")
    pairs = list(_paired(primers))
    if not pairs:
        raise MetashardError(f"{part}: holds no pair of primers; give the forward and the reverse one, each 5' to 3'")
    return pairs


def _paired(primers: list[tuple[str, str]]) -> Iterator[PrimerPair]:
    """Versions of a primer make one site. Two sites belong together if their names or a preset say so."""
    sites: list[list[tuple[str, str]]] = []
    by_stem: dict[str, set[int]] = defaultdict(set)
    for name, sequence in primers:
        number = next((at for at, site in enumerate(sites) if bind_alike(site[0][1], sequence)), len(sites))
        if number == len(sites):
            sites.append([])
        sites[number].append((name, sequence))
        by_stem[_DIRECTION.sub("", name)].add(number)
    stems = {tuple(sorted(numbers)): stem for stem, numbers in reversed(by_stem.items()) if stem and len(numbers) == 2}
    pairs, stated = {}, set()
    for both in itertools.combinations(range(len(sites)), 2):
        first, second = (tuple(dict.fromkeys(sequence for _, sequence in sites[at])) for at in both)
        pair = PrimerPair(stems.get(both) or "/".join(sites[at][0][0] or sites[at][0][1] for at in both), first, second)
        pairs[both] = pair
        if both in stems or any(map(pair.is_like, PRESETS.values())):
            stated.add(both)
    single = set(range(len(sites))).difference(*stated)
    for both, pair in pairs.items():
        if both in stated or single == set(both):
            yield pair
        elif single.issuperset(both) or (len(single) == 1 and single <= set(both)):
            yield replace(pair, is_guessed=True)


def _letters(text: str) -> str:
    """As on an order form: 5'-GAC GAG-3', with inosine as I."""
    return re.sub(r"^5['\u2032\u2019]-?|-?3['\u2032\u2019]$|\s", "", text).upper().replace("U", "T").replace("I", "N")


def _read_fasta(path: Path) -> list[tuple[str, str]]:
    primers: list[list[str]] = []
    for number, typed in text_lines(path, max_lines=10_000):
        line = typed.strip()
        if line.startswith(">"):
            primers.append([line[1:].strip()[:80], ""])
        elif line and not primers:
            raise MetashardError(f"{path}, line {number}: not FASTA; write >name, and the primer on the next line")
        elif line:
            letters = _letters(line)
            primers[-1][1] += letters
            wrong = next((letter for letter in letters if letter not in IUPAC), None)
            if wrong:
                raise MetashardError(f"{path}, line {number}: {wrong!a} is no base; write the primer in IUPAC letters")
        if len(primers) > MAX_PRIMERS or (primers and len(primers[-1][1]) > 1000):
            raise MetashardError(f"{path}: over {MAX_PRIMERS} primers, or a long sequence; is this the right file?")
    return [(name, _checked(path, name, letters)) for name, letters in primers]


def _checked(source: object, name: str, letters: str) -> str:
    sequence = letters.lstrip("N")  # leading Ns are a spacer
    if len(sequence) not in PRIMER_BASES or sum(len(IUPAC[letter]) < 3 for letter in sequence) < PRIMER_BASES.start:
        raise MetashardError(
            f"{source}: primer {name!r} has {len(sequence)} bases; give {PRIMER_BASES.start} specific bases at "
            f"least and {PRIMER_BASES.stop - 1} at most, without adapters or tags"
        )
    return sequence
