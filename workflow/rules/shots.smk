rule simulate_shots:
    """Write simulated raw files."""
    input:
        settings=settings("simulate_shots"),
    output:
        directory(folder.simulated),
    log:
        folder.log("simulate_shots"),
    priority: EARLY
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(30),
    shell:
        stage("simulate_shots", "--out {output:q}")


rule ingest_shots:
    """Read a batch of raw shots into a Zarr signal store."""
    input:
        settings=settings("ingest_shots-{batch}"),
        raw=raw_files,
    output:
        directory(folder.store("{batch}")),
    log:
        folder.log("ingest_shots-{batch}"),
    priority: EARLY
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    shell:
        stage("ingest_shots", "--batch {wildcards.batch} --out {output:q}")
