# Every data set accepts all of these, so that one sweep can mix data sets.
seed: null            # pins the order of the data; null follows the run's seed
lowercase: true
shape: gold           # gold | balanced | left | right: the trees' own shape, or one without syntax
supervision: phrases  # phrases | roots: which of the training labels are used
trees: dependency     # dependency | parser: keep the given dependency trees, or parse their words

# data=files: PTB trees, or tables of labelled text (CSV, TSV, JSON Lines)
train: null
dev: null             # null holds out split.dev_share of the training file
test: null
classes: null         # trees: how many; null reads it from the training labels
class_names: null
text_column: text
label_column: label
encoding: utf-8       # of the files; Excel's plain CSV is cp1252
parser: null          # tables: a parser's run folder; null is the bundled one
