# @package _global_
# VecAvg's tuning. A mean fades as a phrase grows, so no weighting suits both words and sentences.
search:
  samples: 10
  space:
    train.length_power: interval(0.0, 2.0)
    optimizer.lr: tag(log, interval(0.05, 1.0))
    optimizer.word_lr: tag(log, interval(0.05, 0.5))
