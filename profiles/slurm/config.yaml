# To change anything, copy this folder and pass the copy to --profile. docs/slurm.md explains the options.
executor: slurm
jobs: 500
cores: 4096 # without it, the submit host's cores would cap every job's threads
local-cores: 2
retries: 2 # memory and time double each time
latency-wait: 60
# Our files appear whole or not at all. Without this, a job that outlives its run and fails would delete later results.
keep-incomplete: true
# Needs no accounting database. Jobs must stay listed until the next poll: MinJobAge of 120 s or more.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
