from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metashard.exports import bedgraph
from metashard.model.tracks import Track
from simulate.reports import DUCK, HORSE, PIG, contigs_of_lengths, finding, made


def write(folder, findings, tracks, contigs):
    bedgraph.write_bedgraphs(folder, made('a "b"', findings).profile, tracks, lambda _: contigs)
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_lines_are_in_the_contigs_own_coordinates(tmp_path):
    contigs = replace(
        contigs_of_lengths([200, 10, 70]), names=["chr1", 'é"2', "X"], offsets=np.array([0, 0, 5 * 10**9])
    )
    track = Track(3, 128, np.array([1.5, 0, 1 / 3, 12345], np.float32))
    assert write(tmp_path, [finding(PIG, genome=3)], [track], contigs) == {
        "9823.bedgraph": "track type=bedGraph name=\"a 'b': Sus scrofa (present)\"\n"
        "chr1\t0\t128\t1.5\n"
        'é"2\t0\t10\t0.3333\n'
        "X\t5000000000\t5000000064\t0.3333\n"
        "X\t5000000064\t5000000070\t1.234e+04\n"
    }


@settings(deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 1500), min_size=1, max_size=12), st.sampled_from([64, 256, 4096]), st.integers(0, 99))
def test_each_base_gets_the_depth_of_its_bin(tmp_path_factory, lengths, width, seed):
    contigs = contigs_of_lengths(lengths)
    depth = np.random.default_rng(seed).integers(0, 3, (contigs.starts[-1] + lengths[-1]) // width + 2) / 4
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bedgraph, "LINES_AT_ONCE", 5)
        track = Track(0, width, depth.astype(np.float32))
        (text,) = write(tmp_path_factory.mktemp("depth"), [finding(PIG, genome=0)], [track], contigs).values()
    found = {name: np.zeros(length) for name, length in zip(contigs.names, lengths)}
    for line in text.splitlines()[1:]:
        name, start, end, value = line.split("\t")
        assert 0 <= int(start) < int(end) <= len(found[name])
        found[name][int(start) : int(end)] += float(value)
    for name, start, length in zip(contigs.names, contigs.starts, lengths):
        assert found[name].tolist() == depth[(start + np.arange(length)) // width].tolist()


def test_each_finding_with_a_track_has_a_file(tmp_path):
    contigs, tracks = contigs_of_lengths([64]), [Track(0, 64, np.ones(1, np.float32))]
    findings = [finding(HORSE, genome=0), finding(HORSE, "relative", genome=0), finding(DUCK, "not_detected")]
    assert sorted(write(tmp_path / "depth", findings, tracks, contigs)) == ["9796-2.bedgraph", "9796.bedgraph"]
    assert write(tmp_path / "other", [finding(PIG)], [], contigs) == {}
