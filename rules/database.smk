rule pack:
    input:
        genomes=lambda wildcards: ancient(
            wiring.user_files(file.path for reference in references_of(wildcards) for file in reference.files)
        ),
    output:
        packed=temp(BUILD.packed("{batch}")),
        repeats=temp(BUILD.repeats("{batch}")),
        annotation=temp(BUILD.annotation("{batch}")),
    log:
        BUILD.log("pack-{batch}"),
    resources:
        **needs.requested(lambda wildcards: needs.pack(BUILD, wildcards.batch, SETTINGS)),
    params:
        job=job("database.pack", references=references_of, settings=SETTINGS),
    shell:
        "{params.job} --packed {output.packed:q} --repeats {output.repeats:q} --annotation {output.annotation:q}"
        " 2> {log:q}"


rule catalog:
    input:
        packed=[BUILD.packed(batch) for batch in BUILD.batches],
        annotations=[BUILD.annotation(batch) for batch in BUILD.batches],
    output:
        catalog=BUILD.catalog,
    log:
        BUILD.log("catalog"),
    localrule: True
    params:
        job=job("database.catalog", recipe=BUILD.recipe, settings=SETTINGS),
    shell:
        "{params.job} --packed {input.packed:q} --catalog {output.catalog:q} 2> {log:q}"


rule index:
    input:
        catalog=BUILD.catalog,
        packed=[BUILD.packed(batch) for batch in BUILD.batches],
    output:
        shard=BUILD.shard("{shard}"),
    log:
        BUILD.log("index-{shard}"),
    resources:
        **needs.requested(needs.index(BUILD, SETTINGS)),
    params:
        job=job("database.index", settings=SETTINGS),
    shell:
        "{params.job} --number {wildcards.shard} --catalog {input.catalog:q} --packed {input.packed:q}"
        " --shard {output.shard:q} 2> {log:q}"


for level in range(1, BUILD.mask_tree.height + 1):

    rule:
        name:
            f"unite_masks_level_{level}"
        input:
            masks=lambda wildcards, level=level: BUILD.masks_below(level, wildcards.node),
        output:
            mask=temp(BUILD.mask(level, "{node}")),
        log:
            BUILD.log(f"mask-level{level}-{{node}}"),
        localrule: True
        params:
            job=job("database.unite_masks", key=DATABASE.build),
        shell:
            "{params.job} --masks {input.masks:q} --mask {output.mask:q} 2> {log:q}"


rule publish:
    input:
        catalog=BUILD.catalog,
        shards=BUILD.shards,
        annotations=[BUILD.annotation(batch) for batch in BUILD.batches],
        mask=BUILD.mask(BUILD.mask_tree.height, 0),
    output:
        done=BUILD.done,
    log:
        BUILD.log("publish"),
    localrule: True
    params:
        job=job("database.publish", database=DATABASE, base=BUILD.recipe.base, base_key=BUILD.recipe.base_key),
    shell:
        "{params.job} --catalog {input.catalog:q} --shards {input.shards:q} --mask {input.mask:q}"
        " --done {output.done:q} 2> {log:q}"
