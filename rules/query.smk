rule query:
    input:
        database=PLAN.awaited_database,
        chunk=RUN.chunk("{sample}", "{chunk}"),
    output:
        hits=hit_table(0, "{shard}"),
    log:
        RUN.log("{sample}", "query-chunk{chunk}-shard{shard}"),
    conda:
        "../envs/metashard.yaml"
    threads: sample_threads
    resources:
        **needs.requested(lambda wildcards: needs.query(RUN, wildcards.sample, int(wildcards.shard))),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} query {wildcards.sample} {wildcards.chunk} {wildcards.shard} {threads} 2> {log:q}"


for level in range(1, RUN.hit_tree.height + 1):

    rule:
        name:
            f"merge_level_{level}"
        input:
            hits=lambda wildcards, level=level: RUN.hits_below(wildcards.sample, wildcards.chunk, level, wildcards.node),
        output:
            hits=hit_table(level, "{node}"),
        log:
            RUN.log("{sample}", f"merge-chunk{{chunk}}-level{level}-{{node}}"),
        conda:
            "../envs/metashard.yaml"
        threads: lambda wildcards: min(sample_threads(wildcards), 2)
        resources:
            **needs.requested(lambda wildcards: needs.merge(RUN, wildcards.sample)),
        params:
            job=lambda wildcards: JOB,
            level=level,
        shell:
            "{params.job} merge {wildcards.sample} {wildcards.chunk} {params.level} {wildcards.node} {threads}"
            " 2> {log:q}"
