# shotflow: from raw tokamak shots to trusted, fast models and a paper's figures.

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/rules/captions/workflow.rst"


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        plan.targets(plan.folders),


rule label_archives:
    input:
        plan.targets(plan.archives),


include: "workflow/rules/settings.smk"
include: "workflow/rules/shots.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/archive.smk"
