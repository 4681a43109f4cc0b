"""`metashard fetch`, always with a mirror on this machine."""

import gzip
import ssl
import tracemalloc
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from urllib.error import URLError

import pytest
from metashard.cli import main
from metashard.fetch import server
from metashard.fetch.assemblies import for_taxa
from metashard.fetch.folder import Fetch
from metashard.fetch.lists import read_list
from metashard.fetch.server import LONG_WAITS
from metashard.sheets.references import read_references
from pipeline import run_jobs
from simulate.mirror import write_assemblies, write_release

CATTLE, PIG, HORSE, DONKEY, SHEEP = 9913, 9823, 9796, 9793, 9940
REFERENCE = {"refseq_category": "reference genome"}
COW_FILE = "GCF_000000002.1_asm#1_genomic.fna.gz"
MITOGENOMES = [
    [("NC_006853.1 Bos taurus mitochondrion, complete genome", "ACGT"), ("NC_000001.1 Sus other mitochondrion", "A")],
    [("NC_000845.1 Sus scrofa mitochondrion", "CCGG"), ("NC_001640.1 Equus caballus mitochondrion", "TTAA")],
]


@pytest.fixture
def mirror(site):
    root = site.root
    refseq = [
        ("GCF_000000001.1", CATTLE, {"assembly_level": "Complete Genome"}),
        ("GCF_000000002.1", CATTLE, REFERENCE),
        ("GCF_000000003.1", PIG, REFERENCE | {"ftp_path": "na"}),
        ("GCF_000000004.2", HORSE, REFERENCE | {"taxid": 99_999_999}),
        ("GCF_000000005.1", SHEEP, REFERENCE | {"ftp_path": "na"}),
    ]
    genbank = [
        ("GCA_000000006.1", PIG, {}),
        ("GCA_000000007.1", PIG, {"assembly_level": "Scaffold"}),
        ("GCA_000000008.1", PIG, {"assembly_level": "Chromosome", "excluded_from_refseq": "contaminated"}),
        ("GCA_000000009.1", PIG, {"assembly_level": "Chromosome", "genome_rep": "Partial"}),
        ("GCA_000000010.1", DONKEY, {}),
    ]
    write_assemblies(root, "refseq/assembly_summary_refseq.txt", refseq)
    write_assemblies(root, "refseq/assembly_summary_refseq_historical.txt", [("GCF_000000004.1", HORSE, {})])
    for summary in ("vertebrate_mammalian/assembly_summary.txt", "assembly_summary_genbank.txt"):
        write_assemblies(root, f"genbank/{summary}", genbank)
    write_release(root, 230, MITOGENOMES)
    return site


def fetch(address, wanted, *flags, output="out"):
    if isinstance(wanted, list):
        Path("list.txt").write_text("".join(f"{line}\n" for line in wanted))
    main(["fetch", "list.txt" if isinstance(wanted, list) else wanted, "--output", output, "--mirror", address, *flags])
    return {one.label: int(one.taxon) for one in read_references(Path(output, "references.tsv"))}


def refusal(capsys, *words, **options):
    with pytest.raises(SystemExit):
        fetch(*words, **options)
    return capsys.readouterr().err


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (["Bos taurus"], {"GCF_000000002.1": CATTLE}),
        (
            ["\ufeffSpecies;note\r", "", "# meat", ' "bos  taurus";a\r', "Bos_taurus # again"],
            {"GCF_000000002.1": CATTLE},
        ),
        (
            ["Our meats", "note,taxid,name", "beef,,Bos taurus", "pork,9823,"],
            {"GCF_000000002.1": CATTLE, "GCA_000000007.1": PIG},
        ),
        ([PIG], {"GCA_000000007.1": PIG}),
        (["Equus"], {"GCF_000000004.2": HORSE, "GCA_000000010.1": DONKEY}),
        (["GCF_000000001.1", "gca_000000006"], {"GCF_000000001.1": CATTLE, "GCA_000000006.1": PIG}),
        (["GCF_000000004.1"], {"GCF_000000004.1": HORSE}),
    ],
)
def test_which_assemblies_are_taken(mirror, wanted, expected):
    assert fetch(mirror.address, wanted) == expected


