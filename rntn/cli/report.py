"""`rntn report`: tables, tests and plots for a sweep."""

import argparse
import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="rntn report",
        description="Print a sweep's results with error bars and significance tests, "
        "and write them as Markdown, CSV, LaTeX and HTML.",
    )
    parser.add_argument("folder", metavar="DIR", help="a sweep, a run, or any folder above some")
    parser.add_argument(
        "--figure",
        help="what to rank and compare by: fine_all, fine_root, binary_all or binary_root "
        "(default: the runs' train.select)",
    )
    parser.add_argument(
        "--ensembles", action="store_true", help="also score each system's runs as one"
    )
    parser.add_argument("--out", metavar="FOLDER", help="where the files go (default: DIR/report)")
    options = parser.parse_args(arguments)

    from rntn.reports.report import report

    found = report(options.folder, options.figure, options.ensembles)
    print(found, end="", flush=True)
    log.info("wrote report.html, .md, .tex and the CSV files to %s", found.write(options.out))
