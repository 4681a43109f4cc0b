rule blast_database:
    input:
        database=PLAN.awaited_database,
    output:
        pointer=RUN.blast_database("{shard}"),
    log:
        RUN.log("run", "makeblastdb-shard{shard}"),
    conda:
        "../envs/metashard.yaml"
    resources:
        **needs.requested(lambda wildcards: needs.blast_database(RUN, int(wildcards.shard))),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} blast_database {wildcards.shard} 2> {log:q}"


rule confirm:
    input:
        profile=lambda wildcards: RUN.profile_files(wildcards.sample)["profile"],
        references=RUN.blast_databases,
    output:
        opinion=RUN.opinion("{sample}", "{profile}"),
    log:
        RUN.log("{sample}", "confirm-{profile}"),
    conda:
        "../envs/metashard.yaml"
    threads: sample_threads
    resources:
        **needs.requested(lambda wildcards: needs.confirm(RUN, wildcards.sample)),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} confirm {wildcards.sample} {threads} 2> {log:q}"
