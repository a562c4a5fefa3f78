# The rates fall in a straight line to zero at the last step.
name: linear
warmup: 0.0  # the share of all steps over which the rates first rise from zero
