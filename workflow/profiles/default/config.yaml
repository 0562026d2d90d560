# The workflow holds its own lock, which a dead run cannot leave stuck (pipeline/guard.py).
nolock: true
rerun-incomplete: true
# Settings, raw files and source reach each job as an input file (pipeline/plan.py).
rerun-triggers: [mtime, input]
scheduler: greedy
