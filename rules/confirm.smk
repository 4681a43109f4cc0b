rule blast_database:
    input:
        database=ancient(PLAN.database_done),
        shard=ancient(lambda wildcards: SHARDS[int(wildcards.shard)]),
    output:
        pointer=RUN.blast_database("{shard}"),
    log:
        RUN.log("makeblastdb-shard{shard}"),
    resources:
        **needs.requested(lambda wildcards: needs.blast_database(RUN.shards[SHARDS[int(wildcards.shard)]])),
    params:
        job=job("confirm.blast_database", database=DATABASE),
    shell:
        "{params.job} --number {wildcards.shard} --pointer {output.pointer:q} 2> {log:q}"


rule confirm:
    input:
        reads=lambda wildcards: reads_of(entry(wildcards)),
        profile=RUN.profile("{sample}"),
        references=[RUN.blast_database(shard) for shard in range(len(SHARDS))],
    output:
        opinion=RUN.opinion("{sample}"),
    log:
        RUN.log("confirm", "{sample}"),
    threads: lambda wildcards: entry(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.confirm(RUN, entry(wildcards))),
    params:
        job=job("confirm.confirm", sample=lambda wildcards: entry(wildcards).sample, config=PLAN.config),
    shell:
        "{params.job} --profile {input.profile:q} --references {input.references:q} --opinion {output.opinion:q}"
        " --threads {threads} 2> {log:q}"
