# A class for each node. Data with pairs or with real-valued labels gets pairs or regress instead.
name: classify
_target_: rntn.tasks.classify.Classify