def test_what_is_not_found_is_listed_and_the_rest_gives_a_database(mirror, capsys):
    wanted = ["Bos taurus", "Ovis aries", "Bos torus", "GCF_000000099.1"]
    assert fetch(str(mirror.root), wanted) == {"GCF_000000002.1": CATTLE}
    said = capsys.readouterr().err
    assert "To download: about 0.9 MB. Files: 1." in said
    assert all(f"not found: {typed};" in said for typed in wanted[1:])
    run_jobs(references="out/references.tsv", taxonomy="out/taxdump.tar.gz", database="database")
    main(["info", "database"])
    assert "\tNCBI RefSeq GCF_000000002.1, MD5 " in capsys.readouterr().out
    assert "nothing on the list was found" in refusal(capsys, mirror.address, ["Ovis aries"], output="none")


def test_the_food_list(mirror):
    assert set(fetch(mirror.address, "food", output="food").values()) == {CATTLE, PIG, HORSE, DONKEY}


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        ([503, 429, 500], [0, 0, 0, 0]),
        (["cut"] * 6, list(range(0, 7000, 1000))),
        (["stall"], [0, 1000]),
        (["cut", "no ranges"], [0, 1000]),
        (["cut", 416], [0, 1000, 0]),
        (["wrong"], [0, 0]),
    ],
)
def test_a_bad_connection(mirror, faults, starts):
    mirror.faults.update({COW_FILE: faults, "refseq.txt": [502], "taxdump.tar.gz": ["cut"]})
    fetch(mirror.address, [CATTLE])
    assert Path("out/sequences/GCF_000000002.1.fna.gz").read_bytes() == next(mirror.root.rglob(COW_FILE)).read_bytes()
    asked = [part for path, part in mirror.requests if path.endswith(COW_FILE)]
    assert asked == [f"bytes={start}-" if start else None for start in starts]


@pytest.mark.parametrize(
    ("faults", "start"), [(["cut", *[503] * 10], "bytes=1000-"), (["wrong"] * 3, None), ([404], None)]
)
def test_the_same_command_resumes(mirror, capsys, faults, start):
    mirror.faults[COW_FILE] = faults
    assert "GCF_000000002.1" in refusal(capsys, mirror.address, [CATTLE, HORSE]).splitlines()[-1]
    assert not Path("out/references.tsv").exists()
    mirror.requests.clear()
    assert len(fetch(mirror.address, [CATTLE, HORSE])) == 2
    assert [part for path, part in mirror.requests if path.endswith(".gz")] == [start]


def test_requests_keep_their_distance(mirror, monkeypatch):
    clock = [0.0]
    fake = SimpleNamespace(monotonic=lambda: clock[-1], sleep=lambda seconds: clock.append(clock[-1] + seconds))
    monkeypatch.setattr(server, "time", fake)
    monkeypatch.setattr(server, "REQUEST_GAP", 0.5)
    fetch(mirror.address, [CATTLE])
    assert [later - earlier for earlier, later in pairwise(clock[1:])] == [0.5] * (len(mirror.requests) - 1)


def test_organelles(mirror, capsys):
    found = fetch(mirror.address, ["Bos taurus", "Sus", "NC_001640", "Ovis aries"], "--organelles")
    assert found == {"NC_006853.1": CATTLE, "NC_000845.1": PIG, "NC_001640.1": HORSE}
    assert gzip.decompress(Path("out/sequences/NC_000845.1.fna.gz").read_bytes()) == b">NC_000845.1\nCCGG\n"
    assert "not found: Ovis aries;" in capsys.readouterr().err


