# The rates fall along half a cosine to zero at the last step.
name: cosine
warmup: 0.0  # the share of all steps over which the rates first rise from zero
