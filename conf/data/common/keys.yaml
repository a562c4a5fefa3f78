# Every data set accepts all of these, so that one sweep can mix data sets.
seed: null            # pins the order of the data; null follows the run's seed
lowercase: true
informal: false       # respell unknown words, read emoji as words, pass over handles and addresses
shape: gold           # gold | balanced | left | right: the trees' own shape, or one without syntax
supervision: phrases  # phrases | roots: which of the training labels are used
trees: dependency     # dependency | parser: keep the given dependency trees, or parse their words
parser: null          # a parser's run folder; null is the bundled one

# Distillation: see docs/distillation.md
teacher: null         # a run or bundled, whose probabilities become every phrase's target
unlabelled: null      # more text for it to label: a file, a folder or imdb, or a list of those
unlabelled_words: null  # from each, only this many words: of the texts most like the training ones
gold_share: 0.5       # of the target of a phrase that has a gold label

# data=files: trees (PTB, CoNLL-U, parent pointers) or tables (CSV, TSV, JSON, fastText)
train: null           # a file, or a list of files
dev: null             # null holds out split.dev_share of the training texts
test: null
encoding: utf-8       # Excel's plain CSV is cp1252
classes: null         # how many; null reads it from the training labels
class_names: null
text_column: text     # a name, a position from 0, or a list of two for sentence pairs
label_column: label   # a name, a position, or a list of them for a distribution
