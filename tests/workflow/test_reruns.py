"""Nothing stale, and nothing done twice."""

import gzip
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from unittest import mock

import pytest
from installations import SNAKEMAKE
from metashard import paths
from metashard.workflow import lifecycle, planning
from pipeline import ROOT, analysis_jobs_of, flip_a_bit, jobs_of, last_error, metashard, result_bytes, times_of


def test_a_run_is_quiet_and_its_repetition_does_nothing(project):
    first = project.run()
    assert len(first.stderr.splitlines()) == len(jobs_of(first)) == 12
    assert "Bos taurus (" in first.stdout
    assert first.stdout.splitlines()[-1].startswith(f"Results are in {project.results}")
    before = times_of(project.database) | times_of(project.results / "samples")
    again = project.run()
    assert (again.stderr, again.stdout) == ("", f"Nothing to be done: everything is up to date.\n{first.stdout}")
    assert "Nothing to be done" in project.run("--", "-n").stdout
    assert before == times_of(project.database) | times_of(project.results / "samples")


def test_a_new_sample_runs_only_its_own_jobs_even_after_cleaning(project):
    project.run_jobs(shards=1)
    for folder in (project.results, project.database):
        assert "removed" in metashard("clean", folder).stdout
        assert not [path for pattern in ("*.hits", "pieces", "*.genomes") for path in folder.rglob(pattern)]
    assert "Nothing to be done" in project.run().stdout
    project.list_samples("salami", "beef")
    assert analysis_jobs_of(project.run()) == ["classify of salami+1"]
    assert [path.parent.name.split("-")[0] for path in project.results.rglob("*.hits")] == ["salami"]
    assert project.result_bytes() == project.from_scratch()


@pytest.mark.slow
def test_a_new_threshold_reruns_no_query_and_a_declaration_no_profile(project):
    first = project.run_jobs()
    assert analysis_jobs_of(project.run("--set", "min_fragments=1000")) == ["profile of beef"]
    assert project.result_bytes() == project.from_scratch(min_fragments=1000)
    assert project.result_bytes()["abundance.tsv"] != first["abundance.tsv"]
    (declared := project.folder / "declared.tsv").write_text("sample\ttaxid\nbeef\t11\n")
    assert analysis_jobs_of(project.run("--declared", declared, "--set", "min_fragments=1000")) == []
    assert project.result_bytes() == project.from_scratch(declared=declared, min_fragments=1000) != first


@pytest.mark.parametrize(
    ("changed", "is_queried_again"),
    [
        ("classify/query.py", True),
        ("version.py", True),
        ("report/static/print.css", False),
        ("report/run.py", False),
        ("verdict/batch.py", False),
    ],
)
def test_new_code_reruns_what_it_may_change_and_never_the_build(project, tmp_path, changed, is_queried_again):
    project.run_jobs(shards=1)
    upgraded = shutil.copytree(paths.PACKAGE, tmp_path / "upgraded", ignore=shutil.ignore_patterns("__pycache__"))
    with package_at(upgraded):
        assert lifecycle.is_finished(planning.make_plan(project.config))  # wherever it is installed
    with (upgraded / changed).open("a") as source:
        source.write("\n")
    with package_at(upgraded):
        plan = planning.make_plan(project.config)
    [sample] = plan.run.samples.values()
    assert not lifecycle.is_finished(plan) and not plan.build
    assert sample.profile.is_done == sample.query.is_done == (not is_queried_again)


@contextmanager
def package_at(folder):
    def forget():
        for cached in (paths.source_key, paths.analysis_key, paths._file_digests, planning._plan):
            cached.cache_clear()

    forget()
    with mock.patch.object(paths, "PACKAGE", folder):
        yield
    forget()


def test_a_read_file_is_read_again_only_if_its_bytes_have_changed(project):
    reads = project.folder / "reads/plain.fq"
    reads.write_bytes(gzip.decompress(project.reads("beef").read_bytes()))
    (project.folder / "samples.tsv").write_text(f"sample\tfq1\nbeef\t{reads}\n")
    project.build()
    project.run()
    reads.chmod(0o400)
    os.utime(reads, (0, 0))
    assert "Nothing to be done" in project.run().stdout

    reads.chmod(0o600)
    reads.write_text(reads.read_text().replace("ACGT", "AGCT"))
    os.utime(reads, (0, 0))
    plan = planning.make_plan(project.config)
    assert not any(sample.query.is_done for sample in plan.run.samples.values())


@pytest.mark.slow
def test_the_work_folder_keeps_only_the_last_finished_run(project):
    def kept(kind):
        return sorted(path.name.split("-")[0] for path in project.results.glob(f".work/metashard/{kind}/*"))

    project.run_jobs(shards=1)
    project.list_samples("salami")
    project.run("--", "--until", "claim")
    assert kept("samples") == kept("profiles") == ["beef", "salami"]
    [salami] = project.results.glob(".work/metashard/samples/salami-*")
    (salami / ".0123456789abcdef.partial").write_text("of a job that was killed")
    project.run()
    assert not list(project.results.rglob("*.partial"))
    assert kept("samples") == kept("profiles") == kept("batches") == ["salami"]
    assert len(kept("runs")) == len(kept("claims")) == 1
    [earlier] = project.results.glob("superseded/*")
    assert "as they were written" in metashard("verify", earlier).stdout


