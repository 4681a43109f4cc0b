"""The leak test on given histograms."""

import numpy as np
from metashard.model.evidence import GroupEvidence
from metashard.model.kernels.bundles import CLASSES
from metashard.model.leaks import Source, has_own_reads
from metashard.model.molecules import UnitsPerRead

SOURCE = Source(divergence=0.003, private=0.4, overlap=1)


def evidence_of(own, seen):
    fields = dict.fromkeys(GroupEvidence.__annotations__, np.zeros(CLASSES, np.int64))
    return GroupEvidence(**fields | {"lone": own, "seen": seen, "units_per_read": UnitsPerRead(1, 1)})


def test_a_distant_source_in_the_highest_classes_does_not_make_a_leak_look_like_presence():
    """The sister's reads leak at 1 %. A far commoner species matches badly and does not leak."""
    seen = np.zeros(CLASSES, np.int64)
    seen[:10] = 8000
    own = seen // 100
    seen[30:40] = 500
    assert not has_own_reads(evidence_of(own, seen), SOURCE, 4, None, None)
    own[0] += 400
    assert has_own_reads(evidence_of(own, seen), SOURCE, 4, None, None)
