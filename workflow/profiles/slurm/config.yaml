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

# A chain of short jobs is submitted as one. The smallest rules are local already.
# Group no jobs that can run side by side: the group would ask one node for the sum of their needs.
groups:
  choose_model: scoring
  score_model: scoring
  compute_metrics: scoring

# As in the default profile.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime, input]
scheduler: greedy
