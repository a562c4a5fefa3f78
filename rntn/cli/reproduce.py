"""`rntn reproduce`: the studies in experiments/."""

import argparse
from collections.abc import Sequence

from rntn.runs.studies.reproduce import DEFAULT_OUT, publish, reproduce
from rntn.runs.studies.results import STUDIES, terminal


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="rntn reproduce",
        description="Rebuild the results of Socher et al. 2013 and go past them. "
        "The same command again trains only what is missing.",
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(STUDIES)} or a .py file (default: all)",
    )
    add("--quick", action="store_true", help="brief runs on synthetic data, to check the machinery")
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an override for the jobs, such as seed=0,1 or embedding.path=FILE; may be repeated",
    )
    add(
        "--out",
        default=DEFAULT_OUT,
        metavar="DIR",
        help="for runs and results (default: %(default)s)",
    )
    add(
        "--publish",
        action="store_true",
        help="run nothing; copy DIR's results into this checkout and rewrite docs/results.md",
    )
    options = parser.parse_intermixed_args(arguments)
    if options.publish:
        if options.names or options.quick or options.set:
            parser.error("--publish takes only --out")
        print(publish(options.out))
        return

    from rntn.compilation import keep_compiled

    keep_compiled()
    reproduce(
        *options.names,
        quick=options.quick,
        overrides=options.set,
        out=options.out,
        on_results=lambda results: print(terminal(results), flush=True),
    )
