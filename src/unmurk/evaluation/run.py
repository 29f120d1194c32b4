"""Running an evaluation."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from unmurk.atomic import writing
from unmurk.errors import UsageError
from unmurk.evaluation.charts import Charts
from unmurk.evaluation.dataset import Dataset
from unmurk.evaluation.entrants import Entered, Entrant, gather_entrants
from unmurk.evaluation.files import destinations, opened, write_tables
from unmurk.evaluation.protocol import choose_protocol
from unmurk.evaluation.report import Report
from unmurk.evaluation.results import Evaluation, Skipped
from unmurk.evaluation.scoring import Scoring
from unmurk.evaluation.sheet import Sheet
from unmurk.media.pairs import Pair, Pairs
from unmurk.methods.catalogue import DEFAULT_METHOD
from unmurk.pipeline.arguments import AnyPath


def evaluate(
    data: AnyPath,
    methods: Entered | Sequence[Entered] | Mapping[str, Entered] = ("none", DEFAULT_METHOD),
    *,
    protocol: str = "default",
    size: tuple[int, int] | None = None,
    ssim: str | None = None,
    uciqe: str | None = None,
    ciede2000: bool | None = None,
    edges: bool | None = None,
    inception: bool | None = None,
    chart: bool = False,
    corners: AnyPath | None = None,
    covered: Sequence[int] | None = None,
    inliers: bool | None = None,
    limit: int | None = None,
    step: int = 1,
    suffix: str | None = None,
    output: AnyPath | Sequence[AnyPath] = (),
    save_outputs: AnyPath | None = None,
    device: str = "cpu",
    threads: int | None = None,
    working_size: int | None = None,
    progress: Callable[[list[Pair]], Iterable[Pair]] = iter,
) -> Evaluation:
    """Score `methods` (names, model files, enhancers, functions or folders of outputs) on the pictures in `data`.

    `data` holds raw/ and reference/, or unpaired pictures, or is a clip. A dict of methods gives each its label.
    The keywords are the command's options, with `size` as (width, height). `progress` wraps the list of pairs, as
    `tqdm` does. A picture that cannot be scored for one method is left out for all, and named in `skipped`.
    """
    for name, count in {"limit": limit, "step": step}.items():
        if count is not None and count < 1:
            raise UsageError(f"{name} must be at least 1, got {count}")
    paths, dataset = destinations(output), Dataset(Path(data))
    rules = choose_protocol(
        protocol, size=size, ssim=ssim, uciqe=uciqe, ciede2000=ciede2000, edges=edges, inception=inception
    )
    rules = replace(rules, chart=chart or corners is not None or covered is not None)
    rules, found = replace(rules, inliers=dataset.is_clip if inliers is None else inliers), dataset.found
    entrants = gather_entrants(methods, found.pairs, suffix, device=device, threads=threads, working_size=working_size)
    folders = {} if save_outputs is None else _output_folders(Path(save_outputs), Path(data), entrants)
    pairs, skipped = _common_pairs(found, found.pairs[::step][:limit], entrants)
    charts = Charts(None if corners is None else Path(corners), covered)
    scoring = Scoring(dataset, entrants, rules, charts, folders, skipped)
    with ExitStack() as stack:
        files = opened(stack, paths)  # First, so that a path that cannot be written does not cost a whole run.
        sheet = Sheet(files[".csv"], rules.variants(found.paired)) if ".csv" in files else None
        report = Report([entrant.label for entrant in entrants], paired=found.paired) if ".html" in files else None
        for pair, frame in stack.enter_context(closing(dataset.read(progress(pairs)))):
            scoring.add(pair, frame, sheet, report)
        evaluation = scoring.evaluation(os.fspath(data))
        write_tables(evaluation, files)
        if report is not None:
            files[".html"].write(report.to_html(evaluation))
    return evaluation


def _common_pairs(found: Pairs, wanted: list[Pair], entrants: list[Entrant]) -> tuple[list[Pair], list[Skipped]]:
    """The pairs that every entrant has a result for, and the files that match nothing."""
    skipped = [Skipped(str(path), f"{path} has no partner of the same name") for path in found.unmatched]
    strays = (path for entrant in entrants if entrant.outputs for path in entrant.outputs.strays)
    skipped += [Skipped(str(path), f"{path} matches no picture of the set") for path in strays]
    pairs = []
    for pair in wanted:
        if lacking := [entrant.source for entrant in entrants if entrant.lacks(pair)]:
            skipped.append(Skipped(str(pair.raw), f"{pair.raw} has no output in {', '.join(lacking)}"))
        else:
            pairs.append(pair)
    return pairs, skipped


def _output_folders(parent: Path, data: Path, entrants: list[Entrant]) -> dict[str, Path]:
    folders = {entrant.label: parent / entrant.folder_name for entrant in entrants if entrant.run is not None}
    for folder in folders.values():
        if folder.resolve().is_relative_to(data.resolve()):
            raise UsageError(f"cannot save outputs in {folder}: it lies inside the data folder")
        with writing(folder):
            if folder.is_dir() and any(folder.iterdir()):
                raise UsageError(f"cannot save outputs in {folder}: it is not empty")
    return folders
