# A Slurm job for each run. Needs the submitit extra. A job that is requeued resumes.
defaults:
  - submitit_slurm

cpus_per_task: 2
mem_gb: 4
timeout_min: 60
max_num_timeout: 3
array_parallelism: 64