def test_a_lock_file_gives_the_same_folder_after_the_server_moved_on(mirror, capsys):
    fetch(mirror.address, [CATTLE, PIG, "NC_001640.1"])
    write_assemblies(mirror.root, "refseq/assembly_summary_refseq.txt", [("GCF_000000002.2", CATTLE, REFERENCE)])
    write_release(mirror.root, 231, MITOGENOMES[::-1])
    fetch(mirror.address, "out/references.lock", output="again")
    assert files_of("again") == files_of("out")

    write_release(mirror.root, 232, [[("NC_001640.1 Equus caballus", "TTAC")]])
    assert "changed or dropped NC_001640.1" in refusal(capsys, mirror.address, "out/references.lock", output="third")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("genomes/all", "genomes/../..", "path is"),
        ("\nGCF", "\n../GCF", "accession is"),
        ("\t2\n", "\t3\n", "a newer metashard"),
        ("\t\tNCBI Taxonomy", "# ", "cut off"),
    ],
)
def test_a_changed_lock_file(mirror, capsys, old, new, message):
    fetch(mirror.address, [CATTLE])
    Path("lock").write_text(Path("out/references.lock").read_text().replace(old, new))
    assert message in refusal(capsys, mirror.address, "lock", output="again")


@pytest.mark.parametrize("name", ["references.tsv", "references.lock", "sequences/GCF_000000004.2.fna.gz"])
def test_the_users_files_stay(mirror, capsys, name):
    fetch(mirror.address, [CATTLE])
    Path("out", name).write_text("mine")
    assert name in refusal(capsys, mirror.address, [CATTLE, HORSE])
    assert Path("out", name).read_text() == "mine"


@pytest.mark.parametrize("flags", [[], ["--organelles"]])
def test_an_edited_genome_stays(mirror, capsys, flags):
    [accession] = fetch(mirror.address, [CATTLE], *flags)
    file, edited = Path(f"out/sequences/{accession}.fna.gz"), gzip.compress(f">{accession}\nACGN\n".encode())
    file.write_bytes(edited)
    assert f"{file}: is not the server's file" in refusal(capsys, mirror.address, [CATTLE, HORSE], *flags)
    assert file.read_bytes() == edited
    file.unlink()
    assert len(fetch(mirror.address, [CATTLE, HORSE], *flags)) == 2


def test_a_second_list_adds_to_the_first(mirror, capsys):
    fetch(mirror.address, [CATTLE, PIG])
    assert fetch(mirror.address, [HORSE]) == fetch(mirror.address, [HORSE, PIG, CATTLE], output="fresh")
    assert "Kept from an earlier fetch: 2." in capsys.readouterr().err
    assert files_of("out") == files_of("fresh")


@pytest.mark.parametrize(
    ("text", "expected", "warning"),
    [
        ("taxid,species\n9913,Bos taurus\n#N/A,Equus caballus", ["9913", "Equus caballus"], ""),
        ("species;taxid\nSus scrofa;#NV\nBos taurus;?\nOvis aries;0", ["Sus scrofa", "Bos taurus", "Ovis aries"], ""),
        ("accession,name\n-,Bos taurus\nNC_001640,horse", ["Bos taurus", "NC_001640"], ""),
        ("#REF!,Equus caballus\n#N/A\n9913 # beef", ["Equus caballus", "9913"], "'#N/A' (line 2)"),
        ("taxid,note\n9913,beef\n#N/A,horse", ["9913"], "'#N/A' (line 3)"),
        ("taxid,note\n9913,beef\n,horse", ["9913"], "line 3: skipped"),
        ("Bos taurus, Sus scrofa;NC_001640", ["Bos taurus", "Sus scrofa", "NC_001640"], ""),
        ("species\nBos taurus, Sus scrofa", ["Bos taurus", "Sus scrofa"], ""),
        ("9913, 9823", ["9913", "9823"], ""),
        ("Bos, Sus\nOvis aries,2", ["Bos", "Ovis aries"], "'Sus' (line 1), '2' (line 2)"),
    ],
)
def test_a_list_loses_nothing_in_silence(tmp_path, capsys, text, expected, warning):
    (tmp_path / "list").write_text(text)
    assert read_list(tmp_path / "list") == expected
    said = capsys.readouterr().err
    assert warning in said if warning else not said


