# @package _global_
# Each leaf is the mean of a transformer's states at its word's pieces. See docs/encoders.md.
encoder:
  _target_: rntn.models.encoders.pretrained.Pretrained
  name: sentence-transformers/all-MiniLM-L6-v2  # a name on the Hugging Face Hub, or a folder
  freeze: true    # false fine-tunes it, at optimizer.encoder_lr
  dim: null       # the width of a learned word vector beside each state
  revision: null  # the Hub's branch, tag or commit; a run records the exact one

regularise: {pretrained_dropout: 0.1}
