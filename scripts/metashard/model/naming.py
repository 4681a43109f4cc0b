"""Names each source: a member of a species, one of several, or a relative. A name moves no fragment."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.counting import sum_by
from metashard.model.distances import Distances
from metashard.model.evenness import Breadth
from metashard.model.evidence import Evidence
from metashard.model.fitting import Fit
from metashard.model.matches import Matches
from metashard.model.recurrence import is_one_organism
from metashard.model.source import Source


class Call(Enum):
    MEMBER = auto()
    BORDERLINE = auto()  # a member or a close relative. It is counted under the species
    RELATIVE = auto()
    # These get no share. Their fragments stay in the remainder, and in their species' bound.
    TOO_FEW = auto()
    UNEVEN = auto()
    SCATTERED = auto()  # no organism: nuclear copies of an organelle, damaged reads, or stray repeats
    ORGANELLE = auto()  # of a found species whose organelles the database lacks


@dataclass(frozen=True, eq=False)
class Named:
    call: Call
    matches: Matches  # of its anchor
    chances: F64  # for each of those
    in_peak: F64  # likewise: that it is not in the tail of their mismatch counts
    evidence: Evidence
    distance: float  # from the anchor, net of errors
    fragments: float  # distinct ones
    breadth: Breadth
    nearest: list[int]  # the species that fit it about equally well, the best first
    could_be_either: bool  # a member or a relative
    owner: int | None = None  # of an ORGANELLE: the species that it may be of

    @property
    def species(self) -> int:
        return self.matches.species

    @property
    def is_counted(self) -> bool:
        """Under its species."""
        return self.call in (Call.MEMBER, Call.BORDERLINE)

    @property
    def has_share(self) -> bool:
        return self.is_counted or self.call is Call.RELATIVE

    @property
    def is_partial(self) -> bool:
        return self.breadth.ratio < self.matches.library.settings.min_breadth


def name_sources(sources: list[Source], fits: list[Fit]) -> list[Named]:
    named = [_named(source, fits) for source in sources]
    members = [source for source in named if source.call is Call.MEMBER]
    named = [_beside_members(source, members) for source in named]
    for member in members:
        organelle = _organelle_of(member, named)
        if organelle:
            named[named.index(organelle)] = replace(organelle, call=Call.ORGANELLE, owner=member.species)
    return named


def _named(source: Source, fits: list[Fit]) -> Named:
    matches, chances, library = source.matches, source.chances, source.matches.library
    is_own = (chances > parameters.NEGLIGIBLE_CHANCE) & ~matches.is_piled
    fragments = float((matches.weights * chances)[matches.distinct(is_own)].sum())
    distances = Distances(matches, chances, fits)
    distance, limit = distances.distance, matches.member_limit
    # Of short reads only the nearer ones match. The more the fit has added for the others, the less sure its distance.
    least_distance = math.sqrt(distance * min(source.evidence.distance, distance))

    specific = source.specific
    specific_share = matches.total(specific) / max(matches.total(chances * matches.is_evidence), 1)
    breadth = matches.breadth(specific, specific_share)
    coarse_breadth = matches.breadth(specific, specific_share, parameters.COARSE_BINS)
    least_breadth = library.settings.min_breadth
    is_spread = breadth.ratio >= least_breadth
    covers_a_part = breadth.ratio >= least_breadth / 2 and matches.draws(specific) >= parameters.MIN_PARTIAL_DRAWS
    # A fit that calls it a stranger has seen that it does not descend from the reference's population.
    is_stranger = source.is_stranger and distance > matches.clade.core * matches.limit

    # A strain's genes differ so unevenly that the fit of one peak overshoots.
    border_distance = least_distance if matches.clade.has_strains else distance

    if round(fragments) < library.fragments_needed(matches.species):
        call = Call.TOO_FEW
    elif is_spread and distance <= limit and not is_stranger:
        call = Call.MEMBER
    elif (is_spread or covers_a_part) and border_distance <= matches.clade.border * limit:
        call = Call.BORDERLINE
    elif distance > limit / 2 and coarse_breadth.ratio >= least_breadth:
        call = Call.RELATIVE
    else:
        call = Call.UNEVEN
    if call is Call.MEMBER:
        could_be_either = distance > limit / parameters.BORDER
    else:
        could_be_either = least_distance < limit * parameters.BORDER
    return Named(
        call=call,
        matches=matches,
        chances=chances,
        in_peak=distances.in_peak,
        evidence=source.evidence,
        distance=distance,
        fragments=fragments,
        breadth=breadth,
        nearest=_nearest(source, distance),
        could_be_either=could_be_either,
    )


def _beside_members(source: Named, members: list[Named]) -> Named:
    """A second source of a species that has a member is another organism, if it is one at all."""
    larger = [member for member in members if member.evidence.size > source.evidence.size]
    if source.is_counted and source.species not in source.nearest and _share_a_species(source, larger):
        return replace(source, call=Call.SCATTERED)  # a member's repeats, which have strayed to this anchor
    if source.call not in (Call.BORDERLINE, Call.RELATIVE):
        return source
    has_strains = source.matches.clade.has_strains
    if larger and not has_strains and not is_one_organism(source.matches, source.chances):
        return replace(source, call=Call.SCATTERED)
    kin = [member for member in members if _share_a_species(source, [member])]
    # A far strain's conserved genes may pass for a member of their own. A truly near strain is nearer than that.
    is_one_strain = any(member.distance > member.matches.clade.diversity for member in kin)
    if kin and not (has_strains and (is_one_strain or source.distance <= source.matches.member_limit)):
        return replace(source, call=Call.RELATIVE)
    return source


def _share_a_species(source: Named, others: list[Named]) -> bool:
    return any(not set(other.nearest).isdisjoint(source.nearest) for other in others)


def _organelle_of(member: Named, named: list[Named]) -> Named | None:
    """A species without an organelle in the database still has mitochondria. They match those of its kin."""
    library = member.matches.library
    database, taxid = library.database, library.database.species[member.species]
    if library.kind(member.species) != "genome" or database.has_organelle(member.species):
        return None

    def could_be_its_own(source: Named) -> bool:
        kin = database.taxonomy.at_rank(taxid, "family" if source.call is Call.RELATIVE else "genus")
        is_kin = kin in database.taxonomy.lineage(database.species[source.species])
        return is_kin and source.has_share and library.kind(source.species) == "organelle"

    return max(filter(could_be_its_own, named), key=lambda one: (not one.is_counted, one.evidence.size), default=None)


def _nearest(source: Source, distance: float) -> list[int]:
    """The species whose references are not clearly further from the source than the nearest one is."""
    matches, chances, library = source.matches, source.chances, source.matches.library
    database, scale = library.database, library.hits.scale
    own, species, gaps = matches.beside_others(matches.is_evidence & (chances > parameters.NEGLIGIBLE_CHANCE))
    species, of_species = np.unique(species, return_inverse=True)
    weights = (matches.weights * chances)[own]
    shared = sum_by(of_species, weights)
    kept = (shared >= parameters.MIN_TWIN_OVERLAP * shared.max()) & (species != source.told_from)

    def mean(values: np.ndarray) -> F64:
        return (sum_by(of_species, weights * values) / shared)[kept]

    further = mean(gaps)  # than the anchor, in mismatches a fragment
    draws = max(min(matches.draws(chances >= 0.5), len(np.unique(own))), 1)
    noise = np.sqrt(np.maximum(mean(gaps**2) - further**2, mean(abs(gaps))) / draws)
    least = max(distance * scale + further.min(), matches.clade.diversity * scale / 4)
    is_near = further - further.min() - 2 * noise <= (parameters.TWIN_RATIO - 1) * least
    nearest = species[kept][is_near][np.argsort(further[is_near], kind="stable")].tolist()
    if matches.clade.grouping:
        apart = matches.clade.grouping * library.max_divergence(matches.species)
        nearest += [other for at in nearest for other in database.strain_group(at, apart)]
    # A record that was set aside as mislabelled may be right, so its species stays in question.
    doubted = (other for at in nearest for other in database.lookalikes.get(database.species[at], []))
    return list(dict.fromkeys([*nearest, *map(database.species.index, doubted)]))
