# A sample's reads are cut into pieces. Each chunk of them is queried against each part of the database, a chunk's hit
# tables are merged in a tree, and the merged tables give the profile. A part is a shard, or several that fit in a job.


rule split:
    input:
        task=ancient(WORK / "samples/{sample}/task.json"),
        database=ancient(DATABASE),
        reads=lambda wildcards: reads_of(sample_of(wildcards)),
    output:
        pieces=temp(WORK / "samples/{sample}/pieces"),  # chunk 0 of 4 is every fourth block, from the first
        names=WORK / "samples/{sample}/names",
        selection=WORK / "samples/{sample}/selection",  # the species that the screen chose
    log:
        WORK / "logs/{sample}/split.log",
    threads: lambda wildcards: min(sample_of(wildcards).threads, 6)
    resources:
        **needs.requested(lambda wildcards: needs.split(RUN, sample_of(wildcards))),
    shell:
        JOB % "classify.split --tasks {input.task:q} --database {input.database[0]:q} --pieces {output.pieces:q}"
        " --threads {threads}"


rule query:
    input:
        task=ancient(WORK / "samples/{sample}/task.json"),
        database=ancient(DATABASE),
        pieces=WORK / "samples/{sample}/pieces",
        names=WORK / "samples/{sample}/names",
        selection=WORK / "samples/{sample}/selection",
    output:
        hit_table(0, "{part}"),
    log:
        WORK / "logs/{sample}" / ("query-chunk{chunk}-part{part}.log" if RUN.parts > 1 else "query-chunk{chunk}.log"),
    threads: lambda wildcards: sample_of(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.query(RUN, sample_of(wildcards))),
    params:
        part=lambda wildcards: wildcards.get("part", 0),
    shell:
        JOB % "classify.query --tasks {input.task:q} --database {input.database[0]:q} --pieces {input.pieces:q}"
        " --chunk {wildcards.chunk} --part {params.part} --hits {output:q} --threads {threads}"


for level, nodes in enumerate(RUN.hit_tree, 1):

    rule:
        name:
            f"merge_level_{level}"
        input:
            task=ancient(WORK / "samples/{sample}/task.json"),
            database=ancient(DATABASE),
            tables=lambda wildcards, level=level, nodes=nodes: [
                str(hit_table(level - 1, child)).format(**wildcards) for child in nodes[int(wildcards.get("node", 0))]
            ],
        output:
            hit_table(level, "{node}"),
        log:
            WORK / "logs/{sample}" / f"merge-chunk{{chunk}}-level{level}{'-{node}' if len(nodes) > 1 else ''}.log",
        threads: lambda wildcards: min(sample_of(wildcards).threads, 2)
        resources:
            **needs.requested(lambda wildcards: needs.merge(sample_of(wildcards))),
        shell:
            JOB % "classify.merge --task {input.task:q} --database {input.database[0]:q} --tables {input.tables:q}"
            " --hits {output:q} --threads {threads}"


rule profile:
    input:
        task=ancient(WORK / "profiles/{sample}.{key}/task.json"),
        database=ancient(DATABASE),
        names=WORK / "samples/{sample}/names",
        selection=WORK / "samples/{sample}/selection",
        hits=lambda wildcards: [
            WORK / "samples" / wildcards.sample / name for name in sample_of(wildcards).query.merged
        ],
    output:
        profile=WORK / "profiles/{sample}.{key}/profile",
        tracks=WORK / "profiles/{sample}.{key}/tracks",
        reads=WORK / "profiles/{sample}.{key}/reads.parquet",
    log:
        WORK / "logs/{sample}/profile-{key}.log",
    threads: lambda wildcards: sample_of(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.profile(RUN, sample_of(wildcards))),
    shell:
        JOB % "classify.profile --tasks {input.task:q} --database {input.database[0]:q} --threads {threads}"


# Where scattering gains nothing, one job calls the stages above and writes the same files: for a batch of small
# samples, for a sample of one chunk against one part, and for amplicons, which need only the last stage.
rule classify:
    input:
        task=ancient(WORK / "batches/{batch}/task.json"),
        database=ancient(DATABASE),
        reads=lambda wildcards: reads_of(*RUN.batches[wildcards.batch].members),
    output:
        WORK / "batches/{batch}/done",
    log:
        WORK / "logs/{batch}/classify.log",
    threads: lambda wildcards: RUN.batches[wildcards.batch].threads
    resources:
        **needs.requested(lambda wildcards: needs.all_stages(RUN, RUN.batches[wildcards.batch])),
    shell:
        JOB % "batch.all_stages --task {input.task:q} --database {input.database[0]:q} --done {output:q}"
        " --threads {threads}"
