from pathlib import Path

import pytest
from metashard.cli import main
from metashard.io.sheets import read_samples


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draft(*names):
    for name in names:
        Path("run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("run", name).touch()
    main(["samples", "run"])
    return {
        sample.name: [tuple(file.name for file in (lane.first, lane.second) if file) for lane in sample.lanes]
        for sample in read_samples(Path("samples.tsv"))
    }


def test_an_illumina_run():
    lanes = [tuple(f"Beef_01_S1_L00{lane}_R{read}_001.fastq.gz" for read in (1, 2)) for lane in (1, 2)]
    ignored = ["Beef_01_S1_L001_I1_001.fastq.gz", "Undetermined_S0_L001_R1_001.fastq.gz", "._x_R1.fq", "notes.txt"]
    found = draft(*lanes[1], *lanes[0], *ignored, "project/007_S2_R1_001.fastq.gz")
    assert found == {"007": [("007_S2_R1_001.fastq.gz",)], "Beef_01": lanes}
    assert Path("samples.tsv").read_text().splitlines()[1] == "007\trun/project/007_S2_R1_001.fastq.gz\t\t"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("a.b", "a.b_R{}.fq"),
        ("a", "a.R{}.FASTQ.zst"),
        ("ERR1", "ERR1_{}.fastq.gz"),
        ("a_R1", "a_R1_R{}.fq"),
        ("a_R2_x", "a_R2_x_S3_L001_R{}_001.fq"),
        ("a", "a_R{}_001.trimmed.fq"),
        ("it's pâté", "it's pâté_R{}.fq"),
        ("_-80C", "-80C_R{}.fq"),
    ],
)
def test_other_names_of_mates(name, pattern):
    mates = pattern.format(1), pattern.format(2)
    assert draft(*mates) == {name: [mates]}


def test_numbered_samples_are_not_mates():
    assert list(draft("a_1.fq", "a_2.fq", "a_3.fq", "b_1.fq")) == ["a_1", "a_2", "a_3", "b_1"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["one/a_R1.fq", "two/a_R1.fq"], "2 sets of files are named 'a'"),
        (["a_R1.fq", "a_R1.trimmed.fq"], "2 sets of files are named 'a'"),
        (["a_L001_R1.fq", "a_L001_R2.fq", "a_L002_R1.fq"], "a_L002_R1.fq: has no R2 file"),
    ],
)
def test_doubtful_lanes_are_pointed_out(capsys, names, message):
    assert len(draft(*names)["a"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "not a folder"),
        (["notes.txt"], "no sample's .fastq"),
        (["a_R2.fq"], "R1 file is missing"),
        (["a_R1.fq", "a_R2.fq", "a_R3.fq"], "the mates are unclear"),
        (["a_R1.fq", "a_R1.fq.gz"], "a copy of a_R1.fq"),
        (["a\tb.fq"], "rename it"),
    ],
)
def test_folders_that_give_no_sheet(capsys, names, message):
    with pytest.raises(SystemExit):
        draft(*names)
    assert message in capsys.readouterr().err
    assert not Path("samples.tsv").exists()


def test_a_sheet_is_never_overwritten():
    Path("samples.tsv").write_text("edited")
    with pytest.raises(SystemExit):
        draft("a.fq")
    assert Path("samples.tsv").read_text() == "edited"
