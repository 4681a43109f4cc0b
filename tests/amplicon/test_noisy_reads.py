"""Nanopore reads: clusters, their consensus, and errors that come again and again."""

import pytest
from metashard.index.database import OpenDatabase
from simulate.amplicons import (
    amplicons,
    called,
    markers,
    profile,
    random_dna,
    reverse,
    row_of,
    substituted,
    with_errors,
)


def diverged(rng, dna, count):
    return substituted(dna, *rng.sample(range(len(dna)), count))


def either_strand(rng, reads):
    return [rng.choice((read, reverse(read))) for read in reads]


@pytest.mark.parametrize(("rate", "indels"), [(0.02, 0.5), (0.12, 0.6), (0.1, 0)])
def test_species_of_a_family_are_separated(rng, tmp_path, rate, indels):
    ancestor = random_dna(rng, 900)
    genes = {f"G{at} s": diverged(rng, ancestor, count) for at, count in enumerate((12, 12, 40, 90))}
    sisters = {name + "ister": diverged(rng, gene, 5) for name, gene in genes.items()}
    database = markers(tmp_path, {name: [gene] for name, gene in (genes | sisters).items()}, "Bacteria")
    counts = dict(zip(genes, (150, 120, 60, 25)))
    reads = amplicons(rng, {genes[name]: count for name, count in counts.items()}, rate=rate, indels=indels)
    result = profile(database, either_strand(rng, reads), platform="nanopore")
    assert called(result) == dict.fromkeys(genes, "present")
    assert {row.name: row.reads for row in result.findings} == pytest.approx(counts, rel=0.15)


def test_errors_that_keep_to_one_strand_make_no_sister(rng, tmp_path):
    own = random_dna(rng, 400)
    database = markers(tmp_path, {"Bos one": [own], "Bos two": [sister := substituted(own, 50, 150, 250)]})
    forward = amplicons(rng, {own: 300}, rate=0.05, indels=0.5)
    miscalled = ("".join(rng.choices(both, (1, 2))[0] for both in zip(own, sister)) for _ in range(300))
    backward = [reverse(read) for dna in miscalled for read in amplicons(rng, {dna: 1}, rate=0.05, indels=0.5)]
    result = profile(database, forward + backward, platform="nanopore")
    assert list(called(result).items()) in ([("Bos one", "present")], [("Bos one or Bos two", "ambiguous")])

    reads = either_strand(rng, amplicons(rng, {own: 500, sister: 100}, rate=0.05, indels=0.5))
    assert row_of(profile(database, reads, platform="nanopore"), "Bos two").reads == pytest.approx(100, abs=15)


@pytest.mark.parametrize("rate", [0.15, 0.2, 0.3])
def test_a_bad_flow_cell_gives_no_false_species(rng, tmp_path, rate):
    own = random_dna(rng, 300)
    others = {f"Bos s{at}": [diverged(rng, own, 1 + at % 6)] for at in range(24)}
    database = markers(tmp_path, {"Bos one": [own]} | others)
    result = profile(
        database, either_strand(rng, amplicons(rng, {own: 800}, rate=rate, indels=0.6)), platform="nanopore"
    )
    own_taxid = OpenDatabase(database).taxonomy.find("Bos one")
    assert all(row.status != "relative" and own_taxid in row.members for row in result.findings)


def test_a_file_that_holds_every_read_several_times(rng, tmp_path):
    own = random_dna(rng, 500)
    reads = either_strand(rng, amplicons(rng, {own: 200}, rate=0.06, indels=0.5))
    result = profile(markers(tmp_path, {"Bos one": [own]}), 5 * reads, platform="nanopore")
    assert called(result) == {"Bos one": "present"} and result.assigned > 950


def test_a_rare_stranger_is_not_counted_for_its_neighbour(rng, tmp_path):
    own = random_dna(rng, 600)
    strangers = {diverged(rng, own, 60): 1 for _ in range(20)}
    reads = amplicons(rng, {own: 200} | strangers, rate=0.01, indels=0.5)
    reads += [with_errors(rng, read, 0.05, 0.7) for read in amplicons(rng, {own: 20})]
    result = profile(markers(tmp_path, {"Bos one": [own]}), reads, platform="nanopore")
    assert (result.assigned, result.read_fates["unclustered"]) == (220, 20)
