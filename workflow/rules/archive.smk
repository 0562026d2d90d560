rule label_batch:
    """Apply a saved state model to a batch of an archive's shots."""
    input:
        settings=settings("label_batch-{batch}"),
        raw=raw_files,
        model=saved_models,
        networks=own_networks,
    output:
        directory(archive_folder.labelled_batch("{batch}")),
    log:
        folder.log("label_batch-{batch}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    shell:
        stage("label_batch", "--batch {wildcards.batch} --out {output:q}")


rule write_catalogue:
    """Join the batches into the archive's tables."""
    input:
        settings=settings("write_catalogue"),
        parts=planned(lambda archive, _: [*map(archive.folder.labelled_batch, archive.batches)]),
    output:
        archive_folder.catalogue,
    log:
        folder.log("write_catalogue"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        root=planned(lambda archive, _: archive.folder.root),
    shell:
        stage("write_catalogue", "--parts {input.parts:q} --out {params.root:q}")
