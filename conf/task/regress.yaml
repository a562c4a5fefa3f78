# A real-valued score for each node.
name: regress
_target_: rntn.tasks.regress.Regress