@pytest.mark.slow
def test_reads_replaced_by_older_files_are_read_again(project):
    first = project.run_jobs(shards=1)
    project.write_reads("beef", seed=1)
    for mate in (1, 2):
        os.utime(project.reads("beef", mate), (0, 0))
    project.run()
    assert first != project.result_bytes() == project.from_scratch()


def test_a_genome_replaced_by_one_of_the_same_size_and_time_is_noticed(project):
    project.run_jobs()
    genome = project.folder / "genomes/yak.fa"
    status = genome.stat()
    genome.write_text(genome.read_text().replace("ACG", "AGC"))
    os.utime(genome, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert f"{genome} is new or changed" in last_error(project.run(fails=True))


@pytest.mark.slow
def test_another_k_from_another_directory_is_refused_or_rebuilds_and_keeps_the_old_results(project, tmp_path):
    first = project.run_jobs()
    first_id = json.loads((project.results / "manifest.json").read_text())["database_id"]
    words = "--set", "kmer_length=19", "shards=1"
    assert "kmer_length 21, not 19" in last_error(project.run(*words, cwd=tmp_path, fails=True))
    assert project.result_bytes() == first

    kept = project.results / "superseded" / first_id
    assert f"they are now in {kept}" in project.run(*words, "--update", cwd=tmp_path).stderr
    assert result_bytes(kept) == first
    assert "as they were written" in metashard("verify", kept).stdout
    shutil.rmtree(kept)
    assert project.result_bytes() == project.from_scratch(kmer_length=19)


@pytest.mark.slow
def test_results_of_another_database_are_replaced_only_when_asked(project):
    first = project.run_jobs()
    words = "--database", "other", "--set", "sketch_size=7", "shards=1"
    for _ in ("while the other is still to be built", "when it is finished"):
        assert "holds results of database" in last_error(project.run(*words, fails=True))
        assert project.result_bytes() == first
    project.run(*words, "--update")
    assert [result_bytes(kept) for kept in project.results.glob("superseded/*")] == [first]


@pytest.mark.slow
def test_verify_names_a_changed_file_and_a_run_restores_it(project):
    first = project.run_jobs()
    track, report = min(project.results.glob("samples/beef/depth/*")), project.results / "samples/beef/kraken.report"
    flip_a_bit(track)
    assert last_error(metashard("verify", project.results, fails=True)).startswith(f"{track}: not what the run wrote")
    track.unlink()
    assert analysis_jobs_of(project.run()) == []
    assert project.result_bytes() == first
    assert not (project.results / "superseded").exists()

    flip_a_bit(report)  # a later run must not vouch for it
    (project.results / "summary.tsv").unlink()
    assert analysis_jobs_of(project.run()) == []
    assert project.result_bytes() == first
    assert list(result_bytes(project.results / "superseded/edited")) == ["samples/beef/kraken.report"]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["after --", "plain"])
def test_snakemakes_own_arguments_restore_a_deleted_result_and_keep_an_edited_one(project, engine):
    def run(*words):
        if engine == "after --":
            return project.run("--", "--resources", "mem_mb=3000", *words).stderr
        command = [*SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--configfile", "config.yaml", "--cores=2", *words]
        return subprocess.run(command, cwd=project.folder, check=True, capture_output=True, text=True).stderr

    first = project.run_jobs(shards=1)
    min(project.results.glob("samples/beef/depth/*")).unlink()
    run()
    assert project.result_bytes() == first
    assert not list(project.results.glob(".work/metashard/drafts/*/*"))
    (project.results / "summary.tsv").write_text("reviewed")
    assert "Nothing to be done" in run()
    run("--forcerun", "report")
    assert project.result_bytes() == first
    assert [path.read_text() for path in project.results.glob("superseded/*/summary.tsv")] == ["reviewed"]


@pytest.mark.slow
def test_a_manifest_repeats_its_run_and_refuses_other_inputs(project, tmp_path):
    first = project.run_jobs(shards=1, method="hits", min_hits=5)
    repeat = "run", "--manifest", project.results / "manifest.json", "--results"
    assert "holds the run to repeat" in last_error(metashard(*repeat, project.results, fails=True))
    project.build(database=tmp_path / "other", sketch_size=7)
    other = metashard(*repeat, tmp_path / "again", "--database", tmp_path / "other", fails=True)
    assert "but this needs" in last_error(other)

    project.database.rename(tmp_path / "moved")
    assert "pack" in jobs_of(metashard(*repeat, tmp_path / "rebuilt"))
    shutil.rmtree(project.database)
    shutil.rmtree(project.folder / "genomes")
    metashard(*repeat, tmp_path / "again", "--database", tmp_path / "moved")
    assert result_bytes(tmp_path / "rebuilt") == result_bytes(tmp_path / "again") == first

    project.write_reads("beef", seed=1)
    changed = metashard(*repeat, tmp_path / "third", "--database", tmp_path / "moved", fails=True)
    assert last_error(changed).startswith(f"{project.reads('beef')}: not the file that the run read")
