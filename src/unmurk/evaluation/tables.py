"""An evaluation's tables, as Markdown and as LaTeX."""

import re
from typing import TYPE_CHECKING, NamedTuple

from unmurk.evaluation.estimates import Estimate
from unmurk.evaluation.protocol import COLUMNS
from unmurk.metrics.harm import HARMS
from unmurk.text import printable

if TYPE_CHECKING:
    from unmurk.evaluation.results import Evaluation

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
_TEX |= {sign: "\\" + sign for sign in "&%$#_{}"} | {sign: f"{{{sign}}}" for sign in "[]*"}


class Table(NamedTuple):
    caption: str
    cells: list[list[str]]
    """The titles, then the rows."""
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell that is the best of several."""


def tables(evaluation: "Evaluation", arrows: bool = False) -> list[Table]:
    """The scores; the paired differences; and the harms, if there were any."""
    cells, best = evaluation.cells(), set()
    for position, metric in enumerate(evaluation.variants, 1):
        higher, means = COLUMNS[metric].higher_is_better, [row.scores[metric].mean for row in evaluation.rows.values()]
        winning = (max if higher else min)(means)
        best |= {(index, position) for index, mean in enumerate(means, 1) if mean == winning and len(means) > 1}
        cells[0][position] += (" ↑" if higher else " ↓") * arrows
    scores = Table(f"{evaluation.data}: {evaluation.headline()}", cells, frozenset(best))
    return [table for table in (scores, _differences(evaluation), _harms(evaluation)) if len(table.cells) > 1]


def _differences(evaluation: "Evaluation") -> Table:
    judged = judged_of(list(evaluation.rows))
    differences = evaluation.rows[judged].differences
    metrics = list(next(iter(differences.values()), {}))
    cells = [["Against", *(COLUMNS[metric].title for metric in metrics)]]
    for other, gaps in differences.items():
        shown = (with_margin(gaps[metric], metric, "+") + " *" * gaps[metric].excludes_zero for metric in metrics)
        cells.append([other, *shown])
    return Table(f"{judged} minus each other method, picture by picture; * marks an interval that excludes 0", cells)


def _harms(evaluation: "Evaluation") -> Table:
    counted = {label: row for label, row in evaluation.rows.items() if row.harmed}
    rows = [[label, str(row.harmed), *(str(row.harms[kind]) for kind in HARMS)] for label, row in counted.items()]
    titles = ["Method", "Harmed", *map(str.capitalize, HARMS)]
    return Table(f"Pictures harmed, of {evaluation.count}; a method that harmed none is not listed", [titles, *rows])


def judged_of(labels: list[str]) -> str:
    """The method that a comparison is about: the first, not counting `none`."""
    return next((label for label in labels if label != "none"), labels[0])


def with_margin(estimate: Estimate, metric: str, sign: str = "") -> str:
    decimals = COLUMNS[metric].decimals
    margin = "" if estimate.margin is None else f" ± {estimate.margin:.{decimals}f}"
    return f"{estimate.mean:{sign}.{decimals}f}{margin}"


def as_markdown(evaluation: "Evaluation", in_file: bool = False) -> str:
    """In a file, which will be rendered, names are escaped and the notes are a list."""

    def text(plain: str) -> str:
        return re.sub(r"[\\`\[\]<>&$~]|(?<!\s)\*|\*(?=\S)|\b_|_\b", r"\\\g<0>", plain) if in_file else plain

    lines = []
    for table in tables(evaluation):
        cells = [[text(printable(cell)).replace("|", r"\|") for cell in row] for row in table.cells]
        first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
        cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
        rows = (f"| {' | '.join([label.ljust(first), *map(str.rjust, rest, others)])} |" for label, *rest in cells)
        lines += [text(printable(table.caption)), "", *rows, ""]
    return "\n".join([*lines, *("- " * in_file + text(printable(note)) for note in evaluation.notes())])


def as_latex(evaluation: "Evaluation") -> str:
    """Floats to `\\input` into a paper that loads booktabs. The notes are comments."""
    lines = [f"% {printable(note)}" for note in ["Needs \\usepackage{booktabs}.", *evaluation.notes()]]
    for table in tables(evaluation, arrows=True):
        rows = [
            " & ".join(_tex_cell(cell, index, position, table) for position, cell in enumerate(row)) + r" \\"
            for index, row in enumerate(table.cells)
        ]
        lines += ["", r"\begin{table*}", r"\centering\small", rf"\caption{{{_tex(table.caption)}.}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.cells[0]) - 1)}}}", r"\toprule", rows[0], r"\midrule"]
        lines += [*rows[1:], r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
    return "\n".join(lines)


def _tex_cell(cell: str, row: int, column: int, table: Table) -> str:
    if not (row and column):
        return _tex(cell)
    mean, space, rest = cell.partition(" ")
    mean = mean.replace("-", "$-$") if mean != "-" else "--"
    return (rf"\textbf{{{mean}}}" if (row, column) in table.best else mean) + _tex(space + rest)


def _tex(text: str) -> str:
    return printable(text).translate(str.maketrans(_TEX))
