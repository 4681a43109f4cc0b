"""The model's steps, each on its own: sources, their evidence, the fit of a pair, and the limits."""

import metashard
import numpy as np
import pytest
from findings import ON_THE_ZOO
from metashard.model import align, parameters
from metashard.model.anchors import Anchors
from metashard.model.evidence import weigh_evidence
from metashard.model.limits import Limits
from metashard.model.matches import Matches
from metashard.model.naming import name_sources
from metashard.model.pair_tables import beside_sisters
from metashard.model.sources import Sources
from simulate.species import TAXIDS, mixture, zoo

pytestmark = ON_THE_ZOO


@pytest.fixture
def library_of(tmp_path_factory, monkeypatch):
    def make(seed=0, max_divergence=None, **pairs):
        def keep(library):
            raise StopIteration(library)

        database = metashard.Database(zoo(tmp_path_factory.getbasetemp()), max_divergence=max_divergence)
        monkeypatch.setattr(align, "Sources", keep)
        with pytest.raises(StopIteration) as stop:
            database.classify(metashard.Reads.from_sequences(*mixture(seed, **pairs)))
        return stop.value.value

    return make


def number(library, name):
    return library.database.species.index(TAXIDS[name])


def sizes(library):
    names = {number(library, name): name for name in ("horse", "donkey", "cattle", "buffalo", "duck")}
    return {(names[one.matches.species], one.is_stranger): one.evidence.size for one in Sources(library).found}


def test_sources_have_their_anchors_and_sizes(library_of):
    found = sizes(library_of(horse=4000, donkey=1000, duck=300))
    assert found == pytest.approx({("horse", False): 4000, ("donkey", False): 1000, ("duck", False): 300}, rel=0.15)


def test_no_fragment_is_given_out_twice(library_of):
    library = library_of(cattle=2000, buffalo=500, deer=2000)
    given, sources = np.zeros(len(library.subsample.weights)), Sources(library).found
    for source in sources:
        given[source.matches.fragments] += source.chances
    assert given.max() <= 1 + 1e-6 and given.mean() > 0.9 and sum(source.is_stranger for source in sources) == 1


def test_a_lower_max_divergence_moves_no_fragment(library_of):
    assert sizes(library_of(horse=3000, donkey=200, max_divergence=0.004)) == sizes(library_of(horse=3000, donkey=200))


@pytest.mark.parametrize("donkeys", [0, 500, 2000])
def test_the_fit_of_a_pair_gives_the_candidate_its_part(library_of, donkeys):
    library = library_of(horse=6000, donkey=donkeys)
    horse, donkey = (Matches(library, number(library, name)) for name in ("horse", "donkey"))
    anchors = Anchors(library)
    anchors.add(horse, np.ones(len(horse.numbers)), anchors.claims(horse), 0)
    own, of_stranger = beside_sisters(anchors, donkey, [horse], np.ones(len(donkey.numbers)), fits := [])
    assert donkey.total(own) == pytest.approx(donkeys, rel=0.25, abs=5) and donkey.total(of_stranger) < 60
    assert fits and all(fit.has_converged for fit in fits)


def evidence_for(library, chosen, chance=1.0):
    duck = Matches(library, number(library, "duck"))
    anchors, chances = Anchors(library), np.where(chosen(duck), chance, 0)
    return weigh_evidence(duck, chances, anchors.claims(duck), anchors.sizes, parameters.SISTER_EXCHANGE)


def test_sure_fragments_are_evidence_and_doubtful_ones_less(library_of):
    library = library_of(duck=60)
    sure, doubtful, unlikely = (evidence_for(library, lambda duck: duck.is_callable, p) for p in (1, 0.5, 0.4))
    assert sure.is_significant and sure.observed == pytest.approx(60, abs=2) and sure.background < 0.01
    assert 0 < doubtful.sigmas < parameters.PRESENCE_SIGMAS and unlikely.sigmas == 0


def test_a_second_genome_lies_among_the_first_and_an_odd_stretch_does_not(library_of):
    library = library_of(duck=6000)
    among = evidence_for(library, lambda duck: duck.fragments % 4 == 0)
    apart = evidence_for(library, lambda duck: duck.positions // 20_000 % 4 == 0)
    assert among.is_significant and among.of_second_genome.low > 0.7
    assert not apart.is_significant and apart.of_second_genome.high < 0.1


def limits_of(library):
    sources = Sources(library)
    return Limits(library, name_sources(sources.found, sources.fits))


@pytest.mark.parametrize(("name", "major", "pairs"), [("duck", "pig", 4), ("donkey", "horse", 25)])
def test_a_bound_holds_a_trace_that_is_too_small_to_find(library_of, name, major, pairs):
    libraries = [library_of(seed, **{major: 1500, name: pairs}) for seed in range(6)]
    limits = [limits_of(library).of(number(library, name)) for library in libraries]
    assert all(pairs < limit.bound < 10 * pairs and pairs < limit.detection for limit in limits)
    assert all((limit.sister is None) == (name == "duck") for limit in limits)


def test_duplicates_raise_the_limits(library_of):
    library = library_of(horse=500)
    plain = limits_of(library).of(number(library, "duck"))
    library.copies *= 3
    tripled = limits_of(library).of(number(library, "duck"))
    assert (tripled.bound, tripled.detection) == pytest.approx((3 * plain.bound, 3 * plain.detection))
