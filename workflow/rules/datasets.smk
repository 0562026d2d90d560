rule build_dataset:
    """Split the shots, fit the scalers on the training shots, and put all on one grid."""
    input:
        settings=settings("build_dataset"),
        stores=planned(lambda study, _: [study.folder.store(batch) for batch in study.batches]),
        raw=raw_files,
        parents=saved_models,
    output:
        directory(folder.dataset),
    log:
        folder.log("build_dataset"),
    priority: EARLY
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        # Snakemake deletes an output before it is made again, and this must outlive that.
        memory=planned(lambda study, _: study.folder.split_memory),
    shell:
        stage(
            "build_dataset",
            "--stores {input.stores:q} --memory {params.memory:q} --out {output:q}",
        )
