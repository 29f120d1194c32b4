"""Making results for download, in the background, with progress and cancel."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from unmurk.atomic import known_as
from unmurk.batch.naming import result_names
from unmurk.errors import UnmurkError
from unmurk.pipeline.file import process_file
from unmurk.pipeline.output import Output
from unmurk.pipeline.treatment import Treatment
from unmurk.web.uploads import Upload
from unmurk.web.wording import without_flags

ARCHIVE_NAME = "unmurk.zip"


class _Cancelled(Exception):
    pass


@dataclass(eq=False)
class Export:
    """One result, or a ZIP archive of several."""

    files: Sequence[tuple[Upload, Treatment]]
    output: Output
    folder: Path
    done: float = 0.0
    """The share of the work, from 0 to 1."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    result: Path | None = None
    name: str = ARCHIVE_NAME
    started: bool = False
    finished: bool = False
    cancelled: bool = False

    def run(self) -> None:
        names = [PurePosixPath(upload.name) for upload, _ in self.files]
        wanted = [str(name.with_name(self.output.default_name(Path(name)))) for name in names]
        try:
            self._advance(0)
            self.started = True
            self.folder.mkdir()
            if len(wanted) == 1:
                self.name = PurePosixPath(wanted[0]).name
                self.result = self._make(0, self.name)
            else:
                self.result = self._archive(list(result_names(wanted, self.output)))
        except _Cancelled:
            pass
        except OSError as error:
            self.failures.append(f"cannot write {self.name}: {error.strerror}")
        finally:
            self.finished = True
            if self.cancelled or self.result is None:
                self.discard()

    def discard(self) -> None:
        """Stop, and delete what was made."""
        self.cancelled = True
        if self.finished:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _archive(self, names: list[str]) -> Path | None:
        with ZipFile(self.folder / ARCHIVE_NAME, "x") as archive:  # Stored: pictures do not deflate.
            for index, name in enumerate(names):
                if result := self._make(index, name):
                    archive.write(result, name)
                    result.unlink()
            return self.folder / ARCHIVE_NAME if archive.namelist() else None

    def _make(self, index: int, name: str) -> Path | None:
        (upload, treatment), path = self.files[index], self.folder / f"result{PurePosixPath(name).suffix}"

        def progress(done: float, total: float) -> None:
            self._advance(index + done / (total or 1))

        progress(0, 1)
        try:
            with upload.named_in_errors(), known_as(path, Path(name)):
                report = process_file(upload.path, path, treatment, self.output, progress)
        except _Cancelled:
            raise
        except Exception as error:  # Whatever one file does, the rest go on.
            fault = f"cannot enhance {upload.name}: a fault in unmurk ({type(error).__name__})"
            self.failures.append(without_flags(str(error)) if isinstance(error, UnmurkError) else fault)
            return None
        self.notes += [f"{upload.name}: {without_flags(note)}" for note in report.notes]
        return path

    def _advance(self, files_done: float) -> None:
        if self.cancelled:
            raise _Cancelled
        self.done = files_done / len(self.files)
