"""Where a batch's results go: which are still to be made, and what they may replace."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from unmurk.atomic import PARTIAL_PREFIX, clear_abandoned, writing
from unmurk.batch.identity import file_hash, is_recorded, result_marks, source_marks
from unmurk.batch.job import Job, Outcome
from unmurk.batch.listing import SUFFIXES, Found, Listing, found_file, without_results
from unmurk.batch.naming import result_names
from unmurk.batch.record import RECORD_NAME, Entry, Record
from unmurk.errors import UnmurkError, UsageError
from unmurk.pipeline.output import MARK, Output, is_clip
from unmurk.pipeline.placing import Place, earlier_beside, is_same_file

_STAGING = f"{PARTIAL_PREFIX}batch"
_REPLACED = ".unmurk-replaced"


class Target(Protocol):
    def __iter__(self) -> Iterator[Found]: ...

    def plan(self, found: Found) -> Job | None:
        """The job to do, or None if its result is there."""

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        """Give a staged result its name."""

    def fail(self, found: Found, cause: str) -> None: ...

    def unstripped(self) -> list[Path]:
        """After a run that strips locations: the results of other runs here that may hold one."""


class Beside:
    """Single files, each result beside its original."""

    def __init__(self, files: Sequence[Path], output: Output, overwrite: bool) -> None:
        # A shell pattern also matches the results of an earlier run.
        self._files = list(map(Path, without_results([str(path) for path in files])))
        self._output, self._overwrite = output, overwrite
        self._staged: dict[Found, ExitStack] = {}
        self._results: list[Path] = []
        self.earlier_results = len(files) - len(self._files)

    def __iter__(self) -> Iterator[Found]:
        return map(found_file, self._files, result_names([str(path) for path in self._files], self._output))

    def _place(self, found: Found) -> Place:
        plain = Path(found.name)
        return Place(plain.with_stem(plain.stem + MARK), self._overwrite, numbered=True)

    def plan(self, found: Found) -> Job:
        place, stack = self._place(found), self._staged.setdefault(found, ExitStack())
        return Job(found.source, stack.enter_context(place.staging()), place.wanted)

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        self._results.append(self._place(found).settle(job.staged))
        self._staged.pop(found).close()

    def fail(self, found: Found, cause: str) -> None:
        self._staged.pop(found, ExitStack()).close()

    def unstripped(self) -> list[Path]:
        return earlier_beside(self._files, self._results)

    def close(self) -> None:
        for stack in self._staged.values():
            stack.close()
        for folder in {path.parent for path in self._files}:
            clear_abandoned(folder)


@contextmanager
def open_folder(
    inputs: Sequence[Path], folder: Path, listing: Listing, settings: dict[str, Any], overwrite: bool
) -> Iterator["Folder"]:
    """Take an output folder for this batch alone, and clear away what a killed one left."""
    import filelock

    if any(is_same_file(path, folder) for path in inputs):
        raise UsageError(f"the results need a folder of their own, but {folder} is an input")
    if folder.name.lower().endswith(SUFFIXES) and not os.path.isdir(folder):  # noqa: PTH112
        raise UsageError(f"several results need a folder, but {folder} names a file")
    staging = folder / _STAGING
    with ExitStack() as stack:
        with writing(folder):
            staging.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(staging / "lock", timeout=0)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise UnmurkError(f"another unmurk is writing to {folder}") from None
            stack.callback(shutil.rmtree, staging, ignore_errors=True)
            stack.callback(lock.release)
            shutil.rmtree(staging / "files", ignore_errors=True)
            clear_abandoned(folder)
            record = Record(folder / RECORD_NAME, settings, staging / "record")
        try:
            yield Folder(inputs, folder, listing, record, overwrite)
        finally:
            with writing(folder / RECORD_NAME):
                record.close()


class Folder:
    """A mirror of the inputs, whose record tells its own results from other files."""

    def __init__(self, inputs: Sequence[Path], folder: Path, listing: Listing, record: Record, overwrite: bool) -> None:
        self._folder, self._listing, self._record, self._overwrite = folder, listing, record, overwrite
        self._inputs = {Path(os.path.realpath(path)) for path in inputs} - set(folder.resolve().parents)
        self._pending: dict[str, tuple[Entry, bool]] = {}

    def __iter__(self) -> Iterator[Found]:
        return iter(self._listing)

    def plan(self, found: Found) -> Job | None:
        source, result, known = found.source, self._folder / found.name, self._record.written(found.name)
        try:
            now = source_marks(source)
            if replaces := os.path.lexists(result):
                if self._is_done(known, now, source, result):
                    return None
                self._check_replaceable(known, source, result)
        except OSError as error:
            raise UnmurkError(f"cannot read {error.filename or source}: {error.strerror}") from error
        self._pending[found.name] = now, replaces
        return Job(source, self._folder / _STAGING / "files" / f"{secrets.token_hex(8)}{result.suffix}", result)

    def _is_done(self, known: Entry, now: Entry, source: Path, result: Path) -> bool:
        if known.get("settings") != self._record.settings_id or not (result.is_file() and source.is_file()):
            return False
        made = result_marks(result)
        if not (is_recorded(source, now, known, "source") and is_recorded(result, made, known, "result")):
            return False
        if known | now | made != self._record.get(known["result"]):
            self._record.add(known | now | made)
        return True

    def _check_replaceable(self, known: Entry, source: Path, result: Path) -> None:
        real = Path(os.path.realpath(result))
        ours = bool(known) and result.is_file() and file_hash(result) == known["result_sha256"]
        if is_same_file(source, result) or (not ours and self._inputs & {real, *real.parents}):
            raise UnmurkError(f"{source}: its result would overwrite the original {result}")
        if not (ours or self._overwrite):
            raise _in_the_way(
                source, result, "has changed since unmurk wrote it" if known else "was not written by unmurk"
            )
        if is_clip(source) and not self._overwrite and file_hash(source) != known["source_sha256"]:
            raise _in_the_way(source, result, "came from another original")

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        now, replaces = self._pending.pop(found.name)
        if not job.staged.exists():
            raise UnmurkError(f"{job.source}: its worker's result cannot be seen from here; is {self._folder} shared?")
        entry = {"result": found.name, "outcome": "done", "settings": self._record.settings_id}
        entry |= now | {"source_sha256": outcome.source_hash}
        entry |= {key: value for key, value in asdict(outcome.report).items() if value}
        known = self._record.written(found.name)
        with writing(job.destination):
            if os.path.lexists(job.destination) and not self._overwrite:
                if not replaces or _is_another_original(known, entry):
                    job.staged.unlink()
                    why = "came from another original" if replaces else "appeared meanwhile"
                    raise _in_the_way(job.source, job.destination, why)
                if known["source_sha256"] != outcome.source_hash and known["result_sha256"] != outcome.result_hash:
                    # Nothing tells an edit from the next card's photo, whose camera's clock may have been reset.
                    kept = self._folder / _REPLACED / f"{known['result_sha256'][:12]}-{job.destination.name}"
                    kept.parent.mkdir(exist_ok=True)
                    job.destination.replace(kept)
                    outcome.report.notes.append(f"it has changed, so its earlier result is now in {kept.parent}")
            entry |= result_marks(job.staged) | {"result_sha256": outcome.result_hash}
            job.destination.parent.mkdir(parents=True, exist_ok=True)
            # In this order, a kill at any point leaves either no result or one that the record knows.
            job.destination.unlink(missing_ok=True)
            self._record.add(entry)
            job.staged.replace(job.destination)

    def fail(self, found: Found, cause: str) -> None:
        self._pending.pop(found.name, None)
        entry: Entry = {"result": found.name, "outcome": "failed", "settings": self._record.settings_id}
        entry |= {"source": str(found.source.absolute()), "cause": cause}
        if known := self._record.written(found.name):
            entry["earlier"] = known
        if not found.problem:
            with writing(self._folder / RECORD_NAME):
                self._record.add(entry)

    def unstripped(self) -> list[Path]:
        results = (self._folder / name for name in self._record.written_without("strip_location"))
        return [*filter(os.path.lexists, results), *sorted((self._folder / _REPLACED).glob("*"))]

    def foreign_files(self) -> list[Path]:
        """The photos and clips in the folder that no batch wrote."""
        found = (each.source for each in Listing([self._folder], Output()))
        return [path for path in found if not self._record.written(path.relative_to(self._folder).as_posix())]


def _in_the_way(source: Path, result: Path, why: str) -> UnmurkError:
    return UnmurkError(f"{source}: {result} {why}; move it, or pass --overwrite")


def _is_another_original(old: Entry, new: Entry) -> bool:
    """Whether the source is plainly no edit of the old one. Equal names and times prove nothing."""
    return old["source_sha256"] != new["source_sha256"] and any(old.get(k) != new.get(k) for k in ("source", "taken"))
