# A score or a class for each pair of sentences.
name: pairs
_target_: rntn.tasks.pairs.Pairs
