"""builtin:food, from a mirror on this machine."""

import random
import shutil
import socket
from pathlib import Path

import metashard
import pytest
from metashard.cli import main
from metashard.errors import MetashardError
from metashard.fetch import builtin, server
from metashard.index.manifest import Manifest
from metashard.settings import complete
from pipeline import EXAMPLE, run_jobs
from simulate.amplicons import mitogenome, random_dna, with_errors
from simulate.mirror import write_release

FOOD, PLANTS = "builtin:food", "builtin:food-plants"
MEATS = "Bos taurus", "Sus scrofa", "Equus caballus", "Ovis aries"
TAKEN = {*MEATS, "Ovis ammon", "Tenebrio molitor"}


def publish(root, number, more=()):
    rng = random.Random(1)
    cow, sheep = mitogenome("Bos taurus"), mitogenome("Ovis aries")
    animals = {name: mitogenome(name) for name in (*MEATS, *more)} | {
        "Bos indicus x Bos taurus": cow,
        "Bos primigenius": with_errors(rng, cow, 0.015),
        "Bos sp. 7": with_errors(rng, cow, 0.02),
        "Ovis orientalis": with_errors(rng, sheep, 0.003),
        "Ovis ammon": with_errors(rng, sheep, 0.025),
        "Tenebrio molitor": random_dna(rng, 15_000),
        "Drosophila melanogaster": random_dna(rng, 15_000),
        "Ruspolia seticalyx": random_dna(rng, 15_000),
    }
    plants = {name: random_dna(rng, 20_000) for name in ("Citrus x clementina", "Citrus sinensis x Citrus trifoliata")}

    def records(bases, organelle):
        return [(f"NC_{random.Random(name).randrange(10**6):06}.1 {name} {organelle}", bases[name]) for name in bases]

    write_release(root, number, [records(animals, "mitochondrion")], records(plants, "chloroplast"))


@pytest.fixture(autouse=True)
def mirror(site, monkeypatch):
    publish(site.root, 230)
    monkeypatch.setenv("METASHARD_MIRROR", site.address)
    return site


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, but not listening
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def species(database):
    manifest = Manifest.of(Path(database))
    return {manifest.taxonomy[genome.taxid].name for genome in manifest.genomes}


def test_what_it_holds_and_records(mirror, capsys):
    run_jobs(references=FOOD, database="db")
    assert species("db") == TAKEN
    assert all(", release 230, " in genome.origin for genome in Manifest.of(Path("db")).genomes)
    said = capsys.readouterr().err
    assert "To download: about" in said and "Left out as too like a farm animal: Ovis orientalis NC_" in said
    assert not any("plastid" in path for path, _ in mirror.requests)
    reads = metashard.Reads.from_files(*sorted(EXAMPLE.glob("reads/beef_*")))
    rows = metashard.Database("db").classify(reads).abundance.to_pylist()
    assert {row["name"] for row in rows if row["status"] == "present"} == set(MEATS[:3])


def test_it_takes_the_plants_and_a_table_of_ones_own():
    Path("own.tsv").write_text(f"path\ttaxid\n{EXAMPLE}/genomes/NC_001323.fa.gz\tGallus gallus\n")
    for _ in range(2):
        run_jobs(references=[FOOD, "own.tsv", PLANTS], database="db")
    assert species("db") == {*TAKEN, "Gallus gallus", "Citrus x clementina"}
    with pytest.raises(MetashardError, match="is changed or no longer in the table"):
        run_jobs(references=[FOOD, PLANTS], database="db")
    shutil.copy("own.tsv", "again.tsv")
    with pytest.raises(MetashardError, match=r"is already listed in .*own\.tsv"):
        run_jobs(references=[FOOD, "own.tsv", "again.tsv"], database="other")


def test_it_is_downloaded_again_only_when_asked(mirror):
    run_jobs(references=FOOD, database="db")
    publish(mirror.root, 231, ["Gallus gallus"])
    mirror.requests.clear()
    run_jobs(references=FOOD, database="second")
    assert not mirror.requests and species("second") == TAKEN

    main(["fetch", FOOD])
    run_jobs(references=FOOD, database="db")
    assert species("db") == TAKEN
    run_jobs(references=FOOD, database="db", update=True)
    assert species("db") == {*TAKEN, "Gallus gallus"}
    assert "\t231\t" in Path("db/builtin-food.lock").read_text()


def test_a_finished_database_needs_neither_the_cache_nor_the_server(mirror):
    run_jobs(references=FOOD, database="db")
    shutil.rmtree("cache")
    mirror.requests.clear()
    assert run_jobs(references=FOOD, database="db", samples=EXAMPLE / "samples.tsv", results="results")
    with pytest.raises(MetashardError, match="it was built without builtin:food-plants"):
        run_jobs(references=[FOOD, PLANTS], database="db")
    assert not mirror.requests


def test_the_databases_lock_file_repeats_it_in_a_later_release(mirror):
    run_jobs(references=FOOD, database="db")
    publish(mirror.root, 231, ["Gallus gallus"])
    main(["fetch", "db/builtin-food.lock", "--output", "again"])
    run_jobs(references="again/references.tsv", taxonomy="again/taxdump.tar.gz", database="same")
    assert Manifest.of(Path("same")).id == Manifest.of(Path("db")).id


def test_a_download_that_failed_is_resumed(mirror):
    mirror.faults["genomic.fna.gz"] = [None, "cut", 404]  # the first request asks for the size
    with pytest.raises(MetashardError, match="404"):
        builtin.provide(FOOD, mirror.address, print)
    mirror.requests.clear()
    builtin.provide(FOOD, mirror.address, print)
    assert [part for path, part in mirror.requests if path.endswith(".gz")] == [None, "bytes=1000-"]


def test_without_a_network_a_cache_from_elsewhere_serves(mirror, closed_port, monkeypatch):
    for module in (server, builtin):
        monkeypatch.setattr(module, "NCBI", closed_port)
    monkeypatch.delenv("METASHARD_MIRROR")
    with pytest.raises(MetashardError, match=r"no network.*`metashard fetch builtin:food` on another machine"):
        run_jobs(references=FOOD, database="db")
    main(["fetch", FOOD, "--mirror", str(mirror.root)])
    run_jobs(references=FOOD, database="db")
    assert species("db") == TAKEN


def test_another_mirror_is_asked_and_need_not_answer(mirror, closed_port, capsys):
    first = builtin.provide(FOOD, mirror.address, print)
    assert builtin.provide(FOOD, closed_port, print) == first
    assert "does not answer" in capsys.readouterr().err
    assert builtin.provide(FOOD, mirror.root.as_uri(), print) != first


def test_a_damaged_cache_is_named_and_mended():
    main(["fetch", FOOD])
    for file in Path("cache").rglob("NC_*"):
        file.unlink()
    with pytest.raises(MetashardError, match="mend it with `metashard fetch builtin:food`"):
        run_jobs(references=FOOD, database="db")
    main(["fetch", FOOD])
    run_jobs(references=FOOD, database="db")


@pytest.mark.parametrize("typed", [["a.tsv", "Builtin:Food"], "a.tsv, builtin:food"])
def test_the_setting_takes_a_list(typed):
    assert complete({"references": typed})["references"] == ["a.tsv", FOOD]


def test_a_comma_may_be_part_of_a_name_and_an_unknown_set_is_named():
    Path("a, b.tsv").touch()
    assert complete({"references": "a, b.tsv"})["references"] == ["a, b.tsv"]
    with pytest.raises(MetashardError, match="the built-in references are builtin:food and"):
        complete({"references": "builtin:fish"})
