# `metashard blast` and `metashard rbh`. The wildcard `key` is a digest of all that a job depends on;
# the plan gives each key's input files and settings.
from pathlib import Path

from metashard.blast.lifecycle import report_errors, withdraw_outdated
from metashard.blast.plan import make_plan
from metashard.errors import exit_on_error
from metashard.workflow.wiring import python_command

with exit_on_error():
    PLAN = make_plan(config)

JOB = f"{python_command(PLAN.work)} -m metashard.blast.jobs"


wildcard_constraints:
    key="[0-9a-f]{16}",
    split="[0-9]+",


onstart:
    withdraw_outdated(PLAN)


onerror:
    report_errors(PLAN)


rule homology:
    input:
        PLAN.outputs,
        PLAN.receipt,


# The user's file is a setting and not an input: its stamp is in the key, and its name may hold braces.
rule stage_sequences:
    output:
        fasta=PLAN.path("{key}", "sequences.fa"),
        offsets=PLAN.path("{key}", "sequences.index"),
    log:
        PLAN.path("{key}", "stage.log"),
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * attempt, 8000),
        runtime=lambda wildcards, attempt: min(120 * attempt, 480),
    params:
        job=lambda wildcards: JOB,
        settings=lambda wildcards: PLAN.settings_json(wildcards.key),
    shell:
        "{params.job} stage {params.settings:q} --fasta {output.fasta:q} --index {output.offsets:q} 2> {log:q}"


rule index_subject:
    input:
        fasta=PLAN.path("{key}", "sequences.fa"),
    output:
        database=PLAN.path("{key}", "database.json"),
    log:
        PLAN.path("{key}", "makeblastdb.log"),
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * attempt, 8000),
        runtime=lambda wildcards, attempt: min(120 * attempt, 480),
    params:
        job=lambda wildcards: JOB,
        settings=lambda wildcards: PLAN.settings_json(wildcards.key),
    shell:
        "{params.job} index_subject {params.settings:q} --fasta {input.fasta:q} --database {output.database:q}"
        " 2> {log:q}"


# One thread each: separate processes scale better than BLAST's threads.
rule search_split:
    input:
        unpack(lambda wildcards: PLAN.inputs[wildcards.key]),
    output:
        hits=PLAN.path("{key}", f"{{split}}-of-{PLAN.splits}.tsv"),
    log:
        PLAN.path("{key}", f"{{split}}-of-{PLAN.splits}.log"),
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: min(2000 * 2 ** (attempt - 1), 32000),
        runtime=lambda wildcards, attempt: min(240 * 2 ** (attempt - 1), 1440),
    params:
        job=lambda wildcards: JOB,
        settings=lambda wildcards: PLAN.settings_json(wildcards.key),
        splits=PLAN.splits,
    shell:
        "{params.job} search_split {params.settings:q} --fasta {input.query:q} --index {input.query_index:q}"
        " --database {input.database:q} --split {wildcards.split} --splits {params.splits}"
        " --output {output.hits:q} 2> {log:q}"


if PLAN.command == "blast":

    rule gather_hits:
        input:
            **PLAN.inputs[PLAN.final],
        output:
            hits=PLAN.outputs[0],
            summary=PLAN.outputs[1],
            receipt=PLAN.receipt,
        log:
            PLAN.path(PLAN.final, "gather.log"),
        threads: 1
        resources:
            mem_mb=lambda wildcards, attempt: min(1000 * attempt, 4000),
            runtime=lambda wildcards, attempt: min(120 * attempt, 480),
        params:
            job=lambda wildcards: JOB,
            settings=lambda wildcards: PLAN.settings_json(PLAN.final),
            parts=lambda wildcards, input: Path(input.parts[0]).parent,
            splits=PLAN.splits,
        shell:
            "{params.job} gather_hits {params.settings:q} --index {input.query_index:q} --database {input.database:q}"
            " --parts {params.parts:q} --splits {params.splits}"
            " --output {output.hits:q} --summary {output.summary:q} --receipt {output.receipt:q} 2> {log:q}"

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
        threads: 1
        resources:
            mem_mb=lambda wildcards, attempt: min(500 * attempt, 2000),
            runtime=lambda wildcards, attempt: min(30 * attempt, 120),
        params:
            job=lambda wildcards: JOB,
            settings=lambda wildcards: PLAN.settings_json(wildcards.key),
            parts=lambda wildcards, input: Path(input.parts[0]).parent,
            splits=PLAN.splits,
        shell:
            "{params.job} best_hits {params.settings:q} --parts {params.parts:q} --splits {params.splits}"
            " --output {output.best:q} 2> {log:q}"

    rule reciprocal_hits:
        input:
            **PLAN.inputs[PLAN.final],
        output:
            pairs=PLAN.outputs[0],
            counts=PLAN.outputs[1],
            receipt=PLAN.receipt,
        log:
            PLAN.path(PLAN.final, "reciprocal.log"),
        threads: 1
        resources:
            mem_mb=lambda wildcards, attempt: min(1000 * attempt, 4000),
            runtime=lambda wildcards, attempt: min(60 * attempt, 240),
        params:
            job=lambda wildcards: JOB,
            settings=lambda wildcards: PLAN.settings_json(PLAN.final),
            work=lambda wildcards: PLAN.work,
        shell:
            "{params.job} reciprocal_hits {params.settings:q} --output {output.pairs:q} --summary {output.counts:q}"
            " --work {params.work:q} --receipt {output.receipt:q} 2> {log:q}"
