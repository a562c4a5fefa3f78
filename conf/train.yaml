# rntn train. Later entries win: these values, a model's tuned ones, an optimiser's, an experiment's.
# The values here are the RNTN's, from search=composer.
defaults:
  - _self_
  - data: sst5
  - split: standard
  - embedding: random
  - model: rntn
  - optimizer: adagrad
  - experiment: null
  - search: null
  - override hydra/launcher: fused

experiment: null
seed: 0               # initial weights, dropout and, unless data.seed is set, the order of the data
out: null             # the run's folder, or with -m the sweep's; by default under outputs/
overwrite: false

train:
  epochs: 20
  batch_size: 27
  select: mean        # the dev figure that picks the epoch: fine_root, ..., or the mean of them
  init: null          # a run to start from, or bundled
  word_scale: 0.1     # the standard deviation of the initial word tables
  length_power: -0.176  # weighs a phrase's loss by its length to this power

optimizer:
  lr: 0.0562          # composer, classifier and projection
  word_lr: 0.186      # word tables
  pretrained_lr_scale: 0.01  # times word_lr, for pretrained vectors with embedding.freeze=false
  tensor_lr_scale: 0.0929  # times lr, for the composer's arrays of three or more axes
  eps: 1.0e-6         # added to the squared gradients, under the root
  reset: false        # forget the optimiser's state at each epoch, as CoreNLP does

# The loss is summed over nodes and averaged over trees; each l2 adds l2 / 2 * |w|^2 to it.
regularise:
  word_dropout: 0.0615      # a word's learned rows are replaced by the unknown word's
  pretrained_dropout: 0.0   # units of pretrained vectors, before their projection
  leaf_dropout: 0.309       # units of word vectors
  cell_dropout: 0.0         # wherever a composer calls self.dropout
  output_dropout: 0.112     # units that the classifier sees
  l2: 0.0073                # the composer's matrices, and the projection
  l2_tensor: 0.323          # the composer's arrays of three or more axes
  l2_classifier: 1.0e-4
  l2_words: 1.0e-4          # the rows of the batch's words
  average: 0.999            # decay of the moving average of all weights but word tables; 0 is none
  word_average: 0.75        # the same for the word vectors, an epoch at a time

# With -m: this many seeded draws from `space`, and from intervals on the command line.
search:
  samples: 0
  seed: 0
  space: {}
