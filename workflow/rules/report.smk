rule draw_exhibit:
    """Draw one figure, and write its table."""
    input:
        settings=settings("draw_exhibit-{exhibit}"),
        metrics=folder.metrics,
        dataset=folder.dataset,
        trials=planned(lambda study, _: study.all_trials()),
        fits=planned(lambda study, job: study.exhibit_fits(job.exhibit)),
        model=folder.model_files,
        rows=planned(lambda study, job: study.exhibit_rows(job.exhibit)),
        networks=own_networks,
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
        folder.log("draw_exhibit-{exhibit}"),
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
        stage("draw_exhibit", "--name {wildcards.exhibit} --root {params.root:q}")


rule write_report:
    """Put all exhibits and the shot viewer in one HTML file."""
    input:
        settings=settings("write_report"),
        metrics=folder.metrics,
        provenance=folder.provenance,
        sections=planned(lambda study, _: [*map(study.folder.section, study.exhibits)]),
        figures=planned(lambda study, _: [study.folder.figure(e, "png") for e in study.exhibits]),
        dataset=folder.dataset,
        model=folder.model_files,
        networks=own_networks,
    output:
        folder.report,
    log:
        folder.log("write_report"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        root=planned(lambda study, _: study.folder.root),
    shell:
        stage("write_report", "--root {params.root:q}")
