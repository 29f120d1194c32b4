"""One HTML file with the table, and the worst cases side by side."""

import base64
import io
from bisect import insort
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from string import Template

import PIL.Image

from unmurk import __version__
from unmurk.evaluation.protocol import COLUMNS
from unmurk.evaluation.results import Evaluation
from unmurk.evaluation.tables import Table, judged_of, tables
from unmurk.evaluation.tally import Outcome
from unmurk.filters import resample
from unmurk.image import Image, size_within
from unmurk.text import printable

MOST_CASES = 30
_PREVIEW_SIDE = 480


def preview(image: Image) -> Image:
    height, width = size_within(image.shape[0], image.shape[1], _PREVIEW_SIDE)
    return resample(image, height, width)


@dataclass(frozen=True)
class _Case:
    score: float
    html: str


class Report:
    """Keeps the cases where the first method, not counting `none`, does worst."""

    def __init__(self, labels: list[str], paired: bool) -> None:
        self._judged = judged_of(labels)
        self._metric = "psnr" if paired else "uiqm"
        self._cases: list[_Case] = []

    def add(self, name: str, raw: Image, reference: Image | None, outcomes: dict[str, Outcome]) -> None:
        score = outcomes[self._judged].scores[self._metric]
        if len(self._cases) == MOST_CASES and score >= self._cases[-1].score:
            return
        figures = [_figure("Raw", preview(raw), outcomes["none"].scores if "none" in outcomes else {})]
        for label, outcome in outcomes.items():
            if label != "none" and outcome.preview is not None:
                figures.append(_figure(label, outcome.preview, outcome.scores))
        if reference is not None:
            figures.append(_figure("Reference", preview(reference), {}))
        html = f"<article><h3>{_text(name)}</h3><div>{''.join(figures)}</div></article>"
        insort(self._cases, _Case(score, html), key=lambda case: case.score)
        del self._cases[MOST_CASES:]

    def to_html(self, evaluation: Evaluation) -> str:
        skipped = "".join(f"<li>{_text(entry.reason)}</li>" for entry in evaluation.skipped)
        order = f"{len(self._cases)} of {evaluation.count}, by the {COLUMNS[self._metric].title} of {self._judged}."
        scores, *others = tables(evaluation, arrows=True)
        return Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
            data=_text(evaluation.data),
            headline=evaluation.headline(),
            tables=_table(scores) + "".join(f"<p>{_text(table.caption)}</p>{_table(table)}" for table in others),
            notes="<br>".join(map(_text, evaluation.notes())),
            skipped=f"<details open><summary>Left out</summary><ul>{skipped}</ul></details>" if skipped else "",
            order=_text(order),
            cases="\n".join(case.html for case in self._cases),
            version=__version__,
        )


def _table(table: Table) -> str:
    titles, *rows = table.cells
    lines = ["".join(f"<th>{title}</th>" for title in titles)]
    for index, (label, *cells) in enumerate(rows, 1):
        line = f"<th>{_text(label)}</th>"
        for position, cell in enumerate(cells, 1):
            mean, sign, margin = cell.partition(" ±")
            tag = "strong" if (index, position) in table.best else "span"
            line += f"<td><{tag}>{mean}</{tag}><small>{sign}{margin}</small></td>"
        lines.append(line)
    return '<div class="scores"><table>' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table></div>"


def _figure(title: str, picture: Image, scores: dict[str, float]) -> str:
    PIL.Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    caption = " ".join(
        f"<i>{COLUMNS[key].title} {value:.{COLUMNS[key].decimals}f}</i>" for key, value in scores.items()
    )
    title = _text(title)
    return f'<figure><img alt="{title}" src="{source}"><figcaption><b>{title}</b>{caption}</figcaption></figure>'


def _text(text: str) -> str:
    return escape(printable(text))
