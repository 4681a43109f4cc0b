# A rule for each number of chunks. Reads are named by the plan and not as inputs: their stamps are in `sample`.
for chunks in sorted({entry.chunks for entry in RUN.samples.values()}):

    rule:
        name:
            f"split_in_{chunks}"
        output:
            ledger=RUN.ledger("{sample}"),
            chunks=[temp(RUN.chunk("{sample}", chunk)) for chunk in range(chunks)],
        log:
            RUN.log("{sample}", "split"),
        wildcard_constraints:
            sample="|".join(key for key, entry in RUN.samples.items() if entry.chunks == chunks),
        conda:
            "../envs/metashard.yaml"
        threads: lambda wildcards: min(sample_threads(wildcards), 3)
        resources:
            **needs.requested(lambda wildcards: needs.split(RUN, wildcards.sample)),
        params:
            job=lambda wildcards: JOB,
        shell:
            "{params.job} split {wildcards.sample} {threads} 2> {log:q}"
