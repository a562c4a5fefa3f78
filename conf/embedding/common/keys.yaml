# Every kind of embedding accepts all of these, so that one sweep can mix kinds. A kind ignores
# the keys that it has no use for, and they are no part of its identity.

# Where the vectors come from
path: null            # file: GloVe text, word2vec text or binary, rntn embed's folder, or bundled
corpus: null          # text, a table, an archive, a folder, or imdb; null is the training sentences
encoding: utf-8       # the corpus's, such as cp1252 or utf-16
text_column: text     # in a corpus that is a table: a name, or a position from 0
tokenizer: treebank   # whitespace | treebank | tweet
informal: true        # decode entities, put back apostrophes, set emoji apart, as prediction does
min_count: 5          # rarer words are dropped
phrases: false        # join pairs such as las_vegas before training
init: null            # sgns, cbow, glove: a vector file to start from

# Training
dim: 100
window: 5
epochs: 5
lr: 0.6               # AdaGrad's rate
seed: 0
workers: 2            # CPU cores that train at once; the result depends on it, not on the machine

# sgns and cbow
objective: negative   # negative | hierarchical | nce | softmax
negatives: 5          # noise words for each pair
subsample: 1.0e-3     # thins words more frequent than this; 0 keeps all
smoothing: 0.75       # the power on counts, for noise words and for PMI's contexts

# glove
x_max: 10.0           # counts above this have full weight

# lsa
context: words        # words (within the window) | documents (lines)
weighting: ppmi       # counts | pmi | ppmi | tfidf
shift: 1.0            # PMI is lowered by the logarithm of this
reducer: svd          # svd | pca | nmf | lda

# Afterwards
retrofit: null        # wordnet | ppdb | framenet | a lexicon file
keep: 50000           # a tree model keeps the first rows, as well as the treebank's words
freeze: true          # false lets a tree model tune the vectors
project: true         # false spares vectors the projection if they have the model's width already
