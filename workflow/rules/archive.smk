rule label_batch:
    """Apply a saved state model to a batch of an archive's shots."""
    input:
        settings=settings("label_batch-{batch}"),
        lent=planned(lambda archive, _: archive.lenders(archive.raw_inputs + archive.model_inputs)),
    output:
        directory(folder.part("{batch}")),
    log:
        folder.log("label-{batch}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    shell:
        stage(
            "label_batch",
            "--batch {wildcards.batch} --out {output:q}",
        )


rule write_catalogue:
    """Join the batches into the archive's tables."""
    input:
        settings=settings("catalogue"),
        parts=planned(lambda archive, _: [*map(archive.folder.part, archive.batches)]),
    output:
        [folder.catalogue(table) for table in CATALOGUE],
    log:
        folder.log("catalogue"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        root=planned(lambda study, _: study.folder.root),
    shell:
        stage(
            "write_catalogue",
            "--parts {input.parts:q} --out {params.root:q}",
        )
