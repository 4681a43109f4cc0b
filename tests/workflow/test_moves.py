"""Folders that were renamed, copied or moved. No stored path decides where anything is written."""

import json
import os
import shutil
import tarfile

import pytest
from metashard.jobs.claim import claim
from metashard.jobs.report import ReportTask, report
from metashard.results import manifest
from metashard.workflow.planning import make_plan
from pipeline import ROOT, last_error, metashard, result_bytes, run_jobs, times_of


@pytest.mark.slow
@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_stopped_run_resumes_in_its_new_folder_alone(project, move):
    project.build(shards=1)
    project.run("--", "--omit-from", "report")
    monday = move(project.results, project.folder / "monday")
    project.run_jobs(min_fragments=1000)
    before = times_of(project.results)
    project.run("--results", monday, "--", "--resources", "mem_mb=3000")
    assert times_of(project.results) == before
    assert result_bytes(monday) == project.from_scratch()
    assert json.loads((monday / "manifest.json").read_text())["config"]["results"] == str(monday)


def test_results_never_go_among_the_intermediates(project):
    project.build()
    done = project.run("--", "--config", "results=elsewhere", fails=True)
    assert "lies among intermediate files" in last_error(done)


def test_a_cluster_job_that_plans_after_the_build_expects_the_same_files(project):
    before = make_plan(project.config).run
    project.run_jobs()
    after = make_plan(project.config, is_cluster_job=True).run
    assert (after.draft, after.report.folder) == (before.draft, before.report.folder)


def test_a_job_that_is_run_by_hand_writes_to_the_folder_that_holds_its_task(project):
    first = project.run_jobs()
    run = make_plan(project.config).run
    claim(run.claim, run.draft)
    moved = project.results.rename(project.folder / "moved")
    task, draft = (moved / path.relative_to(project.results) for path in (run.report.folder / "task.json", run.draft))
    report(ReportTask.load(task), project.database / "database.json", draft, 1)
    assert result_bytes(moved) == first
    assert not project.results.exists()


def test_extract_finds_the_reads_of_a_project_that_has_moved(project, tmp_path):
    def extract(folder, results="results", output="horse.fq", **options):
        words = "--results", results, "--sample", "beef", "--taxon", 21, "--output", output
        return metashard("extract", *words, cwd=folder, **options)

    project.run_jobs()
    extract(project.folder)
    expected = (project.folder / "horse.fq").read_bytes()
    project.run_jobs(min_fragments=1000)
    (tmp_path / "archive").mkdir()
    moved = project.folder.rename(tmp_path / "archive/2026")
    [earlier] = moved.glob("results/superseded/*")
    extract(moved, earlier, "earlier.fq")
    assert (moved / "earlier.fq").read_bytes() == expected != b""
    extract(moved)  # its own output has moved too

    project.reads("beef").parent.mkdir(parents=True)
    project.write_reads("beef", seed=1)  # the next project has the same names
    extract(moved, earlier, "again.fq")
    assert (moved / "again.fq").read_bytes() == expected
    assert "would overwrite a sample's reads" in last_error(extract(moved, output="reads/beef_2.fq.gz", fails=True))
    shutil.rmtree(moved / "reads")
    assert "not the file that the run read" in last_error(extract(moved, fails=True))
    shutil.rmtree(project.folder)
    assert "it is gone" in last_error(extract(moved, fails=True))


def test_a_project_that_has_moved_is_repeated_where_it_is(project, tmp_path):
    first = project.run_jobs()
    shutil.rmtree(project.database)
    moved = project.folder.rename(tmp_path / "moved")
    assert run_jobs(manifest=moved / "results/manifest.json", results=tmp_path / "again") == first
    assert (moved / "database/database.json").exists()
    assert not project.folder.exists()


def test_a_manifest_of_version_1_is_read_in_the_present_form(tmp_path):
    with tarfile.open(ROOT / "tests/data/release-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    path = tmp_path / "results/manifest.json"
    os.utime(path, (0, 86400))
    stored, record = json.loads(path.read_text()), manifest.read(path)
    assert record["config"]["references"] == [stored["config"]["references"]]
    assert record["finished"] == "1970-01-02T00:00:00+00:00"
