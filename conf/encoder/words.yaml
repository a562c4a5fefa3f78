# Each leaf is its word's vector.
name: words
_target_: rntn.models.encoders.words.WordEncoder
dim: null  # the width of a word vector; null is the width that the composer takes
