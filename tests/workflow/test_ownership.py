"""A file that is not ours is never touched, and a finished result is never lost."""

import pytest
from metashard.cli import main
from metashard.errors import MetashardError
from metashard.jobs.claim import claim
from metashard.jobs.report import report
from metashard.results import ownership
from metashard.workflow.planning import make_plan
from pipeline import result_bytes


def write(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "name",
    ["summary.tsv", "taxonomy/names.dmp", "manifest.json", "samples/beef/krona.txt", "samples/beef/depth/11.bedgraph"],
)
def test_a_name_that_a_stranger_has_is_refused_before_any_job(project, name):
    mine = write(project.results / name)
    with pytest.raises(MetashardError, match=f"^{mine}: not "):
        project.run_jobs()
    assert mine.read_text() == "mine" and not project.database.exists()


def test_a_second_batch_moves_the_first_whole_and_leaves_the_users_files(project, capsys):
    names = "confirm.tsv", "samples/beef/notes.txt", "samples/beef/depth/mine.bedgraph", ".work/reads/notes.txt"
    first = project.run_jobs()
    mine = [write(project.results / name) for name in names]
    project.list_samples("salami")
    project.run_jobs()
    [kept] = project.results.glob("superseded/*")
    assert f"they are now in {kept}" in capsys.readouterr().out
    main(["clean", str(project.results)])
    main(["verify", str(kept)])
    assert result_bytes(kept) == first
    assert [path.read_text() for path in mine] == ["mine"] * len(names)
    assert not (project.results / "samples/beef/report.html").exists()

    with pytest.raises(MetashardError, match=r"confirm\.tsv: not written by metashard"):
        ownership.require_free(project.results, ["confirm.tsv"])


def test_a_move_that_was_cut_short_ends_in_the_same_folder(project, monkeypatch):
    first = project.run_jobs()
    project.list_samples("salami")
    rename = ownership.Path.rename
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("pathlib.Path.rename", lambda path, to: 1 / 0 if path.name == "krona.txt" else rename(path, to))
        project.run_jobs()
    project.run_jobs()
    [kept] = project.results.glob("superseded/*")
    main(["verify", str(kept)])
    assert result_bytes(kept) == first


def test_results_that_lost_their_manifest_are_still_moved_and_not_deleted(project):
    first = project.run_jobs()
    (project.results / "manifest.json").unlink()
    project.list_samples("salami")
    assert project.run_jobs() == project.from_scratch()
    assert result_bytes(project.results / "superseded/unfinished") == first


def test_a_job_of_an_earlier_run_publishes_nothing(project):
    project.run_jobs()
    earlier = make_plan(project.config)
    later = project.run_jobs(min_fragments=1000)
    with pytest.raises(FileNotFoundError):
        report(earlier.run.report, project.database / "database.json", earlier.run.draft, 1)
    assert project.result_bytes() == later


def test_nor_does_one_that_is_overtaken_while_it_writes(project, monkeypatch):
    project.run_jobs()
    earlier, later = make_plan(project.config).run, {}
    claim(earlier.claim, earlier.draft)
    publish = ownership.publish

    def overtaken(*arguments):
        monkeypatch.setattr(ownership, "publish", publish)
        project.list_samples("salami")
        later.update(project.run_jobs())
        publish(*arguments)

    monkeypatch.setattr(ownership, "publish", overtaken)
    with pytest.raises(MetashardError, match="a later run has taken this folder over"):
        report(earlier.report, project.database / "database.json", earlier.draft, 1)
    assert project.result_bytes() == later


@pytest.mark.parametrize(("lost", "kept"), [("report.html", "edited"), ("manifest.json", "unfinished")])
def test_edited_results_are_kept_when_the_same_run_writes_them_again(project, capsys, lost, kept):
    first, names = project.run_jobs(), ["abundance.tsv", "samples/beef/reads.parquet"]
    for name in names:
        (project.results / name).write_text("reviewed")
    (project.results / lost).unlink()
    assert project.run_jobs() == first
    folder = project.results / "superseded" / kept
    assert f"now in {folder}" in capsys.readouterr().out
    assert [(folder / name).read_text() for name in names] == ["reviewed"] * 2


def test_no_result_shares_its_bytes_with_another_file(project):
    project.run_jobs()
    project.run_jobs(required_limit=0.05)
    assert {path.stat().st_nlink for path in project.results.rglob("*") if path.is_file()} == {1}


def test_a_result_that_no_list_names_is_published_but_never_over_a_strangers_file(project, monkeypatch):
    monkeypatch.setattr(
        "metashard.jobs.report.write_sample_formats", lambda folder, *_: write(folder / "new.txt", "ours")
    )
    mine = write(project.results / "samples/beef/new.txt")
    with pytest.raises(MetashardError, match=f"^{mine}: not "):
        project.run_jobs()
    assert mine.read_text() == "mine" and not (project.results / "abundance.tsv").exists()
    mine.unlink()
    assert project.run_jobs()["samples/beef/new.txt"] == b"ours"
    assert "samples/beef/new.txt" in (project.results / "manifest.json").read_text()


def test_the_example_leaves_the_users_database_alone(project, monkeypatch, capsys):
    project.build()
    before = result_bytes(project.database)
    monkeypatch.chdir(project.folder)
    with pytest.raises(SystemExit):
        main(["run", "--update"])
    assert "not the example's database" in capsys.readouterr().err
    assert result_bytes(project.database) == before
