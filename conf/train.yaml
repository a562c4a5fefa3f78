# rntn train. Later entries of this list win, so a recipe or an experiment overrides a model's values.
# The values here are the RNTN's, from search=composer.
defaults:
  - _self_
  - data: sst5
  - split: standard
  - embedding: random
  - encoder: words
  - model: rntn
  - head: auto
  - task: classify
  - recipe: tuned
  - optimizer: adagrad
  - schedule: constant
  - logger: none
  - experiment: null
  - search: null
  - override hydra/launcher: fused

experiment: null
seed: 0               # initial weights, dropout and, unless data.seed is set, the order of the data
out: null             # the run's folder, or with -m the sweep's; by default under outputs/
overwrite: false
devices: auto         # how many local devices share each batch; auto gives each 1,024 words or more

train:
  epochs: 20
  batch_size: 27
  batches: balanced   # balanced: random, with nearly equal numbers of words; or plainly shuffled
  select: mean        # the dev metric that picks the epoch: any of the task's, or loss. `mean` is
                      # the mean of the accuracies, and for another task that task's own choice
  patience: null      # stop after this many epochs with no new best on dev
  init: null          # a run to start from, or bundled
  word_scale: 0.1     # the standard deviation of the initial word tables
  length_power: -0.176  # weighs a phrase's loss by its length to this power
  root_weight: 1.0      # and a whole tree's by this too
  class_weights: null   # balanced, or a list with a weight for each class
  label_smoothing: 0.0  # this share of each target is spread evenly over the classes
  precision: float32    # or bfloat16, for the inputs of a pretrained encoder's large products

optimizer:
  lr: ${if_adagrad:0.0562}      # encoder, composer and head
  word_lr: ${if_adagrad:0.186}  # word tables; null follows lr
  encoder_lr: 3.0e-5  # a pretrained encoder, with encoder.freeze=false
  pretrained_lr_scale: 0.01  # times word_lr, for pretrained vectors with embedding.freeze=false
  tensor_lr_scale: 0.0929  # times lr, for the weights that a composer lists as `tensors`
  eps: ${if_adagrad:1.0e-6}  # null is the optimiser's own. Our AdaGrad and Adam add it under the root
  clip: null          # the largest global norm of a gradient
  reset: false        # forget the optimiser's state at each epoch, as CoreNLP does

# The loss is summed over nodes and averaged over trees; each l2 adds l2 / 2 * |w|^2 to it.
regularise:
  word_dropout: 0.0615      # a word's learned rows are replaced by the unknown word's
  pretrained_dropout: 0.0   # units of pretrained vectors, before their projection, or of a transformer
  leaf_dropout: 0.309       # units of word vectors
  cell_dropout: 0.0         # wherever a composer calls self.dropout
  output_dropout: 0.112     # units that the head sees
  l2: 0.0073                # the matrices of the encoder and the composer
  l2_tensor: 0.323          # the weights that a composer lists as `tensors`
  l2_bias: 0.0              # the biases of the encoder and the composer
  l2_classifier: 1.0e-4     # the matrices of the head
  l2_words: 1.0e-4          # the rows of the batch's words
  average: 0.999            # decay of the moving average of all weights but word tables; 0 is none
  word_average: 0.75        # the same for the word vectors, an epoch at a time

# With train.init, the scales multiply the rates and the L2 above, which suit random first weights.
finetune:
  lr_scale: 0.02
  word_lr_scale: 0.1
  head_lr_scale: 0.3
  l2_scale: 0.0
  warmup_steps: 30  # the shortest warm-up. An optimiser's first steps are its largest

# With -m: this many seeded draws from `space`, and from intervals on the command line.
search:
  samples: 0
  seed: 0
  space: {}
