"""`rntn embed`."""

from collections.abc import Sequence

from rntn.cli.hydra_app import parse, run_jobs
from rntn.runs.work import Work, late

_GUIDE = """
examples:
  rntn embed embedding=sgns embedding.corpus=reviews.txt embedding.dim=100 out=vectors
  rntn embed -m embedding=cbow,glove embedding.window=2,5 out=sweep
  rntn embed --cfg job       print every setting
"""


def main(arguments: Sequence[str]) -> None:
    names = "check", "embed_job", "embed_folder"
    check, job, folder = (late("rntn.runs.embed", name) for name in names)
    run_jobs(parse("embed", arguments, _GUIDE), Work(check, job, folder=folder))
