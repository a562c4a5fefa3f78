# Jobs of the same shapes share their data and their compiled program.
_target_: hydra_plugins.rntn_launcher.FusedLauncher
mode: auto       # vmap: one program a device; threads: a job a core; auto: threads on a CPU
max_fused: 256   # runs in one program, if they fit the devices' memory
workers: null    # threads; null is one for each core
