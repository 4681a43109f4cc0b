# `metashard blast` and `metashard rbh`. The wildcard `key` is a digest of all that a job depends on;
# the plan gives each key's input files and settings.
from functools import partial

from metashard.blast.plan import make_plan
from metashard.errors import exit_on_error
from metashard.workflow import homology, wiring

with exit_on_error():
    PLAN = make_plan(config)
    homology.require_own_outputs(PLAN)

settings_of = lambda wildcards: PLAN.settings[wildcards.key]
job = partial(wiring.job_command, wiring.python_command(PLAN.work))


wildcard_constraints:
    key="[0-9a-f]{16}",
    split="[0-9]+",


onstart:
    homology.start(PLAN)


onerror:
    homology.report_errors(PLAN)


rule homology:
    input:
        PLAN.outputs,
        PLAN.done,


rule stage_sequences:
    input:
        source=lambda wildcards: wiring.user_files([Path(settings_of(wildcards)["source"])]),
    output:
        fasta=PLAN.path("{key}", "sequences.fa"),
        offsets=PLAN.path("{key}", "sequences.index"),
    log:
        PLAN.path("{key}", "stage.log"),
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * attempt, 8000),
        runtime=lambda wildcards, attempt: min(120 * attempt, 480),
    params:
        job=job("homology.stage", settings=settings_of),
    shell:
        "{params.job} --fasta {output.fasta:q} --index {output.offsets:q} 2> {log:q}"


rule index_subject:
    input:
        fasta=PLAN.path("{key}", "sequences.fa"),
    output:
        database=PLAN.path("{key}", "database.json"),
    log:
        PLAN.path("{key}", "makeblastdb.log"),
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * attempt, 8000),
        runtime=lambda wildcards, attempt: min(120 * attempt, 480),
    params:
        job=job("homology.index_subject", settings=settings_of),
    shell:
        "{params.job} --fasta {input.fasta:q} --database {output.database:q}" " 2> {log:q}"


# One thread each: separate processes scale better than BLAST's threads.
rule search_split:
    input:
        unpack(lambda wildcards: PLAN.inputs[wildcards.key]),
    output:
        hits=PLAN.path("{key}", f"{{split}}-of-{PLAN.splits}.tsv"),
    log:
        PLAN.path("{key}", f"{{split}}-of-{PLAN.splits}.log"),
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * 2 ** (attempt - 1), 32000),
        runtime=lambda wildcards, attempt: min(240 * 2 ** (attempt - 1), 1440),
    params:
        job=job("homology.search_split", settings=settings_of, splits=PLAN.splits),
    shell:
        "{params.job} --fasta {input.query:q} --index {input.query_index:q}"
        " --database {input.database:q} --split {wildcards.split}"
        " --output {output.hits:q} 2> {log:q}"


if PLAN.command == "blast":

    rule gather_hits:
        input:
            **PLAN.inputs[PLAN.final],
        output:
            hits=PLAN.outputs[0],
            summary=PLAN.outputs[1],
            done=PLAN.done,
        log:
            PLAN.path(PLAN.final, "gather.log"),
        resources:
            mem_mb=lambda wildcards, attempt: min(1000 * attempt, 4000),
            runtime=lambda wildcards, attempt: min(120 * attempt, 480),
        params:
            job=job("homology.gather_hits", settings=PLAN.settings[PLAN.final]),
        shell:
            "{params.job} --index {input.query_index:q} --database {input.database:q} --parts {input.parts:q}"
            " --output {output.hits:q} --summary {output.summary:q} --done {output.done:q} 2> {log:q}"

else:

    # A moment's work for each pair of proteomes: not worth a cluster job.
    rule best_hits:
        input:
            unpack(lambda wildcards: PLAN.inputs[wildcards.key]),
        output:
            best=PLAN.path("{key}", "best.tsv"),
        log:
            PLAN.path("{key}", "best.log"),
        localrule: True
        resources:
            mem_mb=lambda wildcards, attempt: min(500 * attempt, 2000),
            runtime=lambda wildcards, attempt: min(30 * attempt, 120),
        params:
            job=job("homology.best_hits", settings=settings_of),
        shell:
            "{params.job} --parts {input.parts:q}" " --output {output.best:q} 2> {log:q}"

    rule reciprocal_hits:
        input:
            **PLAN.inputs[PLAN.final],
        output:
            pairs=PLAN.outputs[0],
            counts=PLAN.outputs[1],
            done=PLAN.done,
        log:
            PLAN.path(PLAN.final, "reciprocal.log"),
        resources:
            mem_mb=lambda wildcards, attempt: min(1000 * attempt, 4000),
            runtime=lambda wildcards, attempt: min(60 * attempt, 240),
        params:
            job=job("homology.reciprocal_hits", settings=PLAN.settings[PLAN.final]),
        shell:
            "{params.job} --output {output.pairs:q} --summary {output.counts:q}"
            " @<(printf '%s\\n' --best {input.best:q}) --done {output.done:q} 2> {log:q}"
