rule profile:
    input:
        names=lambda wildcards: RUN.names(wildcards.sample),
        selections=lambda wildcards: RUN.selection(wildcards.sample),
        hits=lambda wildcards: RUN.merged_hits(wildcards.sample),
    output:
        profiles=RUN.profile("{sample}"),
        tracks=RUN.beside_profiles("tracks", "{sample}"),
        reads=RUN.beside_profiles("reads.parquet", "{sample}"),
    log:
        RUN.log("profile", "{sample}"),
    threads: lambda wildcards: entry(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.profile(RUN, entry(wildcards))),
    params:
        job=job(
            "profile.from_hits",
            samples=lambda wildcards: [entry(wildcards).sample],
            database=DATABASE,
            settings=SETTINGS,
        ),
    shell:
        "{params.job} --names {input.names:q} --selections {input.selections:q} --hits {input.hits:q}"
        " --profiles {output.profiles:q} --threads {threads} 2> {log:q}"


for batch in RUN.profile_batches:

    rule:
        name:
            f"profile_batch_{batch.number}"
        input:
            names=[RUN.names(sample) for sample in batch.ids],
            selections=[RUN.selection(sample) for sample in batch.ids],
            hits=RUN.merged_hits(*batch.ids),
        output:
            profiles=[RUN.profile(sample) for sample in batch.ids],
            tracks=RUN.beside_profiles("tracks", *batch.ids),
            reads=RUN.beside_profiles("reads.parquet", *batch.ids),
        log:
            RUN.log("profile", batch.label),
        threads: batch.threads
        resources:
            **needs.requested(needs.in_turn([needs.profile(RUN, member) for member in batch.members])),
        params:
            job=job("profile.from_hits", samples=batch.samples, database=DATABASE, settings=SETTINGS),
        shell:
            "{params.job} --names {input.names:q} --selections {input.selections:q} --hits {input.hits:q}"
            " --profiles {output.profiles:q} --threads {threads} 2> {log:q}"


# Amplicons need no query: each distinct sequence is classified once.
for batch in RUN.amplicon_batches:

    rule:
        name:
            f"amplicon_batch_{batch.number}"
        input:
            database=ancient(PLAN.database_done),
            shards=ancient(SHARDS),
            reads=reads_of(*batch.members),
        output:
            profiles=[RUN.profile(sample) for sample in batch.ids],
            variants=RUN.beside_profiles("variants.tsv", *batch.ids),
            tracks=RUN.beside_profiles("tracks", *batch.ids),
            reads=RUN.beside_profiles("reads.parquet", *batch.ids),
        log:
            RUN.log("amplicons", batch.label),
        resources:
            **needs.requested(needs.amplicon_batch(RUN, batch)),
        params:
            job=job("profile.from_amplicons", samples=batch.samples, database=DATABASE, settings=SETTINGS),
        shell:
            "{params.job} --profiles {output.profiles:q} 2> {log:q}"
