# Reads are split into chunks, each chunk is queried against each part of the database, and a chunk's hit tables are
# merged in a tree. A part is a shard, or the chosen genomes of several: which, the job learns from the selection.
# The database is `ancient`: its digest is in the paths, so its files' times say nothing.


for chunks in sorted({sample.chunks for sample in RUN.samples.values()}):

    rule:
        name:
            f"split_in_{chunks}"
        input:
            database=ancient(PLAN.database_done),
            reads=lambda wildcards: reads_of(entry(wildcards)),
        output:
            names=RUN.names("{sample}", chunks),
            selection=RUN.selection("{sample}", chunks),
            chunks=[temp(RUN.chunk("{sample}", chunk, chunks)) for chunk in range(chunks)],
        log:
            RUN.log("split", "{sample}"),
        threads: lambda wildcards: min(entry(wildcards).threads, 3)
        resources:
            **needs.requested(lambda wildcards: needs.split(RUN, entry(wildcards))),
        params:
            job=job(
                "classify.split",
                sample=lambda wildcards: entry(wildcards).sample,
                declared=lambda wildcards: entry(wildcards).declared,
                database=DATABASE,
                settings=SETTINGS,
            ),
        shell:
            "{params.job} --names {output.names:q} --chunks {output.chunks:q} --selection {output.selection:q}"
            " --threads {threads} 2> {log:q}"


rule query:
    input:
        database=ancient(PLAN.database_done),
        shards=ancient(SHARDS),
        selection=lambda wildcards: RUN.selection(wildcards.sample),
        chunk=lambda wildcards: RUN.chunk(wildcards.sample, wildcards.chunk),
    output:
        hits=hit_table(0, "{part}"),
    log:
        RUN.log("query-chunk{chunk}-part{part}", "{sample}"),
    threads: lambda wildcards: entry(wildcards).threads
    resources:
        **needs.requested(lambda wildcards: needs.query(RUN, entry(wildcards))),
    params:
        job=job("classify.query", database=DATABASE, settings=SETTINGS, parts=RUN.parts),
    shell:
        "{params.job} --part {wildcards.part} --selection {input.selection:q} --chunk {input.chunk:q}"
        " --hits {output.hits:q} --threads {threads} 2> {log:q}"


for level in range(1, RUN.hit_tree.height + 1):

    rule:
        name:
            f"merge_level_{level}"
        input:
            tables=lambda wildcards, level=level: RUN.hits_below(
                wildcards.sample, wildcards.chunk, level, wildcards.node
            ),
        output:
            hits=hit_table(level, "{node}"),
        log:
            RUN.log(f"merge-chunk{{chunk}}-level{level}-{{node}}", "{sample}"),
        threads: lambda wildcards: min(entry(wildcards).threads, 2)
        resources:
            **needs.requested(lambda wildcards: needs.merge(RUN, entry(wildcards))),
        params:
            job=job("classify.merge", database=DATABASE, settings=SETTINGS),
        shell:
            "{params.job} --tables {input.tables:q} --hits {output.hits:q} --threads {threads} 2> {log:q}"


# Small samples get the same files from one job for a batch. Snakemake prefers a rule without wildcards.
for batch in RUN.classify_batches:

    rule:
        name:
            f"classify_batch_{batch.number}"
        input:
            database=ancient(PLAN.database_done),
            shards=ancient(SHARDS),
            reads=reads_of(*batch.members),
        output:
            names=[RUN.names(sample) for sample in batch.ids],
            selections=[RUN.selection(sample) for sample in batch.ids],
            hits=RUN.merged_hits(*batch.ids),
        log:
            RUN.log("classify", batch.label),
        threads: batch.threads
        resources:
            **needs.requested(needs.classify_batch(RUN, batch)),
        params:
            job=job(
                "classify.small_samples",
                samples=batch.samples,
                declared=[member.declared for member in batch.members],
                database=DATABASE,
                settings=SETTINGS,
                parts=RUN.parts,
            ),
        shell:
            "{params.job} --names {output.names:q} --selections {output.selections:q} --hits {output.hits:q}"
            " --threads {threads} 2> {log:q}"
