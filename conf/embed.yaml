# rntn embed. With no embedding.corpus, data and split say whose training sentences are the corpus.
defaults:
  - _self_
  - embedding: sgns
  - data: sst5
  - split: standard

out: null             # the run's folder, or with -m the sweep's; by default under outputs/
overwrite: false
