# Genomes are named by the plan and not as inputs: their stamps are in `batch`, and their names may hold braces.
rule pack:
    output:
        packed=temp(BUILD.packed("{batch}")),
        repeats=temp(BUILD.repeats("{batch}")),
        annotation=temp(BUILD.annotation("{batch}")),
    log:
        BUILD.log("pack-{batch}"),
    conda:
        "../envs/metashard.yaml"
    resources:
        **needs.requested(lambda wildcards: needs.pack(BUILD, wildcards.batch, PLAN.settings)),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} pack {wildcards.batch} 2> {log:q}"


rule catalog:
    input:
        packed=[BUILD.packed(batch) for batch in BUILD.batches],
        annotations=[BUILD.annotation(batch) for batch in BUILD.batches],
    output:
        catalog=BUILD.catalog,
    log:
        BUILD.log("catalog"),
    localrule: True
    conda:
        "../envs/metashard.yaml"
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} catalog 2> {log:q}"


rule index:
    input:
        catalog=BUILD.catalog,
        packed=[BUILD.packed(batch) for batch in BUILD.batches],
    output:
        shard=temp(BUILD.shard("{shard}")),
    log:
        BUILD.log("index-{shard}"),
    conda:
        "../envs/metashard.yaml"
    resources:
        **needs.requested(lambda wildcards: needs.index(BUILD, PLAN.settings)),
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} index {wildcards.shard} 2> {log:q}"


for level in range(1, BUILD.mask_tree.height + 1):

    rule:
        name:
            f"unite_masks_level_{level}"
        input:
            masks=lambda wildcards, level=level: BUILD.masks_below(level, wildcards.node),
        output:
            mask=temp(BUILD.mask_node(level, "{node}")),
        log:
            BUILD.log(f"mask-level{level}-{{node}}"),
        localrule: True
        conda:
            "../envs/metashard.yaml"
        params:
            job=lambda wildcards: JOB,
            level=level,
        shell:
            "{params.job} unite_masks {params.level} {wildcards.node} 2> {log:q}"


rule publish:
    input:
        catalog=BUILD.catalog,
        shards=[BUILD.shard(shard) for shard in range(BUILD.shards)],
        annotations=[BUILD.annotation(batch) for batch in BUILD.batches],
        mask=BUILD.mask_root,
    output:
        receipt=BUILD.receipt,
    log:
        BUILD.log("publish"),
    localrule: True
    conda:
        "../envs/metashard.yaml"
    params:
        job=lambda wildcards: JOB,
    shell:
        "{params.job} publish 2> {log:q}"
