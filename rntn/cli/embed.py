"""`rntn embed`."""

from collections.abc import Sequence

from rntn.cli.hydra_app import parse, run_jobs
from rntn.compilation import keep_compiled


def main(arguments: Sequence[str]) -> None:
    app, overrides, multirun = parse("embed", arguments)
    keep_compiled()
    from rntn.runs.embed import check, embed_job

    run_jobs(app, overrides, multirun, check, embed_job)
