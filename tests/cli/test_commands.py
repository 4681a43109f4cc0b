"""Settings, `check`, and what passes through to Snakemake."""

import logging
import re
from types import SimpleNamespace

import pytest
from metashard.cli import main
from metashard.cli.options import given_config
from metashard.errors import MetashardError
from metashard.settings import complete, packaged
from metashard.workflow.machine import usable_memory_mb
from pipeline import flip_a_bit, last_error, metashard, times_of
from snakemake_logger_plugin_metashard import LogHandler


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --set shard=2", "unknown setting 'shard'; did you mean 'shards'?"),
        ("run --set kmer-length=20", "did you mean 'kmer_length'?"),
        ("run --set shards", "--set shards: write it as KEY=VALUE"),
        ("run --set shards=0", "setting shards: 0 is less than the minimum of 1"),
        ("run --set shards=many", "setting shards: 'many' is not of type 'integer'"),
        ("run --set min_breadth=.nan", "setting min_breadth: '.nan' is not of type 'number'"),
        ("run --set method=blast", "setting method: 'blast' is not one of ['align', 'hits']"),
        ("run --set window_length=500", "setting window_length: must be from kmer_length to 148"),
        ("run --set targets=unicorn", "the database has no genome of 'unicorn'"),
        ("run --set memory_mb=8,000", "setting memory_mb: '8,000' is not of type 'integer'"),
        ("run --set recovery_range=a,b", "setting recovery_range: "),
        ("run --set targets=[[a]]", "setting targets: holds a list or a mapping where a single value belongs"),
        ("run --configfile /dev/zero", "/dev/zero: over 250,000 bytes"),
        ("run --results <results>", "<word>"),
        ("run --configfile gone.yaml", "gone.yaml: No such file or directory"),
        ("run --configfile typo.yaml", "unknown setting 'refrences'; did you mean 'references'?"),
        ("run --configfile broken.yaml", "broken.yaml: not valid YAML"),
        ("run --database same --results same --samples typo.yaml", "both the database and the results"),
        ("run --database gone --samples typo.yaml", "gone: no finished database here"),
        ("run --database gone", "no samples; give a sheet with --samples"),
        ("run --results a{b}", "braces"),
        ("run --manifest typo.yaml", "typo.yaml: not the manifest of a metashard run"),
        ("run --taxonomy gone", "gone"),
        ("build", "no genomes; give their table with --references"),
        ("build --references typo.yaml", "references need a taxonomy"),
        ("verify .", "name a finished database or results folder"),
        ("clean .", "no intermediates here"),
    ],
)
def test_a_mistake_is_one_line_and_nothing_is_written(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.yaml").write_text("refrences: x\n")
    (tmp_path / "broken.yaml").write_text("shards: [\n")
    with pytest.raises(SystemExit, match=r"^1$"):
        main(words.split())
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("metashard: error: ") and message in line
    assert len(list(tmp_path.iterdir())) == 2


def settings_from(text, folder):
    (path := folder / "config.yaml").write_text(text)
    return complete(given_config(SimpleNamespace(configfile=[path], set=[], update=None)))


@pytest.mark.parametrize("typed", ["0.02", "2e-2", "2%", "2 %", "0,02", "'2.0E-2'"])
def test_every_share_may_be_typed_as_in_a_table(typed, tmp_path):
    rules = packaged("config.schema.yaml")["properties"]
    keys = [
        key
        for key, rule in rules.items()
        if rule["type"] == "number" and rule.get("maximum", rule.get("exclusiveMaximum")) == 1
    ]
    config = settings_from("".join(f"{key}: {typed}\n" for key in keys), tmp_path)
    assert "max_divergence" in keys and {config[key] for key in keys} == {0.02}


def test_text_stays_as_typed(tmp_path):
    text = "results: 1.10\nreport_number: 007\nreport_date: 2026-01-05\nlab_name: no\nconfirm: no\nmemory_mb: 1e4\n"
    config = settings_from(text + "targets: [9796, Sus scrofa]\nrecovery_range: [80%, 1.2]\nhost:\n", tmp_path)
    keys = "results", "report_number", "report_date", "lab_name", "confirm", "memory_mb", "targets", "recovery_range"
    expected = ["1.10", "007", "2026-01-05", "no", False, 10_000, ["9796", "Sus scrofa"], [0.8, 1.2]]
    assert [config[key] for key in keys] == expected


@pytest.mark.parametrize("value", [1.1, 8, False])
def test_a_folder_that_snakemakes_yaml_has_made_a_number_is_refused(value):
    with pytest.raises(MetashardError, match="put it in quotes"):
        complete({"results": value})


def test_aliases_that_would_fill_the_memory_are_refused(tmp_path):
    levels = ", ".join(f"&a{at + 1} [{', '.join([f'*a{at}'] * 9)}]" for at in range(30))
    with pytest.raises(MetashardError, match="setting targets"):
        settings_from(f"targets: [&a0 x, {levels}]\n", tmp_path)


def test_every_setting_has_a_rule_and_a_default():
    assert set(packaged("config.yaml")) == set(packaged("config.schema.yaml")["properties"])


def test_check_counts_the_jobs_that_snakemake_plans_and_writes_nothing(project):
    layout = "--set", "shards=5", "chunks=3", "fan_in=2"
    before = times_of(project.folder)
    plan = project.run(*layout, command="check").stdout
    assert before == times_of(project.folder)
    assert "5 shards x 3 chunks" in plan and plan.count("memory: ") == plan.count("disk: ") == 2
    dry_run = project.run(*layout, "--", "-n").stdout
    total = int(re.search(r"^total +(\d+)", dry_run, re.MULTILINE)[1])
    assert sum(map(int, re.findall(r"jobs: +(\d+)", plan))) == total - 1  # all but `all`
    assert project.result_bytes() == {}


@pytest.mark.parametrize("name", ["genomes/yak.fa", "reads/beef_2.fq.gz"])
def test_check_names_a_file_of_the_wrong_kind(project, name):
    (project.folder / name).write_text("<html>Not found</html>\n")
    assert last_error(project.run(command="check", fails=True)).startswith(str(project.folder / name))


def test_the_graph_of_jobs_shows_the_levels_of_the_merge(project):
    graph = project.run("--set", "shards=3", "fan_in=2", "--", "--dag").stdout
    assert graph.startswith("digraph")
    assert (graph.count('"merge_level_1'), graph.count('"merge_level_2')) == (2, 1)


@pytest.mark.slow
def test_with_arguments_for_snakemake_the_error_still_comes_last(project):
    project.build(shards=1)
    project.reads("beef").write_text("<html>Not found</html>\n")
    assert last_error(project.run("--", "--retries", 1, fails=True)).startswith(str(project.reads("beef")))


@pytest.mark.slow
def test_local_jobs_share_the_memory_and_one_that_asks_for_more_still_runs(project):
    project.build(shards=1)
    limit = re.compile(r"Provided resources: mem_mb\D+(\d+)")
    assert limit.findall(project.run("--", "--resources", "mem_mb=100").stderr) == ["100"]
    assert project.result_bytes() == project.from_scratch()
    assert limit.findall(project.run("--", "--forcerun", "report").stderr) == [str(usable_memory_mb())]


def test_an_edited_database_manifest_is_refused(project):
    project.build()
    flip_a_bit(project.database / "database.json")
    assert "database.json: damaged or edited" in last_error(metashard("verify", project.database, fails=True))


def test_a_terminal_keeps_only_the_lines_of_failed_jobs(monkeypatch, capfd):
    monkeypatch.setattr("os.isatty", lambda descriptor: True)
    progress = LogHandler(None, None)
    for event, fields in [
        ("run_info", {"stats": {"total": 3}}),
        ("job_info", {"jobid": 1, "log": ["first.log"]}),
        ("job_info", {"jobid": 2, "log": ["second.log"]}),
        ("job_error", {"jobid": 1, "rule_name": "query", "rule_msg": "TIMEOUT\nand more"}),
        ("job_finished", {"job_id": 2}),
    ]:
        progress.emit(logging.makeLogRecord({"event": event, **fields}))
    progress.close()
    assert capfd.readouterr().err.split("\r\033[K") == ["", "[failed] first: TIMEOUT\n", "[1/2] second", ""]
