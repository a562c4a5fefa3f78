# Each leaf is the two states of a bidirectional LSTM that reads the sentence's word vectors.
name: bilstm
_target_: rntn.models.encoders.bilstm.BiLSTM
dim: null   # the width of a word vector; null is the width that the composer takes
hidden: 64  # the width of each direction's state
layers: 1
