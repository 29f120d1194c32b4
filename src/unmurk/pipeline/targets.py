"""Where a batch's results go: which are still to be made, and what they may replace."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from unmurk.atomic import PARTIAL_PREFIX
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.metadata.exif import time_taken
from unmurk.media.photo import read_photo
from unmurk.pipeline.job import Job, Outcome, file_hash
from unmurk.pipeline.listing import RECORD_NAME, SUFFIXES, Found, Listing, result_names
from unmurk.pipeline.output import MARK, Output, is_clip
from unmurk.pipeline.placing import Place, is_same_file, writing
from unmurk.pipeline.record import Entry, Record

_STAGING = f"{PARTIAL_PREFIX}batch"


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
        stems = {path.with_suffix("") for path in files}
        earlier = {path: re.fullmatch(rf"(.+?)(\.\w+)?{MARK}(-\d+)?", path.stem) for path in files}
        self._files = [path for path, match in earlier.items() if not (match and path.with_name(match[1]) in stems)]
        self._output, self._overwrite = output, overwrite
        self._staged: dict[Found, Path] = {}

    def __iter__(self) -> Iterator[Found]:
        return map(Found, self._files, result_names([str(path) for path in self._files], self._output))

    def _place(self, found: Found) -> Place:
        plain = Path(found.name)
        return Place(plain.with_stem(plain.stem + MARK), self._overwrite, numbered=True)

    def plan(self, found: Found) -> Job:
        place = self._place(found)
        self._staged[found] = place.hidden_path()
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
            record = stack.enter_context(closing(Record(folder / RECORD_NAME, settings, staging / "record")))
        yield Folder(inputs, folder, listing, record, overwrite)


class Folder:
    """A mirror of the inputs, whose record tells its own results from other files."""

    def __init__(self, inputs: Sequence[Path], folder: Path, listing: Listing, record: Record, overwrite: bool) -> None:
        self._folder, self._listing, self._record, self._overwrite = folder, listing, record, overwrite
        self._inputs = {path.resolve() for path in inputs} - set(folder.resolve().parents)
        self._pending: dict[str, tuple[Entry, bool]] = {}

    def __iter__(self) -> Iterator[Found]:
        return iter(self._listing)

    def plan(self, found: Found) -> Job | None:
        source, result, entry = found.source, self._folder / found.name, self._record.get(found.name)
        try:
            now = {"source": str(source.absolute()), **_marks("source", source)}
        except OSError as error:
            raise UnmurkError(f"cannot read {source}: {error.strerror}") from error
        with writing(result):
            replaces = os.path.lexists(result)
            if replaces:
                if self._is_done(entry, now, source, result):
                    return None
                self._check_replaceable(entry, source, result)
        self._pending[found.name] = now, replaces
        return Job(source, self._folder / _STAGING / "files" / f"{secrets.token_hex(8)}{result.suffix}", result)

    def _is_done(self, entry: Entry, now: Entry, source: Path, result: Path) -> bool:
        if entry.get("outcome") != "done" or entry.get("settings") != self._record.settings_id or not result.is_file():
            return False
        made = _marks("result", result)
        # Copying a card or a folder changes paths and times, so then content decides.
        for side, path, marks in (("source", source, now), ("result", result, made)):
            if not marks.items() <= entry.items() and file_hash(path) != entry.get(f"{side}_sha256"):
                return False
        if entry | now | made != entry:
            self._record.add(entry | now | made)
        return True

    def _check_replaceable(self, entry: Entry, source: Path, result: Path) -> None:
        real = result.resolve()
        ours = result.is_file() and "result_sha256" in entry and file_hash(result) == entry["result_sha256"]
        if is_same_file(source, result) or (not ours and self._inputs & {real, *real.parents}):
            raise UnmurkError(f"{source}: its result would overwrite the original {result}")
        if self._overwrite:
            return
        if not ours:
            why = "has changed since unmurk wrote it" if "result_sha256" in entry else "was not written by unmurk"
            raise UnmurkError(f"{source}: {result} {why}; move it, or pass --overwrite")
        if file_hash(source) != entry.get("source_sha256") and not _is_same_shot(entry, source, result):
            raise UnmurkError(f"{source}: {result} came from another original; move it, or pass --overwrite")

    def finish(self, found: Found, job: Job, outcome: Outcome) -> None:
        now, replaces = self._pending.pop(found.name)
        if not job.staged.exists():
            raise UnmurkError(f"{job.source}: its worker's result cannot be seen from here; is {self._folder} shared?")
        if os.path.lexists(job.destination) and not (replaces or self._overwrite):
            raise UnmurkError(f"{job.source}: {job.destination} appeared meanwhile; move it, or pass --overwrite")
        entry = {"result": found.name, "outcome": "done", "settings": self._record.settings_id}
        entry |= now | {"source_sha256": outcome.source_hash}
        with writing(job.destination):
            entry |= _marks("result", job.staged) | {"result_sha256": outcome.result_hash}
            job.destination.parent.mkdir(parents=True, exist_ok=True)
            # In this order, a kill at any point leaves either no result or one that the record knows.
            job.destination.unlink(missing_ok=True)
            self._record.add(entry | {key: value for key, value in asdict(outcome.report).items() if value})
            job.staged.replace(job.destination)

    def fail(self, found: Found, cause: str) -> None:
        self._pending.pop(found.name, None)
        # What is known of an older result stays, so that it can still be replaced.
        old = {"result": found.name, "source": str(found.source.absolute())} | self._record.get(found.name)
        entry = old | {"outcome": "failed", "settings": self._record.settings_id, "cause": cause}
        if not found.problem:
            with writing(self._folder / RECORD_NAME):
                self._record.add(entry)


def _marks(side: str, path: Path) -> Entry:
    status = path.stat()
    return {f"{side}_bytes": status.st_size, f"{side}_modified_ns": status.st_mtime_ns}


def _is_same_shot(entry: Entry, source: Path, result: Path) -> bool:
    """Whether a changed source is an edit of the old one. Cameras reuse names, so the next card's is not."""
    if is_clip(source) or entry.get("source") != str(source.absolute()):
        return False
    return time_taken(read_photo(source).exif) == time_taken(read_photo(result).exif)
