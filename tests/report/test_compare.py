"""`metashard compare`, and the line that a rerun prints."""

import re
import shutil
import tarfile

import pytest
from metashard.results import console
from page_text import text_of
from pipeline import ROOT, last_error, metashard, rows_of
from simulate.project import TAXIDS, Project


def changes_of(folder, *columns):
    return [tuple(row[column] for column in columns) for row in rows_of(folder / "changes.tsv")]


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    """Beef with horse, before and after the horses and another cow enter the database. Do not write there."""
    project = Project(tmp_path_factory.mktemp("updated") / "project", ("beef", "salami"))
    declared = project.folder / "declared.tsv"
    declared.write_text("sample\tname\nbeef\tBos taurus\n")
    project.list_genomes(["cow1", "cow2", "yak"])
    project.run_jobs(declared=declared, required_limit=0.05)
    project.list_genomes(name for name in TAXIDS if name != "donkey")
    project.run_jobs(declared=declared, required_limit=0.04, update=True)
    return project


def test_a_database_update_is_listed_with_all_that_differs(updated, tmp_path):
    said = metashard("compare", "results", "--output", tmp_path, cwd=updated.folder).stdout
    assert "  beef: from agrees to differs" in said
    changes = changes_of(tmp_path, "sample", "change", "name", "before", "after")
    assert ("beef", "verdict", "", "agrees", "differs") in changes
    assert ("beef", "status", "Equus caballus", "", "present") in changes
    [(before, after)] = [row[3:] for row in changes if row[:3] == ("beef", "genome_share", "Bos taurus")]
    assert (float(before), float(after)) == pytest.approx((1, 0.8), abs=0.05)
    assert ("beef", "dna_share", "Bos taurus") not in [row[:3] for row in changes]  # it stays within its interval
    [(differences,)] = set(changes_of(tmp_path, "differences"))
    assert re.fullmatch(
        r"database: \w+ to \w+; references added: Equus caballus; references changed: Bos taurus; "
        "setting required_limit: 0.05 to 0.04",
        differences,
    )
    assert text_of((tmp_path / "report.html").read_text(), "verdict").startswith("1 verdict changed.")


def test_superseded_results_come_first_however_they_are_named(updated, tmp_path):
    [earlier] = updated.results.glob("superseded/*")
    unfinished = shutil.copytree(updated.results, tmp_path / "copy") / "superseded/unfinished"
    unfinished.mkdir()
    for folders in ([updated.results, earlier], [updated.results, earlier.parent], [earlier, updated.results, earlier]):
        metashard("compare", *folders, "--output", tmp_path / "out")
        assert set(changes_of(tmp_path / "out", "before_results")) == {(str(earlier),)}
    done = metashard("compare", unfinished, updated.results, tmp_path / "copy", "--output", tmp_path / "out")
    assert "unfinished: not the whole results of a run" in done.stderr
    assert changes_of(tmp_path / "out", "sample") == []
    assert "No verdict changed." in text_of((tmp_path / "out/report.html").read_text(), "verdict")


def test_a_rerun_that_changes_a_verdict_says_so_in_one_line(updated):
    lines = [line for line in console.describe_results(updated.results).splitlines() if "changed" in line]
    assert len(lines) == 1
    assert lines[0].startswith("1 verdict changed since the last run: beef from agrees to differs.")
    assert "changed" not in console.describe_results(updated.results, is_new=False)


def test_no_file_of_the_user_is_overwritten(updated, tmp_path):
    def refusal(output):
        return last_error(metashard("compare", updated.results, "--output", output, fails=True))

    assert "not a folder for a comparison" in refusal(updated.results)
    (tmp_path / "report.html").write_text("mine")
    assert "report.html: not written by `metashard compare`" in refusal(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    metashard("compare", updated.results, "--output", tmp_path / "out")
    with (tmp_path / "out/changes.tsv").open("a") as table:
        table.write("checked\n")
    assert "changes.tsv: not written by `metashard compare`, or edited since" in refusal(tmp_path / "out")


def test_a_folder_without_results_or_without_a_second_is_refused(updated, tmp_path):
    [earlier] = updated.results.glob("superseded/*")
    for folders, message in (([earlier], "nothing to compare"), ([earlier, updated.folder], "no finished results")):
        assert message in last_error(metashard("compare", *folders, "--output", tmp_path / "out", fails=True))
    assert not (tmp_path / "out").exists()


def test_controls_and_blanks_are_plotted_by_date_whatever_their_names(project, tmp_path):
    project.write_reads("salami")
    (project.folder / "reads/none.fq").write_text("@r\nACGT\n+\nFFFF\n")
    declared = project.folder / "declared.tsv"
    weeks = {"late": ("12.05.2026", "reads/salami_1.fq.gz"), "early": ("2026-05-05", "reads/none.fq")}
    for week, (day, in_blank) in weeks.items():
        rows = [f"pc <{week}>\treads/beef_1.fq.gz\tcontrol\t{day}\n", f"water\t{in_blank}\tblank\t{day}\n"]
        (project.folder / "samples.tsv").write_text("sample\tfq1\trole\tRun date\n" + "".join(rows))
        declared.write_text(f"sample\tname\npc <{week}>\tBos taurus\npc <{week}>\tEquus caballus\n")
        project.run_jobs(declared=declared, results=tmp_path / week, required_limit=0.05)
    metashard("compare", tmp_path / "late", tmp_path / "early", "--output", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "Positive controls of Bos taurus, Equus caballus" in text_of(page, "controls")
    dots = re.findall("<g><title>(.*?)</title>", page)
    assert re.fullmatch(r"pc &lt;early&gt;, 2026-05-05: [78]\d\.\d\s%", dots[0])
    assert dots[1].startswith("pc &lt;late&gt;, 2026-05-12")
    assert "water, 2026-05-05: not found" in dots
    assert any(re.fullmatch(r"water, 2026-05-12: [\d,]+", dot) for dot in dots)
    assert set(changes_of(tmp_path / "out", "differences")) == {("reads; sample sheet; declared table",)}


def test_the_results_of_every_release_compare(tmp_path):
    folders = []
    for archive in sorted((ROOT / "tests/data").glob("release-*.tar.xz")):
        with tarfile.open(archive) as release:
            release.extractall(tmp_path / archive.name, filter="data")
        folders.append(tmp_path / archive.name / "results")
    metashard("compare", *folders, "--output", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "version: 1.0.0 to 1.1.0" in text_of(page, "changes")
    assert "Blank: blank" in text_of(page, "controls")
