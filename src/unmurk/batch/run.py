"""Enhancing many files and folders."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from unmurk.addresses import as_file
from unmurk.batch.ifdo import Given, check_replaceable, with_positions, write_ifdos
from unmurk.batch.job import Job, Outcome, Task, crashed
from unmurk.batch.listing import Found, Listing, nothing_in
from unmurk.batch.naming import default_folder
from unmurk.batch.targets import Beside, Target, open_folder
from unmurk.batch.workers import Pool, local_pool
from unmurk.errors import UnmurkError, UsageError
from unmurk.options import take
from unmurk.pipeline.arguments import AnyPath, Progress, as_paths
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.provenance import describe
from unmurk.pipeline.treatment import Treatment
from unmurk.threads import thread_count

_WAKE_SECONDS = 0.1
"""On Windows, Ctrl-C is not heard during a wait."""
_IN_OUTPUT = "not enhanced, since it lies in the folder for results"


@dataclass
class BatchReport:
    enhanced: int = 0
    already_done: int = 0
    other_files: int = 0
    """How many were skipped, being neither photo nor clip."""
    failures: dict[Path, str] = field(default_factory=dict)
    """Each source that failed, with a line that names it and the cause."""
    damaged: list[Path] = field(default_factory=list)
    """The clips among those enhanced that had unreadable frames."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """What could not be kept, with the sources that it is true of."""
    folders: list[Path] = field(default_factory=list)
    """Where the results and their record are."""
    held_back: list[Path] = field(default_factory=list)
    """The photos and clips among those enhanced that the method judged to need little or no correction."""
    earlier_results: int = 0
    """How many were skipped, being the results of other runs."""
    unstripped: list[Path] = field(default_factory=list)
    """With `strip_location`, the results of other runs that lie among the new ones and may hold a position."""
    ifdos: list[Path] = field(default_factory=list)
    """The iFDO files that were written."""


def enhance_many(
    inputs: AnyPath | Iterable[AnyPath],
    destination: AnyPath | None = None,
    *,
    overwrite: bool = False,
    ray: str | None = None,
    ifdo: bool = False,
    ifdo_from: AnyPath | None = None,
    progress: Progress | None = None,
    on_failure: Callable[[str], None] | None = None,
    **options: Any,
) -> BatchReport:
    """Enhance photos, clips and nested folders into the folder `destination`, doing only what is missing there.

    Without `destination`, a folder's results go to `<folder>-unmurk` and a file's go beside it. The options are those
    of `enhance_file`; `threads` is how many workers run at once, and `ray` is the address of a cluster to run them on.
    `ifdo` also describes each folder of results in an iFDO file; `ifdo_from` names a file of facts for it.

    A file that fails raises nothing: see the report's `failures`, or hear of each at once through `on_failure`.
    `progress` is told the files done and in all.
    """
    paths, output = as_paths(inputs), take(Output, options)
    chosen = Treatment.of(**options)
    batch = _Batch(Task(chosen, output, describe(chosen, output)), ray is not None, progress, on_failure)

    if destination is None:
        folders = list(filter(os.path.isdir, paths))
        files = [path for path in paths if path not in folders]
        mirrors = [([path], default_folder(path)) for path in folders]
    else:
        files, mirrors = [], [(paths, as_file(destination))]
    given = Given.read(Path(ifdo_from)) if ifdo_from is not None else Given() if ifdo else None
    if given and files:
        raise UsageError("an iFDO describes a folder of results: give one with -o")
    for _, folder in mirrors if given and not overwrite else ():
        check_replaceable(folder)
    beside = Beside(files, output, overwrite)
    listings = [Listing(sources, output, leave_out=folder) for sources, folder in mirrors]
    batch.total = sum(1 for _ in chain(beside, *listings))
    if not batch.total:
        raise nothing_in(paths)
    with ExitStack() as stack:
        if ray is not None:
            from unmurk.batch.cluster import connected

            stack.enter_context(connected(ray))
        batch.run(stack.enter_context(closing(beside)))
        batch.report.earlier_results = beside.earlier_results
        for (sources, folder), listing in zip(mirrors, listings, strict=True):
            with open_folder(sources, folder, listing, batch.task.settings, overwrite) as target:
                batch.run(target)
                if listing.met_output and (foreign := target.foreign_files()):
                    batch.report.notes.setdefault(_IN_OUTPUT, []).extend(map(str, foreign))
            batch.report.folders.append(folder)
            for path, notes in write_ifdos(folder, given, output.strip_location).items() if given else ():
                batch.report.ifdos.append(path)
                for note in notes:
                    batch.report.notes.setdefault(note, []).append(str(path))
            batch.report.unstripped += with_positions(folder) if output.strip_location else []
            batch.report.other_files += listing.other_files
            batch.report.earlier_results += listing.earlier_results
    return batch.report


@dataclass
class _Batch:
    task: Task
    on_cluster: bool
    progress: Progress | None
    on_failure: Callable[[str], None] | None
    total: int = 0
    report: BatchReport = field(default_factory=BatchReport)

    def run(self, target: Target) -> None:
        """Photos side by side, one thread each; then clips in turn, since a video encoder uses every core itself."""
        clips: list[Found] = []

        def photos() -> Iterable[Found]:
            for found in target:
                if is_clip(found.source):
                    clips.append(found)
                else:
                    yield found

        with self._pool(for_clips=False) as pool:
            self._feed(pool, target, photos())
        with self._pool(for_clips=True) as pool:
            self._feed(pool, target, clips)
        if self.task.output.strip_location:
            self.report.unstripped += target.unstripped()

    def _pool(self, for_clips: bool) -> AbstractContextManager[Pool]:
        threads = self.task.treatment.runtime.threads
        task = self.task if for_clips else replace(self.task, treatment=self.task.treatment.on_threads(1))
        if self.on_cluster:
            from unmurk.batch.cluster import cluster_pool

            return cluster_pool(task, threads if for_clips else 1)
        if for_clips:
            return local_pool(task, 1, lambda done, total: self._tell(done / total if total else 0))
        return local_pool(task, thread_count(threads), None)

    def _feed(self, pool: Pool, target: Target, sources: Iterable[Found]) -> None:
        running: dict[Future[Outcome], tuple[Found, Job]] = {}

        def collect(most_left: int) -> None:
            while len(running) > most_left:
                for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                    self._finish(target, *running.pop(future), future)
                pool.check()

        for found in sources:
            try:
                if found.problem:
                    raise UnmurkError(found.problem)
                job = target.plan(found)
            except UnmurkError as error:
                self._fail(target, found, str(error))
                continue
            if job is None:
                self.report.already_done += 1
                self._tell()
            else:
                running[pool.submit(job)] = found, job
                collect(2 * pool.width)  # Enough that no worker waits; few enough that memory stays flat.
        collect(0)

    def _finish(self, target: Target, found: Found, job: Job, future: Future[Outcome]) -> None:
        lost = future.exception()
        outcome = crashed(job, f"its worker failed ({type(lost).__name__}: {lost})"[:300]) if lost else future.result()
        try:
            if outcome.failure:
                raise UnmurkError(outcome.failure)
            target.finish(found, job, outcome)
        except UnmurkError as error:
            self._fail(target, found, str(error))
            return
        self.report.enhanced += 1
        if outcome.report.unreadable_frames:
            self.report.damaged.append(found.source)
        if outcome.report.held_back:
            self.report.held_back.append(found.source)
        for note in outcome.report.notes:
            self.report.notes.setdefault(note, []).append(str(found.source))
        self._tell()

    def _fail(self, target: Target, found: Found, cause: str) -> None:
        self.report.failures[found.source] = cause
        if self.on_failure:
            self.on_failure(cause)
        target.fail(found, cause)
        self._tell()

    def _tell(self, part: float = 0) -> None:
        if self.progress:
            self.progress(
                self.report.enhanced + self.report.already_done + len(self.report.failures) + part, self.total
            )
