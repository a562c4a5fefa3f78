"""`rntn report`: tables, tests and plots for a sweep."""

import argparse
import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="rntn report",
        description="Print a sweep's results with error bars and significance tests, "
        "and write them as Markdown, CSV, LaTeX, HTML and PDF.",
    )
    parser.add_argument("folder", metavar="DIR", help="a sweep, a run, or any folder above some")
    parser.add_argument(
        "--metric",
        "--figure",
        help="what to rank and compare by, such as fine_root, macro_f1 or pearson "
        "(default: the runs' train.select)",
    )
    parser.add_argument(
        "--columns",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="A,B",
        help="the columns of the table of scores: metrics such as fine_root or dev_mean, "
        "settings that varied, runs, interval, best",
    )
    parser.add_argument("--label", help="the LaTeX label of that table (default: tab:DIR)")
    parser.add_argument(
        "--ensembles", action="store_true", help="also score each system's runs as one"
    )
    parser.add_argument("--out", metavar="FOLDER", help="where the files go (default: DIR/report)")
    options = parser.parse_args(arguments)

    from rntn.reports.report import report

    found = report(options.folder, options.metric, options.ensembles, options.columns)
    # The files come first, since printing ends the command if its reader has gone.
    try:
        folder = found.write(options.out, options.label)
    finally:
        print(found, end="", flush=True)
    log.info("wrote report.html, .md and .tex, and the PDF and CSV files, to %s", folder)
