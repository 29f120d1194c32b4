"""Where a batch's results go: which are still to be made, and what they may replace."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from unmurk.atomic import PARTIAL_PREFIX, hidden_beside, writing
from unmurk.batch.job import Job, Outcome, file_hash
from unmurk.batch.listing import RECORD_NAME, SUFFIXES, Found, Listing, result_names, without_results
from unmurk.batch.record import Entry, Record
from unmurk.errors import UnmurkError, UsageError
from unmurk.pipeline.output import MARK, Output, is_clip
from unmurk.pipeline.placing import Place, is_same_file

_STAGING = f"{PARTIAL_PREFIX}batch"
_REPLACED = ".unmurk-replaced"


class Target(Protocol):
    def __iter__(self) -> Iterator[Found]: ...

    def plan(self, found: Found) -> Job | None:
        """The job to do, or None if its result is there."""

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        """Give a staged result its name."""

    def fail(self, found: Found, cause: str) -> None: ...


class Beside:
    """Single files, each result beside its original."""

    def __init__(self, files: Sequence[Path], output: Output, overwrite: bool) -> None:
        # A shell pattern also matches the results of an earlier run.
        self._files = list(map(Path, without_results([str(path) for path in files])))
        self._output, self._overwrite = output, overwrite
        self._staged: dict[Found, Path] = {}

    def __iter__(self) -> Iterator[Found]:
        return map(Found, self._files, result_names([str(path) for path in self._files], self._output))

    def _place(self, found: Found) -> Place:
        plain = Path(found.name)
        return Place(plain.with_stem(plain.stem + MARK), self._overwrite, numbered=True)

    def plan(self, found: Found) -> Job:
        place = self._place(found)
        self._staged[found] = hidden_beside(place.wanted)
        return Job(found.source, self._staged[found], place.wanted)

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        self._place(found).settle(job.staged)
        del self._staged[found]

    def fail(self, found: Found, cause: str) -> None:
        pass

    def close(self) -> None:
        for staged in self._staged.values():
            with suppress(OSError):
                staged.unlink()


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
        self._inputs = {path.resolve() for path in inputs} - set(folder.resolve().parents)
        self._pending: dict[str, tuple[Entry, bool]] = {}

    def __iter__(self) -> Iterator[Found]:
        return iter(self._listing)

    def _known(self, name: str) -> Entry:
        """The entry that the result of this name was written with. It outlives later failures."""
        entry = self._record.get(name)
        return entry if entry.get("outcome") == "done" else entry.get("earlier", {})

    def plan(self, found: Found) -> Job | None:
        source, result, known = found.source, self._folder / found.name, self._known(found.name)
        try:
            now = {"source": str(source.absolute()), **_marks("source", source)}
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
        made = _marks("result", result)
        # Copying a card or a folder changes paths and times, so then content decides.
        for side, path, marks in (("source", source, now), ("result", result, made)):
            if not marks.items() <= known.items() and file_hash(path) != known[f"{side}_sha256"]:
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
        known = self._known(found.name)
        with writing(job.destination):
            allowed = self._overwrite or (replaces and _is_same_shot(known, entry))
            if os.path.lexists(job.destination) and not allowed:
                job.staged.unlink()
                why = "came from another original" if replaces else "appeared meanwhile"
                raise _in_the_way(job.source, job.destination, why)
            if replaces and not (self._overwrite or "taken" in entry or known["source_sha256"] == outcome.source_hash):
                # With no time of capture, an edit cannot be told from the next card's frame of the same name.
                kept = self._folder / _REPLACED / f"{known['result_sha256'][:12]}-{job.destination.name}"
                kept.parent.mkdir(exist_ok=True)
                job.destination.replace(kept)
                outcome.report.notes.append(f"it has changed, so its earlier result is now in {kept.parent}")
            entry |= _marks("result", job.staged) | {"result_sha256": outcome.result_hash}
            job.destination.parent.mkdir(parents=True, exist_ok=True)
            # In this order, a kill at any point leaves either no result or one that the record knows.
            job.destination.unlink(missing_ok=True)
            self._record.add(entry)
            job.staged.replace(job.destination)

    def fail(self, found: Found, cause: str) -> None:
        self._pending.pop(found.name, None)
        entry: Entry = {"result": found.name, "outcome": "failed", "settings": self._record.settings_id}
        entry |= {"source": str(found.source.absolute()), "cause": cause}
        if known := self._known(found.name):
            entry["earlier"] = known
        if not found.problem:
            with writing(self._folder / RECORD_NAME):
                self._record.add(entry)


def _in_the_way(source: Path, result: Path, why: str) -> UnmurkError:
    return UnmurkError(f"{source}: {result} {why}; move it, or pass --overwrite")


def _marks(side: str, path: Path) -> Entry:
    status = path.stat()
    return {f"{side}_bytes": status.st_size, f"{side}_modified_ns": status.st_mtime_ns}


def _is_same_shot(old: Entry, new: Entry) -> bool:
    """Whether the source is the old one or an edit of it. Cameras reuse names, so the next card's photo is neither."""
    return old["source_sha256"] == new["source_sha256"] or all(
        old.get(key) == new.get(key) for key in ("source", "taken")
    )
