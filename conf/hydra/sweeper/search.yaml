# Hydra's grid, times `search.samples` seeded draws from the ranges.
_target_: hydra_plugins.rntn_sweepers.SearchSweeper
params: null          # more overrides, as in {seed: "0,1"}; the command line's win
max_batch_size: null  # jobs given to the launcher at a time; null is all of them
