# What `snakemake --cores all` runs: both tasks, on simulated shots.
# docs/config.md lists every key, and workflow/presets/ holds the presets.
out: results
budget: quick

studies:
  state:
    preset: compass-simulated
  response:
    preset: west-simulated