@pytest.mark.parametrize("lost", [1, 30, 160])
def test_a_summary_that_is_cut_short_is_refused_until_it_is_mended(mirror, capsys, lost):
    summary = mirror.root / "genomes/refseq/assembly_summary_refseq.txt"
    whole = summary.read_bytes()
    summary.write_bytes(whole[:-lost])
    assert "assembly_summary_refseq.txt: cut off" in refusal(capsys, mirror.address, [CATTLE])
    summary.write_bytes(whole)
    assert fetch(mirror.address, [CATTLE]) == {"GCF_000000002.1": CATTLE}


def test_a_catalog_that_is_cut_short_is_refused(mirror, capsys):
    catalog = next(mirror.root.rglob("*.files.installed"))
    catalog.write_bytes(catalog.read_bytes()[:-20])
    assert "cut off" in refusal(capsys, mirror.address, [CATTLE, PIG], "--organelles")


def test_a_genus_brings_no_hybrid_nor_an_extinct_or_unnamed_form(mirror, capsys):
    taxids = CATTLE, 30522, 9909, 900001
    rows = [(f"GCF_00000002{at}.1", taxid, REFERENCE) for at, taxid in enumerate(taxids)]
    write_assemblies(mirror.root, "refseq/assembly_summary_refseq.txt", rows)
    assert list(fetch(mirror.address, ["Bos"]).values()) == [CATTLE]
    assert "Left out as a hybrid: Bos indicus x Bos taurus." in capsys.readouterr().err
    assert set(fetch(mirror.address, ["Bos", "Bos indicus x Bos taurus"], output="named").values()) == {CATTLE, 30522}


def test_no_summary_is_downloaded_twice_nor_the_largest_without_need(mirror):
    Path("list.txt").write_text("GCA_000000006.1\nSus scrofa\n")
    main(["fetch", "list.txt", "--output", "out", "--mirror", mirror.address, "--dry-run"])
    fetch(mirror.address, "list.txt")
    asked = [path for path, _ in mirror.requests if "/genbank/" in path]
    assert asked == ["/genomes/genbank/vertebrate_mammalian/assembly_summary.txt"]


def test_rows_of_other_taxa_are_not_kept(mirror):
    summary = mirror.root / "genomes/refseq/assembly_summary_refseq.txt"
    cells = summary.read_text().splitlines()[2].split("\t")
    with summary.open("a") as file:
        file.writelines("\t".join([*cells[:2], *[str(10**7 + at)] * 2, *cells[4:]]) + "\n" for at in range(20_000))
    fetch(mirror.address, [HORSE], output="imports")
    tracemalloc.start()
    tree = Fetch(Path("imports"), mirror.address, print).tree
    tracemalloc.reset_peak()
    for_taxa(server.Server(mirror.root.as_uri(), Path("scratch")), tree, {CATTLE}, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000  # the rows would take 20 MB


def test_a_busy_server_is_given_minutes(mirror):
    mirror.faults[COW_FILE] = [503] * len(LONG_WAITS)
    assert fetch(mirror.address, [CATTLE]) and sum(LONG_WAITS) >= 300


def test_a_certificate_error_is_not_tried_again(mirror, monkeypatch, capsys):
    tries = []

    def refuse(request, timeout):
        tries.append(request)
        error = ssl.SSLCertVerificationError()
        error.verify_message = "self-signed certificate"
        raise URLError(error)

    monkeypatch.setattr(server, "urlopen", refuse)
    said = refusal(capsys, mirror.address, [CATTLE])
    assert len(tries) == 1 and "SSL_CERT_FILE" in said and "again" not in said


def test_a_taxid_that_is_not_that_of_its_name_is_pointed_out(mirror, capsys):
    fetch(mirror.address, ["taxid,species", "9913,Bos taurus", "9823,Equus caballus"])
    assert "not found: Equus caballus; its row has the taxid 9823, which is Sus scrofa" in capsys.readouterr().err
