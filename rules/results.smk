# Only these rules write into the results folder. A file of arguments, @<(...), holds lists too long for a command.
# A sample's reads.parquet is a link to the one beside its profile. That is no input, as both have one time.


# Moves earlier results to superseded/, and says so.
rule claim:
    input:
        database=ancient(PLAN.database_done),
        # Only a new profile tells that another workflow has made its reads again.
        profiles=[RUN.profile(sample) for sample in RUN.samples if IS_MODULE],
    output:
        draft=RUN.draft,
    log:
        RUN.log("claim"),
    localrule: True
    params:
        job=job(
            "results.claim",
            key=RUN.key,
            config=PLAN.config,
            samples=[entry.sample for entry in RUN.samples.values()],
            names=RUN.claimed,
            required_id=PLAN.required_id,
        ),
    shell:
        "{params.job} --draft {output.draft:q} >&2 2> {log:q}"


rule summarise:
    input:
        draft=RUN.draft,
        profiles=[RUN.profile(sample) for sample in RUN.samples],
        opinions=RUN.opinions(*RUN.samples),
    output:
        results=[RUN.results / name for name in RUN.run_files],
        verdicts=RUN.verdicts,
        listing=RUN.listing(),
    log:
        RUN.log("summarise"),
    localrule: True
    params:
        job=job("report.summarise", database=DATABASE, reporting=RUN.reporting, failures={}),
    shell:
        "{params.job} @<(printf '%s\\n' --profiles {input.profiles:q} --opinions {input.opinions:q})"
        " --draft {input.draft:q} --verdicts {output.verdicts:q} --listing {output.listing:q} 2> {log:q}"


rule report:
    input:
        draft=RUN.draft,
        verdicts=RUN.verdicts,
        profiles=lambda wildcards: RUN.profile(entry_named(wildcards).id),
    output:
        results=[RUN.results / file for file in RUN.sample_files("{name}")],
        listings=RUN.listing("{name}"),
    log:
        RUN.log("report", "{name}"),
    resources:
        **needs.requested(lambda wildcards: needs.report(RUN, entry_named(wildcards))),
    params:
        job=job("report.samples", database=DATABASE),
    shell:
        "{params.job} --draft {input.draft:q} --verdicts {input.verdicts:q} --profiles {input.profiles:q}"
        " --listings {output.listings:q} 2> {log:q}"


# For small samples, and for names that cannot be a wildcard.
for batch in RUN.report_batches:

    rule:
        name:
            f"report_batch_{batch.number}"
        input:
            draft=RUN.draft,
            verdicts=RUN.verdicts,
            profiles=[RUN.profile(sample) for sample in batch.ids],
        output:
            results=[
                RUN.results / file
                for sample in batch.samples
                for file in RUN.sample_files(sample.name)
                if snakemake_can_name(file)
            ],
            listings=[RUN.listing_of(sample) for sample in batch.ids],
        log:
            RUN.log("report", batch.label),
        resources:
            **needs.requested(needs.in_turn([needs.report(RUN, member) for member in batch.members])),
        params:
            job=job("report.samples", database=DATABASE),
        shell:
            "{params.job} --draft {input.draft:q} --verdicts {input.verdicts:q} --profiles {input.profiles:q}"
            " --listings {output.listings:q} 2> {log:q}"


rule manifest:
    input:
        draft=RUN.draft,
        listings=[RUN.listing(), *map(RUN.listing_of, RUN.samples)],
    output:
        finished=RUN.results / "manifest.json",
    log:
        RUN.log("manifest"),
    localrule: True
    params:
        job=job("results.finish", inputs=RUN.input_digests),
    shell:
        "{params.job} @<(printf '%s\\n' --listings {input.listings:q}) --draft {input.draft:q}"
        " --finished {output.finished:q} 2> {log:q}"
