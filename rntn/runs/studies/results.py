"""Each study's results as a file, and the page that is assembled from whichever files exist."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.reports.tables import Table, markdown_text, to_markdown, to_terminal
from rntn.runs.studies.published import UNCHECKED
from rntn.storage import printable, read_json, write_json, write_text

Results = dict[str, Any]

FORMAT = 1
STUDIES = (
    "main",
    "binary",
    "analyses",
    "beyond",
    "treelstm",
    "pretrained",
    "finetuned",
    "distillation",
    "sick",
    "tensor",
    "dimension",
    "embeddings",
    "supervision",
    "shapes",
    "size",
    "reconstruction",
    "features",
)
"""The studies that ship, in the order in which they are run and shown."""

_INTRODUCTION = f"""\
# Results

`rntn reproduce` writes this page from its runs; [reproduce.md](reproduce.md) says how.

- Scores are on test: the mean ± the standard deviation over seeds, with accuracies in percent.
  Epochs and settings are chosen on dev. "All" counts every labelled node, and "root" whole
  sentences. The list under a table gives every setting that differs between its rows.
- Binary scores count the nodes that are not neutral. Unless a table says otherwise they come from
  the five-class model, which says positive where p3 + p4 > p0 + p1.
- A p-value is the larger of one over sentences (McNemar's, or a bootstrap) and one over seeds
  (Welch's), each with Holm's correction within its column or claim. Significant means under 0.05.
  One seed of a random method decides nothing.
- Published scores are from Socher et al. 2013 unless another paper is named. {UNCHECKED} marks
  one that has not been checked against the paper or a source that quotes it.
- A time is the sum of the runs' own times. Runs go side by side and studies share them, so the
  wait is shorter. Other work on the machine lengthens it; [benchmarks](benchmarks.md) has timings.
"""
_VERDICTS = (
    "Held: significant in the claimed direction, or a mean as good as the published score; a "
    "claim that nothing is better holds if nothing is significantly better. Did not hold: "
    "significant the other way, or a 95% interval wholly worse than the published score. Not "
    "shown: neither. Claims are paraphrased."
)


def write_results(folder: Path, results: Results) -> None:
    """`<study>.json`, with each plot beside it as an SVG file."""
    blocks = []
    for number, block in enumerate(results["blocks"], 1):
        if "svg" in block:
            block = {k: v for k, v in block.items() if k != "svg"} | {
                "image": f"{results['name']}-{number}.svg"
            }
            write_text(folder / block["image"], results["blocks"][number - 1]["svg"])
        blocks.append(block)
    write_json(folder / f"{results['name']}.json", results | {"blocks": blocks})


def read_results(folder: Path) -> list[Results]:
    found = {}
    for path in sorted(folder.glob("[!.]*.json")):
        results = found[path.stem] = read_json(path)
        if not isinstance(results, dict) or results.get("format") != FORMAT:
            raise InputError(f"{path}: not a study's results in format {FORMAT}; delete it")
    return [found[name] for name in dict.fromkeys([*STUDIES, *found]) if name in found]


def page(studies: Sequence[Results], images: str) -> str:
    """Markdown. `images` is the way from the page to the folder of results."""
    parts = [_INTRODUCTION]
    if any(study["quick"] for study in studies):
        parts.append(
            "**Quick mode: brief runs on synthetic data. They say nothing of the paper.**\n"
        )
    if missing := [name for name in STUDIES if name not in {study["name"] for study in studies}]:
        parts.append(f"Not run: {', '.join(f'`{name}`' for name in missing)}.\n")
    parts += map(to_markdown, _claim_tables(studies))
    for study in studies:
        parts.append(f"## {study['title']}\n\n{study['text']}\n")
        for block in study["blocks"]:
            if "image" in block:
                name, note = markdown_text(block["title"]), markdown_text(block["note"])
                parts.append(f"### {name}\n\n![{name}]({images}/{block['image']})\n\n{note}\n")
            else:
                parts.append("#" + to_markdown(_table(block)))
            parts.append(_method(block["method"]))
        if study["left_out"]:
            reasons = "".join(f"- {markdown_text(reason)}\n" for reason in study["left_out"])
            parts.append(f"Left out:\n\n{reasons}")
    return "\n".join(parts)


def terminal(study: Results) -> str:
    tables = [_table(block) for block in study["blocks"] if "rows" in block]
    claims = (
        line
        for c in study["claims"]
        for line in (f"{c['outcome']}: {c['claim']}", f"  {c['evidence']}")
    )
    left_out = (f"left out: {reason}" for reason in study["left_out"])
    lines = "".join(f"{printable(line)}\n" for line in [*claims, *left_out])
    parts = [f"== {printable(study['title'])} ==\n", *map(to_terminal, tables), lines]
    return "\n".join(filter(None, parts))


def _table(block: Results) -> Table:
    return Table(block["title"], block["rows"], block["note"], block.get("legend", {}))


def _claim_tables(studies: Sequence[Results]) -> list[Table]:
    def rows(of_paper: bool) -> list[dict[str, str]]:
        return [
            {
                "claim": c["claim"],
                "verdict": c["outcome"],
                "evidence": c["evidence"],
                "study": s["name"],
            }
            for s in studies
            for c in s["claims"]
            if c["of_paper"] == of_paper
        ]

    tables = [
        Table("Which of the paper's claims held", rows(True), _VERDICTS),
        Table("Claims beyond the paper", rows(False)),
    ]
    return [table for table in tables if table.rows]


def _method(method: Results) -> str:
    seconds, seeds = method["seconds"], ", ".join(map(str, method["seeds"]))
    parts = [
        f"Command: `{shlex.join(method['command'])}`.",
        f"Every trained row has `{' '.join(method['shared'])}`." if method["shared"] else "",
        f"Seeds: {seeds or 'none (deterministic)'}.",
        f"Hardware: {markdown_text('; '.join(method['hardware']))}.",
        f"Time: {seconds} s." if seconds < 120 else f"Time: {seconds / 60:.1f} min.",
    ]
    return " ".join(filter(None, parts)) + "\n"
