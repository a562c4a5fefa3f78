"""`rntn train`."""

import logging
import os
from collections.abc import Sequence

from rntn.cli.hydra_app import parse, raise_if_any, run_jobs, running
from rntn.cli.streams import safe
from rntn.runs.cluster import is_follower
from rntn.runs.folder import Run
from rntn.runs.multirun import run_sweep
from rntn.runs.train import as_run, tree_work
from rntn.runs.work import Work, late, run_alone
from rntn.tasks.accuracy import summary

log = logging.getLogger(__name__)

_GUIDE = """
common keys (--cfg job prints them all, with their values):
  out                   the run's folder, or with -m the sweep's; by default under outputs/
  overwrite             true replaces what the folder holds
  seed                  for the initial weights, dropout and the order of the data
  data.train, data.dev, data.test    your own trees or table, with data=files
  model.dim             the size of a phrase's vector
  train.epochs, train.batch_size
  train.select          the dev metric that picks the best epoch
  train.init            a run to start from, or bundled
  optimizer.lr, optimizer.word_lr    the learning rates of the weights and of the word tables
  regularise.l2, regularise.leaf_dropout

examples:
  rntn train data=sample                              a quick run that needs no download
  rntn train model=treelstm train.epochs=10 out=run
  rntn train data=files data.train=reviews.csv train.init=bundled
  rntn train -m model=rnn,rntn seed=0,1,2 out=sweep   then: rntn report sweep
  rntn train -m 'optimizer.lr=tag(log,interval(0.01,0.3))' search.samples=20
  rntn train --config-path run train.epochs=30        continue a run
  rntn train --config-name parser                     train the parser
"""


def main(arguments: Sequence[str]) -> None:
    command = parse("train", arguments, _GUIDE)
    if command.app.name == "parser":
        names = "check", "parser_job", "dev_f1"
        check, job, score = (late("rntn.runs.parser", name) for name in names)
        return run_jobs(command, Work(check, job, score))
    with running(tree_work()) as work:
        if command.sweep:
            _print_sweep(list(map(as_run, run_sweep(command.app, command.overrides, work))))
        else:
            folder = run_alone(command.app, command.overrides, work)
            if not is_follower():
                _print_run(Run(folder))


def _print_run(run: Run) -> None:
    for split in ("dev", "test"):
        if split in run.metrics:
            print(safe(f"{split:5}{summary(run.metrics[split])}"))
    if run.metrics.get("best_epoch") == 0:
        print("No epoch did better on dev than the starting weights, so the run kept those.")
    print(safe(f"run  {run.path}"))


def _print_sweep(runs: Sequence[Run]) -> None:
    failed = {run: run.metrics.get("error") for run in runs if run.metrics["status"] != "finished"}
    for run in runs:
        result = "failed" if run in failed else f"dev {summary(run.metrics['dev'])}"
        kept = "  (the starting weights were the best)" * (run.metrics.get("best_epoch") == 0)
        print(safe(f"{run.path}  {result}{kept}"))
    if runs:
        folder = os.path.commonpath([run.path.absolute().parent for run in runs])
        finished = len(runs) - len(failed)
        log.info("%d of %d jobs finished. Next: rntn report %s", finished, len(runs), folder)
    raise_if_any([f"{run.path}: {error}" for run, error in failed.items()], len(runs))
