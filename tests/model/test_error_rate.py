"""Errors that the qualities do not state, and the hints for a sample of which nothing is assigned."""

import metashard
import numpy as np
import pytest
from findings import ON_THE_ZOO, Found, classifier
from simulate.species import amplicons_of, individual, long_reads_of, mutated, text_of, zoo

pytestmark = ON_THE_ZOO


@pytest.fixture
def classify(tmp_path_factory):
    return classifier(tmp_path_factory)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def windows(rng, name, count, length):
    return individual(name)[rng.integers(2_000_000, size=count)[:, None] + np.arange(length)]


@pytest.mark.parametrize("errors", [0.02, 0.09])
def test_long_reads_with_placeholder_qualities(tmp_path, tmp_path_factory, rng, errors):
    reads = long_reads_of(rng, individual("duck"), 150, 3000, errors)
    (tmp_path / "x.fq").write_text("".join(f"@r{at}\n{read}\n+\n{'?' * len(read)}\n" for at, read in enumerate(reads)))
    database = metashard.Database(zoo(tmp_path_factory.getbasetemp()))
    found = Found(database.classify(metashard.Reads.from_files(tmp_path / "x.fq", platform="nanopore")))
    assert found.called == {"duck": "present"} and found.summary.error_rate == pytest.approx(errors, rel=0.25)
    assert "placeholders" in found.summary.message


def test_accurate_long_reads_without_qualities_do_not_excuse_a_relative(classify, rng):
    reads = long_reads_of(rng, individual("deer"), 100, 3000, 0.003)
    assert set(classify([reads], platform="pacbio").called.values()) == {"relative"}


def test_short_reads_without_qualities(classify, rng):
    found = classify([list(map(text_of, mutated(rng, windows(rng, "duck", 3000, 150), 0.008)))])
    assert found.called == {"duck": "present"} and 0.006 < found.summary.error_rate < 0.012
    assert "The alignments show" in found.summary.message


def test_deaminated_dna(classify, rng):
    codes, chance = windows(rng, "horse", 8000, 70), 0.4 * 0.7 ** np.arange(70) + 0.02
    codes[(codes == 1) & (rng.random(codes.shape) < chance)] = 3
    codes[(codes == 2) & (rng.random(codes.shape) < chance[::-1])] = 0
    found = classify([list(map(text_of, codes))])
    assert found.called == {"horse": "present"} and found["horse"].identity > 0.994
    assert "deaminated" in found.summary.message and found.summary.error_rate > 0.015


def test_the_likely_cause_when_nothing_is_assigned(classify, rng):
    assert "too short" in classify([list(map(text_of, windows(rng, "duck", 200, 25)))]).summary.message
    found = classify([amplicons_of(rng, individual("hare"), 500)])
    assert found.called == {} and "set library to amplicon" in found.summary.message
    noisy = long_reads_of(rng, individual("duck"), 100, 700, 0.12)
    assert "set the sample's platform" in classify([noisy]).summary.message
