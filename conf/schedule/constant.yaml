# The rates stay as they are.
name: constant
warmup: 0.0  # the share of all steps over which the rates first rise from zero
