rule simulate_shots:
    """Write simulated raw files."""
    input:
        settings=settings("simulate"),
    output:
        directory(folder.raw),
    log:
        folder.log("simulate"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(30),
    shell:
        stage(
            "simulate_shots",
            "--out {output:q}",
        )


rule ingest_shots:
    """Read a batch of raw shots into a Zarr signal store."""
    input:
        settings=settings("ingest-{batch}"),
        raw=planned(lambda study, _: study.folder.raw if "simulate" in study.jobs else []),
        lent=planned(lambda study, _: study.lenders(study.raw_inputs)),
    output:
        directory(folder.store("{batch}")),
    log:
        folder.log("ingest-{batch}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    shell:
        stage(
            "ingest_shots",
            "--batch {wildcards.batch} --out {output:q}",
        )
