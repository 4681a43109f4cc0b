"""Classifies simulated reads with the library, and names the rows as `simulate.species` does."""

from types import SimpleNamespace

import metashard
import numpy as np
import pytest
from simulate.databases import build_database
from simulate.species import LINEAGES, TAXIDS, text_of, zoo

SIZE = 300_000
NAMES = {taxid: name for name, taxid in TAXIDS.items()}
_SHORT_NAMES = {lineage.rpartition(";")[2]: name for name, lineage in LINEAGES.items()}
# One process builds the database for all of these tests.
ON_THE_ZOO = pytest.mark.xdist_group("zoo")


class Found(dict):
    def __init__(self, result):
        super().__init__(
            {_SHORT_NAMES.get(row["name"], row["name"]): SimpleNamespace(**row) for row in result.abundance.to_pylist()}
        )
        self.summary, self.reads = SimpleNamespace(**result.summary.to_pylist()[0]), result.reads
        assert len(self) == len(result.abundance), "a taxon has two rows"
        assert self.summary.assigned == sum(
            row.reads for row in self.values() if row.status in ("present", "ambiguous")
        )
        for row in self.values():
            assert row.reason
            if row.genome_share_low is not None:
                assert 0 <= row.genome_share_low <= row.genome_share <= row.genome_share_high <= 1
            if row.dna_share is not None:
                assert 0 <= row.dna_share_low <= row.dna_share <= row.dna_share_high <= 1
        if self.summary.unknown_share is not None:
            known = sum(row.dna_share or 0 for row in self.values() if row.status != "relative")
            assert known + self.summary.unknown_share == pytest.approx(1)
            assert self.summary.unknown_share > sum(row.dna_share or 0 for row in self.values()) - known - 1e-9

    @property
    def called(self):
        return {name: row.status for name, row in self.items() if row.status in ("present", "ambiguous", "relative")}


def classifier(tmp_path_factory):
    def classify(sides, platform="illumina", library="shotgun", without=(), **settings):
        reads = metashard.Reads.from_sequences(*sides, platform=platform, library=library)
        return Found(metashard.Database(zoo(tmp_path_factory.getbasetemp(), *without), **settings).classify(reads))

    return classify


def covers(row, share):
    return row.genome_share_low <= share <= row.genome_share_high


def holds(row, share):
    return row.dna_share_low <= share <= row.dna_share_high


def dna(rng, size=SIZE, gc=0.5):
    return rng.choice(4, size, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2).astype(np.uint8)


def built(folder, *rows, **settings):
    """A row is a lineage and its contigs, as codes or as text."""
    texts = [
        (lineage, [one if isinstance(one, str) else text_of(one) for one in contigs]) for lineage, *contigs in rows
    ]
    return build_database(folder, texts, **settings)


def found_in(folder, sides, platform="illumina", **settings):
    reads = metashard.Reads.from_sequences(*sides, platform=platform)
    return Found(metashard.Database(folder, **settings).classify(reads))
