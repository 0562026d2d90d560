rule propose_trials:
    """Ask Optuna for a generation of trials, given the earlier ones."""
    input:
        settings=settings("propose_trials-{model}"),
        trials=planned(lambda study, job: study.trials(job.model, int(job.generation))),
        parents=saved_models,
        networks=own_networks,
    output:
        folder.proposals("{model}", "{generation}"),
    log:
        folder.log("propose_trials-{model}-{generation}"),
    priority: EARLY
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    shell:
        stage(
            "propose_trials",
            "--generation {wildcards.generation} --trials {input.trials:q} --out {output:q}",
        )


rule run_trial:
    """Train with one proposal, and score it on the validation shots."""
    input:
        settings=settings("run_trial-{model}"),
        proposals=planned(lambda study, job: study.proposals(job.model, int(job.number))),
        dataset=folder.dataset,
        parents=saved_models,
        networks=own_networks,
    output:
        directory(folder.trial("{model}", "{number}")),
    log:
        folder.log("run_trial-{model}-{number}"),
    priority: EARLY
    conda:
        ENVIRONMENT
    threads: training_threads
    resources:
        mem_mb=growing(3000),
        runtime=growing(120),
    params:
        # A checkpoint is no output, since Snakemake deletes those when a job fails.
        checkpoints=planned(lambda study, _: study.folder.checkpoints),
    shell:
        stage(
            "run_trial",
            "--number {wildcards.number} --proposals {input.proposals:q}"
            " --dataset {input.dataset:q} --checkpoints {params.checkpoints:q}"
            " --out {output:q}",
        )


rule write_journal:
    """Write a model's trials as an Optuna journal."""
    input:
        settings=settings("write_journal-{model}"),
        proposals=folder.proposals("{model}", 0),
        trials=planned(lambda study, job: study.trials(job.model)),
    output:
        folder.journal("{model}"),
    log:
        folder.log("write_journal-{model}"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    shell:
        stage(
            "write_journal",
            "--proposals {input.proposals:q} --trials {input.trials:q} --out {output:q}",
        )


rule fit_model:
    """Train with the best trial's settings."""
    input:
        settings=settings("fit_model-{fit}"),
        trials=planned(lambda study, job: study.trials(study.fits[job.fit].model)),
        teachers=planned(lambda study, job: study.teachers(job.fit)),
        dataset=folder.dataset,
        parents=saved_models,
        networks=own_networks,
    output:
        directory(folder.fit("{fit}")),
    log:
        folder.log("fit_model-{fit}"),
    priority: LONG
    conda:
        ENVIRONMENT
    threads: training_threads
    resources:
        mem_mb=growing(3000),
        runtime=growing(240),
    params:
        checkpoints=planned(lambda study, _: study.folder.checkpoints),
    shell:
        stage(
            "fit_model",
            "--trials {input.trials:q} --teachers {input.teachers:q}"
            " --dataset {input.dataset:q} --checkpoints {params.checkpoints:q}"
            " --out {output:q}",
        )


rule choose_model:
    """Calibrate and save the fit that is best on validation."""
    input:
        settings=settings("choose_model"),
        fits=planned(lambda study, _: study.competing()),
        dataset=folder.dataset,
        networks=own_networks,
    output:
        folder.model_files,
    log:
        folder.log("choose_model"),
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
            "choose_model",
            "--fits {input.fits:q} --dataset {input.dataset:q} --out {params.model:q}",
        )
