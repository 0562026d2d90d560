rule build_dataset:
    """Split the shots, fit the scalers on the training shots, and put all on one grid."""
    input:
        settings=settings("dataset"),
        stores=planned(lambda study, _: [study.folder.store(batch) for batch in study.batches]),
        parents=planned(lambda study, _: study.lenders(study.model_inputs)),
    output:
        directory(folder.dataset),
    log:
        folder.log("dataset"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        memory=planned(lambda study, _: study.folder.split_memory),
    shell:
        stage(
            "build_dataset",
            "--stores {input.stores:q} --memory {params.memory:q} --out {output:q}",
        )
