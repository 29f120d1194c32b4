"""Everything that the server holds while it runs, and the private folder that it lies in."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from fastapi import HTTPException
from filelock import FileLock

from unmurk.correction import Correction
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.treatment import Treatment
from unmurk.web.exports import Export
from unmurk.web.previews import Previews
from unmurk.web.queries import Choices
from unmurk.web.uploads import Upload, new_key

Value = TypeVar("Value")
_PREFIX, _IN_USE = "unmurk-serve-", "in-use"


class Held(dict[str, Value]):
    """Values by keys that cannot be guessed."""

    def add(self, value: Value) -> str:
        self[key := new_key()] = value
        return key

    def __missing__(self, key: str) -> Value:
        raise HTTPException(404, "unmurk no longer has it; add it again")


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = new_key()
        """By this an open page knows that the server has been restarted."""
        self.uploads, self.looks, self.exports = Held[Upload](), Held[Correction](), Held[Export]()
        self.previews = Previews()
        self._at_work: dict[Future[None], Export] = {}
        # Apart, so that a photo never waits for a long render.
        self._photos, self._clips = ThreadPoolExecutor(2, "unmurk-photos"), ThreadPoolExecutor(1, "unmurk-clips")

    def treatment(self, choices: Choices) -> Treatment:
        return Treatment(choices.method if choices.look is None else self.looks[choices.look], choices.adjustments)

    def export(self, files: Sequence[tuple[Upload, Treatment]], output: Output) -> tuple[str, Future[None]]:
        """Start an export; return its key and its work."""
        export = Export(files, output, self.folder / new_key())
        pool = self._clips if any(is_clip(upload.path) for upload, _ in files) else self._photos
        work = pool.submit(export.run)
        self._at_work[work] = export
        work.add_done_callback(self._at_work.pop)
        return self.exports.add(export), work

    def delete(self, upload: Upload) -> None:
        """Delete an upload's file, once no export is going to read it."""
        for work, export in self._at_work.copy().items():
            if not work.done() and any(needed == upload for needed, _ in export.files):
                return work.add_done_callback(lambda _: self.delete(upload))
        upload.path.unlink(missing_ok=True)

    def close(self) -> None:
        for export in self.exports.values():
            export.discard()
        for pool in (self._photos, self._clips):
            pool.shutdown()


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    """A workspace in a folder that only this user can read, and that goes at exit."""
    # Many Linux systems keep /tmp in memory, which a long clip would fill.
    on_disk = sys.platform == "linux" and not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK)
    parent = Path("/var/tmp" if on_disk else tempfile.gettempdir())
    for mark in list(parent.glob(f"{_PREFIX}*/{_IN_USE}")):
        # A server that was killed could not tidy up, but it has lost its lock.
        with suppress(OSError):
            with FileLock(mark, blocking=False):
                pass
            shutil.rmtree(mark.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _IN_USE)),
    ):
        workspace = Workspace(Path(folder))
        try:
            yield workspace
        finally:
            workspace.close()
