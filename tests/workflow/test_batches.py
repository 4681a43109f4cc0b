"""Small samples share their jobs, and no sample's result depends on that."""

import os
import time

from metashard.workflow.planning import make_plan
from pipeline import analysis_jobs_of, cut_in_half, jobs_of, last_error, statuses

NAMES = ["beef", "Salami <bio>", "it's $HOME, a=b", "0" * 25]


def test_a_batch_gives_the_bytes_of_single_jobs_and_spares_the_others_a_bad_sample(project):
    project.list_copies(NAMES)
    project.build()
    whole = project.reads(2).read_bytes()
    cut_in_half(project.reads(2))
    failed = project.run(fails=True)
    assert last_error(failed).startswith(str(project.reads(2)))
    assert analysis_jobs_of(failed) == ["classify of beef+3", "profile of beef+3"]
    assert list(statuses(project.results).values()) == ["ok", "ok", "failed", "ok"]

    project.reads(2).write_bytes(whole)
    done = project.run()
    assert analysis_jobs_of(done) == ["classify of it_s__HOME__a_b", "profile of it_s__HOME__a_b"]
    assert "report of beef+3" in jobs_of(done)
    assert project.result_bytes() == project.from_scratch(chunks=1)  # which turns batches off
    assert analysis_jobs_of(project.run("--set", "min_fragments=5")) == ["profile of beef+3"]


def test_names_and_files_that_snakemake_cannot_take_as_they_are(project):
    project.list_copies(NAMES[1:])
    sheet, odd = project.folder / "samples.tsv", project.folder / "reads/{a}<b>.fq.gz"
    sheet.write_text(sheet.read_text().replace(str(project.reads(0)), str(project.reads(0).rename(odd))))
    os.utime(project.reads(1), (time.time() + 3600,) * 2)
    project.build(shards=1)
    project.run()
    assert project.result_bytes() == project.from_scratch()
    assert (project.results / "samples/Salami <bio>/report.html").exists()


def test_a_plate_takes_six_jobs_at_each_stage(project):
    project.list_copies(f"well{number}" for number in range(96))
    run = make_plan(project.config).run
    for batches in (run.classify_batches, run.profile_batches, run.report_batches):
        assert [len(batch.members) for batch in batches] == [16] * 6
