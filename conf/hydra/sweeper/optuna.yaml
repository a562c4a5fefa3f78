# Adaptive search by Optuna's TPE: `search.samples` trials, in rounds. Needs the optuna extra.
_target_: hydra_plugins.rntn_sweepers.OptunaSweeper
params: null          # more overrides, as in {seed: "0,1"}; the command line's win
round_size: 4         # trials that are launched together
random_trials: 8      # trials that are drawn at random, before the search adapts
