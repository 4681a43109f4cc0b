rule profile:
    input:
        ledger=RUN.ledger("{sample}"),
        hits=lambda wildcards: RUN.roots(wildcards.sample),
    output:
        **RUN.profile_files("{sample}", "{profile}"),
    log:
        RUN.log("{sample}", "profile-{profile}"),
    conda:
        "../envs/metashard.yaml"
    threads: sample_threads
    resources:
        **needs.requested(lambda wildcards: needs.profile(RUN, wildcards.sample)),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} profile {wildcards.sample} {threads} 2> {log:q}"


rule gather:
    input:
        database=PLAN.awaited_database,
        samples=[path for sample in RUN.samples for path in RUN.gathered(sample)],
    output:
        receipt=RUN.receipt,
        results=RUN.outputs,
    log:
        RUN.log("run", "gather"),
    localrule: True
    conda:
        "../envs/metashard.yaml"
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} gather 2> {log:q}"
