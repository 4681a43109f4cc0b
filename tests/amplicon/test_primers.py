import pytest
from metashard.amplicon.primers import PRESETS, load_primers, primer_file
from metashard.errors import MetashardError
from simulate.amplicons import FORWARD, REVERSE


@pytest.mark.parametrize(("typed", "name"), [("MiFish_U", "mifish-u"), ("16S V3V4", "16s-v3-v4")])
def test_a_preset_however_it_is_typed(typed, name):
    assert load_primers(typed) is PRESETS[name] and primer_file(typed) is None


def test_versions_of_a_primer_share_a_site():
    assert PRESETS["meat-16s"].sites == [0, 1, 0, 1, 1]


def test_a_file_as_an_order_form_has_it(tmp_path):
    text = "\ufeff>f\r\n5'-NNNN ggw acw ggw tga acw gtw tay ccy cc-3'\r\n\r\n>r\r\nTAIACYTCIGGRTGI\r\nCCRAARAAYCA"
    (path := tmp_path / "primers.txt").write_text(text, newline="")
    primers = load_primers(str(path))
    assert primers.sequences == PRESETS["leray-coi"].sequences and primers.is_coi and primers.insert_bases == 313


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no pair"),
        (f">f\n{FORWARD}\n", "holds no pair"),
        (f">f\n{FORWARD}\n>again\n{FORWARD}\n", "holds no pair"),
        (f"forward\t{FORWARD}\n", "line 1: not FASTA"),
        (f">f\n{FORWARD}\n>r\n{REVERSE}*\n", "line 4: '\\*' is no base"),
        (f">f\n>r\n{REVERSE}\n", "primer 'f' has 0 bases"),
        (f">f\n{FORWARD * 4}\n>r\n{REVERSE}\n", "primer 'f' has 84 bases"),
        (">genome\n" + "ACGT\n" * 1000, "is this the right file"),
    ],
    ids=range(8),
)
def test_a_malformed_file_gets_one_line(tmp_path, text, message):
    (path := tmp_path / "primers.fa").write_text(text)
    with pytest.raises(MetashardError, match=f"^{path}.*{message}.*$"):
        load_primers(str(path))


def test_a_misspelt_preset():
    with pytest.raises(MetashardError, match="did you mean meat-16s"):
        load_primers("meat16")
