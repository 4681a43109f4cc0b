# From the profiles to the results folder. The first two rules run only with the setting `confirm`.


rule blast_database:
    input:
        database=ancient(DATABASE),
    output:
        WORK / "subjects/{key}/shard{shard}/database.json",
    log:
        WORK / "logs/makeblastdb-shard{shard}-{key}.log",
    resources:
        **needs.requested(lambda wildcards: needs.blast_database(RUN.shard_bytes[int(wildcards.shard)])),
    shell:
        JOB % "confirm.blast_database --database {input.database[0]:q} --build {wildcards.key}"
        " --shard {wildcards.shard} --pointer {output:q}"


rule confirm:
    input:
        task=ancient(WORK / "opinions/{sample}.{key}/task.json"),
        reads=lambda wildcards: reads_of(sample_of(wildcards)),
        profile=lambda wildcards: (list if IS_MODULE else ancient)(profile_of(sample_of(wildcards))),
        references=[WORK / f"subjects/{RUN.report.build}/shard{n}/database.json" for n in range(len(RUN.shard_bytes))],
    output:
        WORK / "opinions/{sample}.{key}/opinion",
    log:
        WORK / "logs/{sample}/confirm-{key}.log",
    threads: lambda wildcards: sample_of(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.confirm(RUN, sample_of(wildcards))),
    shell:
        JOB % "confirm.confirm --task {input.task:q} --references {input.references:q} --opinion {output:q}"
        " --threads {threads}"


# Moves earlier results to superseded/, before Snakemake would delete them as the outputs of the report.
rule claim:
    input:
        task=ancient(RUN.claim.folder / "task.json"),
        database=ancient(DATABASE),
        # Only a new profile tells that another workflow has made its reads again.
        profiles=[profile_of(sample) for sample in RUN.samples.values() if IS_MODULE],
    output:
        RUN.draft,
    log:
        WORK / "logs/claim.log",
    localrule: True
    threads: 0  # it takes a moment, and no other job should wait for that
    shell:
        JOB % "claim.claim --task {input.task:q} --draft {output:q} >&2"


rule report:
    input:
        task=ancient(WORK / f"runs/{RUN.report.id}/task.json"),
        draft=RUN.draft,
        database=ancient(DATABASE),
        profiles=list({path: None for sample in RUN.samples.values() for path in profile_of(sample)}),
        opinions=[sample.confirm.folder / "opinion" for sample in RUN.samples.values() if sample.confirm],
    output:
        [RUN.results / name for name in RUN.report.files if snakemake_can_name(name)],
    log:
        WORK / "logs/report.log",
    threads: needs.report_threads(RUN)
    resources:
        **needs.requested(lambda wildcards: needs.report(RUN)),
    shell:
        JOB % "report.report --task {input.task:q} --draft {input.draft:q} --database {input.database[0]:q}"
        " --threads {threads}"
