rule draw_exhibit:
    """Draw one figure, and write its table."""
    input:
        settings=settings("exhibit-{exhibit}"),
        metrics=folder.metrics,
        rows=planned(lambda study, job: study.exhibit_rows(job.exhibit)),
    output:
        report(
            folder.figure("{exhibit}", "png"),
            caption="captions/exhibit.rst",
            category="{study}",
            labels={"figure": "{exhibit}"},
        ),
        folder.figure("{exhibit}", "pdf"),
        folder.table("{exhibit}", "csv"),
        folder.table("{exhibit}", "tex"),
        folder.section("{exhibit}"),
    log:
        folder.log("exhibit-{exhibit}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        root=planned(lambda study, _: study.folder.root),
        caption=caption,
    shell:
        stage(
            "draw_exhibit",
            "--name {wildcards.exhibit} --root {params.root:q}",
        )


rule write_report:
    """Put all exhibits and the shot viewer in one HTML file."""
    input:
        settings=settings("report"),
        metrics=folder.metrics,
        provenance=folder.provenance,
        sections=planned(lambda study, _: [*map(study.folder.section, study.exhibits)]),
    output:
        folder.report,
    log:
        folder.log("report"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        root=planned(lambda study, _: study.folder.root),
    shell:
        stage(
            "write_report",
            "--root {params.root:q}",
        )
