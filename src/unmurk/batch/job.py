"""One file of a batch, as a worker on any machine does it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from unmurk import __version__
from unmurk.atomic import known_as
from unmurk.batch.identity import file_hash
from unmurk.errors import UnmurkError
from unmurk.pipeline.arguments import Progress
from unmurk.pipeline.file import FileReport, process_file
from unmurk.pipeline.output import Output
from unmurk.pipeline.treatment import Treatment


class Job(NamedTuple):
    source: Path
    staged: Path
    """Workers write here, and only the batch gives a result its name: a stray or repeated job can do no harm."""
    destination: Path


@dataclass(frozen=True)
class Outcome:
    failure: str = ""
    report: FileReport = field(default_factory=FileReport)
    source_hash: str = ""
    result_hash: str = ""


@dataclass(frozen=True)
class Task:
    """The function that workers run. It can be pickled."""

    treatment: Treatment
    output: Output
    settings: dict[str, Any]

    def __call__(self, job: Job, progress: Progress | None = None) -> Outcome:
        try:
            weights = self.settings.get("weights_sha256")
            if self.settings["unmurk"] != __version__ or (
                weights and weights != self.treatment.enhancer.card.weights_hash
            ):
                raise UnmurkError(f"cannot enhance {job.source}: its worker has another unmurk or other weights")
            with known_as(job.staged, job.destination):
                report = process_file(job.source, job.staged, self.treatment, self.output, progress)
            return Outcome("", report, file_hash(job.source), file_hash(job.staged))
        except UnmurkError as error:
            named = str(job.source) in str(error)
            return Outcome(str(error) if named else f"{job.source}: {error}")
        except Exception as error:  # Whatever one file does, the rest go on.
            return crashed(job, f"{type(error).__name__}: {error}")


def crashed(job: Job, cause: str) -> Outcome:
    return Outcome(f"cannot enhance {job.source}: {' '.join(cause.split())}")
