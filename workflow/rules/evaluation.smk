rule score_model:
    """Predict the test shots with the saved model."""
    input:
        settings=settings("score_model"),
        model=folder.model_files,
        dataset=folder.dataset,
        networks=own_networks,
    output:
        rows=folder.rows("model"),
        predictions=directory(folder.predictions("model")),
    log:
        folder.log("score_model"),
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
            "--model {params.model:q} --dataset {input.dataset:q}"
            " --out {output.rows:q} --predictions {output.predictions:q}",
        )


rule score_fit:
    """Predict the test shots with one fit, for an experiment."""
    input:
        settings=settings("score_model"),
        model=folder.fit("{fit}"),
        dataset=folder.dataset,
        networks=own_networks,
    output:
        rows=folder.rows("{fit}"),
        predictions=directory(folder.predictions("{fit}")),
    log:
        folder.log("score_fit-{fit}"),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    shell:
        stage(
            "score_model",
            "--model {input.model:q} --dataset {input.dataset:q}"
            " --out {output.rows:q} --predictions {output.predictions:q}",
        )


rule fit_baselines:
    """Fit the scikit-learn baselines, and predict the test shots with them."""
    input:
        settings=settings("fit_baselines"),
        dataset=folder.dataset,
    output:
        rows=folder.rows("baselines"),
        predictions=directory(folder.baseline_predictions),
    log:
        folder.log("fit_baselines"),
    priority: LONG
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    shell:
        stage(
            "fit_baselines",
            "--dataset {input.dataset:q} --out {output.rows:q} --predictions {output.predictions:q}",
        )


rule compute_metrics:
    """Score the model and the baselines."""
    input:
        settings=settings("compute_metrics"),
        fits=planned(lambda study, _: study.competing()),
        model=folder.model_files,
        rows=folder.rows("model"),
        baselines=folder.rows("baselines"),
        dataset=folder.dataset,
        networks=own_networks,
    output:
        folder.metrics,
    log:
        folder.log("compute_metrics"),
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
        settings=settings("record_provenance"),
        fits=planned(lambda study, _: study.competing()),
        dataset=folder.dataset,
    output:
        folder.provenance,
    log:
        folder.log("record_provenance"),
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
