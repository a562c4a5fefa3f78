# @package _global_
# What Socher et al. 2013 chose on dev: rntn train -m experiment=paper search=paper model=rntn
search:
  samples: 10
  space:
    model.dim: choice(25, 30)
    train.batch_size: choice(20, 30)
    optimizer.lr: tag(log, interval(0.005, 0.1))
    regularise.l2: tag(log, interval(1.0e-5, 1.0e-2))
    regularise.l2_tensor: tag(log, interval(0.01, 1.0))
