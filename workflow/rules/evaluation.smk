rule score_model:
    """Predict the test shots with the saved model."""
    input:
        settings=settings("predict"),
        model=folder.model_files,
        dataset=folder.dataset,
    output:
        folder.rows("model"),
    log:
        folder.log("score-model"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        model=planned(lambda study, _: study.folder.model),
    shell:
        stage(
            "score_model",
            "--model {params.model:q} --dataset {input.dataset:q} --out {output:q}",
        )


rule score_fit:
    """Predict the test shots with one fit, for an experiment."""
    input:
        settings=settings("predict"),
        model=folder.fit("{fit}"),
        dataset=folder.dataset,
    output:
        folder.rows("{fit}"),
    log:
        folder.log("score-{fit}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    shell:
        stage(
            "score_model",
            "--model {input.model:q} --dataset {input.dataset:q} --out {output:q}",
        )


rule fit_baselines:
    """Fit the scikit-learn baselines, and predict the test shots with them."""
    input:
        settings=settings("baselines"),
        dataset=folder.dataset,
    output:
        folder.rows("baselines"),
    log:
        folder.log("baselines"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    shell:
        stage(
            "fit_baselines",
            "--dataset {input.dataset:q} --out {output:q}",
        )


rule compute_metrics:
    """Score the model and the baselines."""
    input:
        settings=settings("metrics"),
        fits=planned(lambda study, _: study.competing()),
        model=folder.model_files,
        rows=folder.rows("model"),
        baselines=folder.rows("baselines"),
        dataset=folder.dataset,
    output:
        folder.metrics,
    log:
        folder.log("metrics"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        model=planned(lambda study, _: study.folder.model),
    shell:
        stage(
            "compute_metrics",
            "--fits {input.fits:q} --model {params.model:q} --rows {input.rows:q}"
            " --baselines {input.baselines:q} --dataset {input.dataset:q} --out {output:q}",
        )


rule record_provenance:
    """Record the resolved config, versions, seeds and input hashes."""
    input:
        settings=settings("provenance"),
        fits=planned(lambda study, _: study.competing()),
        dataset=folder.dataset,
    output:
        folder.provenance,
    log:
        folder.log("provenance"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    shell:
        stage(
            "record_provenance",
            "--fits {input.fits:q} --dataset {input.dataset:q} --out {output:q}",
        )
