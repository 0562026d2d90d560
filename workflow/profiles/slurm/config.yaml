# shotflow run ... -- --workflow-profile slurm
# To keep your cluster's settings, copy this folder, edit it, and give its path instead.
executor: slurm
jobs: 100
local-cores: 1
latency-wait: 60 # s; NFS may show a finished job's files late
retries: 2 # each retry doubles a rule's memory and run time

# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
# set-resources:
#   run_trial: {slurm_partition: my-gpu-partition, gpu: 1}
#   fit_model: {slurm_partition: my-gpu-partition, gpu: 1}

# On a cluster with no accounting database:
# slurm-status-command: squeue
# slurm-no-account: true

# Jobs of a few seconds are submitted together. The smallest rules are local already.
groups:
  choose_model: scoring
  score_model: scoring
  compute_metrics: scoring
  draw_exhibit: report
  write_report: report

# As in the default profile.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime, input]
scheduler: greedy
