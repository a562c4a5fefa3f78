# @package _global_
# The tuning that each composer had: rntn train -m search=composer model=rnn,mvrnn,rntn seed=100
search:
  samples: 10
  space:
    optimizer.lr: tag(log, interval(0.04, 0.12))
    optimizer.word_lr: tag(log, interval(0.1, 0.25))
    optimizer.tensor_lr_scale: tag(log, interval(0.04, 0.12))
    regularise.word_dropout: interval(0.04, 0.15)
    regularise.leaf_dropout: interval(0.3, 0.5)
    regularise.output_dropout: interval(0.0, 0.15)
    regularise.l2: tag(log, interval(0.0003, 0.01))
    regularise.l2_tensor: tag(log, interval(0.15, 0.6))
    train.length_power: interval(-0.3, 0.0)
