"""How scores and tests are worded in a table."""

from collections.abc import Sequence

from rntn.reports.systems import Comparison, System
from rntn.reports.tables import Table


def title(figure: str) -> str:
    return "X but Y" if figure == "x_but_y" else figure.replace("_", " ")


def score_text(system: System, split: str, figure: str) -> str:
    if (summary := system.summary(split, figure)) is None:
        return ""
    return f"{summary.mean:.1f}" + ("" if summary.sd is None else f" ± {summary.sd:.1f}")


def interval_text(system: System, split: str, figure: str) -> str:
    summary = system.summary(split, figure)
    return f"[{summary.low:.1f}, {summary.high:.1f}]" if summary and summary.sd is not None else ""


def p_text(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def comparison_table(comparisons: Sequence[Comparison], split: str, figure: str) -> Table:
    rows = [
        {
            "first": each.first,
            "second": each.second,
            "difference": f"{each.difference:+.2f}",
            "McNemar p": p_text(each.mcnemar),
            "Wilcoxon p": p_text(each.wilcoxon),
            "Welch p": p_text(each.welch),
            "significant": "yes" if each.significant else "no",
        }
        for each in comparisons
    ]
    return Table(
        f"Comparisons on {split} {title(figure)}",
        rows,
        "Each column of p-values has Holm's correction. McNemar's test is over sentences; "
        "Wilcoxon's (paired) and Welch's are over seeds or folds. Significant: McNemar's and "
        "Welch's are both under 0.05 (between single runs, McNemar's alone, which says nothing "
        "of other seeds). Wilcoxon's cannot get there with fewer than six pairs.",
    )
