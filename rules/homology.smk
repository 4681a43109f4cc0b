# `metashard blast` and `metashard rbh`. `key` is the digest of a task; the plan says which files each task waits for.
from metashard.blast.plan import make_plan
from metashard.errors import exit_on_error
from metashard.workflow import commands, homology

with exit_on_error():
    PLAN = make_plan(config)
    homology.require_own_outputs(PLAN)
    for step in PLAN.steps.values():
        step.save()

WORK, JOB, NEEDS = PLAN.work, commands.job_command(PLAN.work), homology.requested


wildcard_constraints:
    key="[0-9a-f]{16}",
    split="[0-9]+",


onstart:
    homology.start(PLAN)


onsuccess:
    homology.succeed(PLAN)


onerror:
    homology.report_errors(PLAN)


rule homology:
    input:
        PLAN.outputs,
        PLAN.done,


rule stage_sequences:
    input:
        task=ancient(WORK / "{key}/task.json"),
        source=lambda wildcards: commands.user_files(PLAN.steps[wildcards.key].files),
    output:
        fasta=WORK / "{key}/sequences.fa",
        offsets=WORK / "{key}/sequences.index",
    log:
        WORK / "{key}/stage.log",
    resources:
        **NEEDS(mem_mb=2000, minutes=120),
    shell:
        JOB % "homology.stage --task {input.task:q} --fasta {output.fasta:q} --index {output.offsets:q}"


rule index_subject:
    input:
        task=ancient(WORK / "{key}/task.json"),
        fasta=WORK / "{key}/sequences.fa",
    output:
        WORK / "{key}/database.json",
    log:
        WORK / "{key}/makeblastdb.log",
    resources:
        **NEEDS(mem_mb=2000, minutes=120),
    shell:
        JOB % "homology.index_subject --task {input.task:q} --fasta {input.fasta:q} --database {output:q}"


# One thread each: separate processes scale better than BLAST's threads.
rule search_split:
    input:
        unpack(lambda wildcards: PLAN.inputs[wildcards.key]),
        task=ancient(WORK / "{key}/task.json"),
    output:
        WORK / "{key}/{split}-of-{splits}.tsv",
    log:
        WORK / "{key}/{split}-of-{splits}.log",
    resources:
        **NEEDS(mem_mb=2000, minutes=240),
    shell:
        JOB % "homology.search_split --task {input.task:q} --query {input.query:q} --database {input.database:q}"
        " --split {wildcards.split} --splits {wildcards.splits} --hits {output:q}"


if PLAN.command == "blast":

    rule gather_hits:
        input:
            **PLAN.inputs[PLAN.final],
            task=ancient(WORK / PLAN.final / "task.json"),
        output:
            [*PLAN.outputs, PLAN.done],
        log:
            WORK / PLAN.final / "gather.log",
        resources:
            **NEEDS(mem_mb=1000, minutes=120),
        shell:
            JOB % "homology.gather_hits --task {input.task:q} --query {input.query:q} --database {input.database:q}"
            " --parts {input.parts:q} --outputs {output:q}"

else:

    # A moment's work for each pair of proteomes: not worth a cluster job.
    rule best_hits:
        input:
            unpack(lambda wildcards: PLAN.inputs[wildcards.key]),
            task=ancient(WORK / "{key}/task.json"),
        output:
            WORK / "{key}/best.tsv",
        log:
            WORK / "{key}/best.log",
        localrule: True
        shell:
            JOB % "homology.best_hits --task {input.task:q} --parts {input.parts:q} --best {output:q}"

    # A file of arguments, @<(...), holds a list too long for a command.
    rule reciprocal_hits:
        input:
            **PLAN.inputs[PLAN.final],
            task=ancient(WORK / PLAN.final / "task.json"),
        output:
            [*PLAN.outputs, PLAN.done],
        log:
            WORK / PLAN.final / "reciprocal.log",
        resources:
            **NEEDS(mem_mb=1000, minutes=60),
        shell:
            JOB % "homology.reciprocal_hits --task {input.task:q} --outputs {output:q}"
            " @<(printf '%s\\n' --best {input.best:q})"
