"""`rntn train`."""

import logging
import os
from collections.abc import Sequence

from rntn.cli.hydra_app import parse, raise_if_any, run_jobs
from rntn.compilation import keep_compiled
from rntn.tasks.accuracy import summary

log = logging.getLogger(__name__)


def main(arguments: Sequence[str]) -> None:
    app, overrides, multirun = parse("train", arguments)
    keep_compiled()
    if app.name == "parser" or (app.config_path and "treebank" in app.compose([])):
        from rntn.runs import parser

        return run_jobs(app, overrides, multirun, parser.check, parser.parser_job)

    from rntn.runs.train import sweep_all, train_job

    if not multirun:
        run = train_job(app.compose(overrides))
        for split in ("dev", "test"):
            if split in run.metrics:
                print(f"{split:5}{summary(run.metrics[split])}")
        print(f"run  {run.path}")
        return None

    [runs] = sweep_all([overrides], app)
    failed = [run for run in runs if run.metrics["status"] != "finished"]
    for run in runs:
        print(
            run.path, "failed" if run in failed else f"dev {summary(run.metrics['dev'])}", sep="  "
        )
    folder = os.path.commonpath([run.path.absolute().parent for run in runs])
    log.info(
        "%d of %d jobs finished. Next: rntn report %s", len(runs) - len(failed), len(runs), folder
    )
    raise_if_any([f"{run.path}: {run.metrics['error']}" for run in failed], len(runs))
