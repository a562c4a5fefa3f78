# @package _global_
# Where all of rntn's commands differ from Hydra's defaults. A run keeps its own config and log.
defaults:
  - override /hydra/sweeper: search
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  # While these three are left as they are, `out` decides, or else each run names its own folder.
  run:
    dir: ${hydra.runtime.output_dir}
  sweep:
    dir: ${hydra.runtime.cwd}/outputs
    subdir: ${hydra.runtime.output_dir}
