"""Running an evaluation, one picture at a time."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from unmurk.atomic import atomic_path, writing
from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.entrants import Entrant, gather_entrants
from unmurk.evaluation.inception_score import Classifier
from unmurk.evaluation.protocol import Protocol, choose_protocol, resized
from unmurk.evaluation.report import Report, preview
from unmurk.evaluation.results import Evaluation, Skipped
from unmurk.evaluation.sheet import Sheet
from unmurk.evaluation.tally import Outcome, Tally
from unmurk.image import Image
from unmurk.media.names import folded
from unmurk.media.pairs import Pair, Pairs, find_pairs
from unmurk.media.photo import Photo, write_photo
from unmurk.methods.catalogue import DEFAULT_METHOD, Method
from unmurk.pipeline.light import read_rgb8

Location = str | os.PathLike[str]

# Excel reads a CSV file as UTF-8 only if it starts with the byte order mark.
_ENCODINGS = {".csv": "utf-8-sig", ".json": "utf-8", ".html": "utf-8"}


def evaluate(
    data: Location,
    methods: Method | Sequence[Method] = ("none", DEFAULT_METHOD),
    *,
    protocol: str = "default",
    size: tuple[int, int] | None = None,
    ssim: str | None = None,
    uciqe: str | None = None,
    edges: bool | None = None,
    inception: bool | None = None,
    limit: int | None = None,
    output: Location | Sequence[Location] = (),
    save_outputs: Location | None = None,
    device: str = "cpu",
    threads: int | None = None,
    working_size: int | None = None,
    progress: Callable[[list[Pair]], Iterable[Pair]] = iter,
) -> Evaluation:
    """Score `methods` (names, model files, enhancers or folders of outputs) on the pictures in `data`.

    `data` holds raw/ and reference/, or unpaired pictures. `size` (width, height), `ssim`, `uciqe`, `edges` and
    `inception` override the protocol. `output` names .csv, .json and .html files to write, and `save_outputs` a folder
    for each method's pictures. `progress` wraps the list of pairs, as `tqdm` does.
    A picture that cannot be scored for one method is left out for all, and named in the result's `skipped`.
    """
    rules = choose_protocol(protocol, size=size, ssim=ssim, uciqe=uciqe, edges=edges, inception=inception)
    if limit is not None and limit < 1:
        raise UsageError(f"limit must be at least 1, got {limit}")
    destinations = _destinations([output] if isinstance(output, str | os.PathLike) else output)
    found = find_pairs(data)
    listed = list(methods) if isinstance(methods, Sequence) and not isinstance(methods, str) else [methods]
    entrants = gather_entrants(listed, found.pairs, device=device, threads=threads, working_size=working_size)
    folders = {} if save_outputs is None else _output_folders(Path(save_outputs), Path(data), entrants)
    pairs, skipped = _common_pairs(found, entrants, limit)
    run = _Run(entrants, rules, folders, skipped)
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written does not cost a whole run.
        files = {suffix: _open(stack, path) for suffix, path in destinations.items()}
        sheet = Sheet(files[".csv"], rules.variants()) if ".csv" in files else None
        report = Report([entrant.label for entrant in entrants], paired=found.paired) if ".html" in files else None
        for pair in progress(pairs):
            run.add(pair, sheet, report)
        evaluation = run.evaluation(os.fspath(data), found.paired)
        if ".json" in files:
            files[".json"].write(evaluation.to_json() + "\n")
        if report is not None:
            files[".html"].write(report.to_html(evaluation))
    return evaluation


class _Run:
    def __init__(self, entrants: list[Entrant], rules: Protocol, folders: dict[str, Path], skipped: list[Skipped]):
        self._entrants, self._rules, self._folders, self._skipped = entrants, rules, folders, skipped
        self._classifier = Classifier() if rules.inception else None
        self._tallies = {entrant.label: Tally(entrant) for entrant in entrants}
        self._count = self._resized_references = 0

    def add(self, pair: Pair, sheet: Sheet | None, report: Report | None) -> None:
        try:
            original = read_rgb8(pair.raw)
            size = self._rules.size or (original.shape[1], original.shape[0])
            raw = resized(original, *size)
            truth = None if pair.reference is None else read_rgb8(pair.reference)
            reference = None if truth is None else resized(truth, *size)
            results = {entrant.label: entrant.result(pair, raw) for entrant in self._entrants}
        except UnmurkError as error:
            self._skipped.append(Skipped(str(pair.raw), str(error)))
            return
        outcomes = {}
        for label, (result, seconds) in results.items():
            if label in self._folders:
                write_photo(Photo(result), self._folders[label] / f"{pair.name}.png")
            outcomes[label] = self._outcome(result, seconds, size, reference, with_preview=report is not None)
            self._tallies[label].add(raw, outcomes[label])
        self._count += 1
        self._resized_references += truth is not None and truth.shape != original.shape
        name = pair.name + pair.raw.suffix
        if sheet is not None:
            sheet.add(name, size, outcomes)
        if report is not None:
            report.add(name, raw, reference, outcomes)

    def _outcome(
        self, result: Image, seconds: float | None, size: tuple[int, int], reference: Image | None, with_preview: bool
    ) -> Outcome:
        image = resized(result, *size)
        classes = self._classifier(image) if self._classifier else None
        scores = self._rules.score(image, reference)
        return Outcome(scores, seconds, image is not result, classes, preview(image) if with_preview else None)

    def evaluation(self, data: str, paired: bool) -> Evaluation:
        if not self._count:
            raise UnmurkError(f"no picture could be scored: {self._skipped[-1].reason}")
        rows = {label: tally.row() for label, tally in self._tallies.items()}
        known = self._rules.variants() | ({"inception_score": self._classifier.variant} if self._classifier else {})
        variants = {metric: known[metric] for metric in next(iter(rows.values())).scores}
        size = "x".join(map(str, self._rules.size)) if self._rules.size else "original"
        return Evaluation(data, self._count, paired, size, variants, rows, self._skipped, self._resized_references)


def _common_pairs(found: Pairs, entrants: list[Entrant], limit: int | None) -> tuple[list[Pair], list[Skipped]]:
    """The pairs that every entrant has a result for, and the files that match nothing."""
    skipped = [Skipped(str(path), f"{path} has no partner of the same name") for path in found.unmatched]
    keys = {folded(pair.name) for pair in found.pairs}
    for entrant in entrants:
        strays = (path for key, path in entrant.outputs.items() if key not in keys)
        skipped += [Skipped(str(path), f"{path} matches no picture of the set") for path in strays]
    pairs = []
    for pair in found.pairs[:limit]:
        if lacking := [entrant.source for entrant in entrants if entrant.lacks(pair)]:
            skipped.append(Skipped(str(pair.raw), f"{pair.raw} has no output in {', '.join(lacking)}"))
        else:
            pairs.append(pair)
    return pairs, skipped


def _destinations(locations: Sequence[Location]) -> dict[str, Path]:
    destinations: dict[str, Path] = {}
    for path in map(Path, locations):
        if path.suffix.lower() not in _ENCODINGS or os.path.isdir(path):  # noqa: PTH112
            raise UsageError(f"cannot write results to {path}: give a file that ends in .csv, .json or .html")
        if destinations.setdefault(path.suffix.lower(), path) is not path:
            raise UsageError(f"give at most one {path.suffix.lower()} file for the results")
    return destinations


def _open(stack: ExitStack, destination: Path) -> TextIO:
    partial = stack.enter_context(atomic_path(destination))
    return stack.enter_context(partial.open("w", encoding=_ENCODINGS[destination.suffix.lower()], newline=""))


def _output_folders(parent: Path, data: Path, entrants: list[Entrant]) -> dict[str, Path]:
    folders = {entrant.label: parent / entrant.folder_name for entrant in entrants if entrant.enhancer is not None}
    for folder in folders.values():
        if folder.resolve().is_relative_to(data.resolve()):
            raise UsageError(f"cannot save outputs in {folder}: it lies inside the data folder")
        with writing(folder):
            if folder.is_dir() and any(folder.iterdir()):
                raise UsageError(f"cannot save outputs in {folder}: it is not empty")
    return folders
