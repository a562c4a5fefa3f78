# A process for each core. Needs the joblib extra. JAX must not be forked, hence loky.
defaults:
  - joblib

backend: loky
n_jobs: -1
batch_size: 1
