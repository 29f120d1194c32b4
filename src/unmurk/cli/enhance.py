"""`unmurk enhance`."""

import os
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from unmurk.cli.options import Flag, LookFlags, OutputFlags, keywords
from unmurk.cli.reporting import complain, counted, progress_bar, say

_HELD_BACK = "judged to need little or no correction; --always corrects it anyway"
_MOST_NAMED = 20


def enhance(
    *inputs: Path,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    look: LookFlags = None,
    storing: OutputFlags = None,
    overwrite: Flag = False,
    ray: str | None = None,
    ifdo: Flag = False,
    ifdo_from: Path | None = None,
) -> int:
    """Restore photos, clips or whole folders.

    Parameters
    ----------
    inputs
        Photos, clips and folders.
    output
        A file, or a folder. Default: NAME-unmurk, beside the original.
    overwrite
        Replace files that are in the way. Originals are never replaced.
    ray
        The address of a Ray cluster to run on. Its machines must see the files under the same paths.
    ifdo
        Also describe the folder of results in an iFDO file, as BIIGLE reads it.
    ifdo_from
        The same, with the facts in this file: the originals' iFDO, or a header's fields. Needs the ifdo extra.
    """
    options = keywords(look, storing)
    if len(inputs) == 1 and ray is None and not (ifdo or ifdo_from or os.path.isdir(inputs[0])):  # noqa: PTH112
        return _one(inputs[0], output, options, overwrite)
    status = _many(inputs, output, **options, overwrite=overwrite, ray=ray, ifdo=ifdo, ifdo_from=ifdo_from)
    if output is None and list(map(os.path.lexists, inputs)) == [True, False]:
        complain(f"if {inputs[1]} was meant for the result, put -o before it")
    return status


def _one(source: Path, destination: str | None, options: dict[str, Any], overwrite: bool) -> int:
    from unmurk.pipeline.file import enhance_one

    with progress_bar("seconds") as progress:
        result, report = enhance_one(source, destination, options, overwrite, progress)
    for note in report.notes + [_HELD_BACK] * report.held_back:
        complain(f"{source}: {note}")
    say(f"Wrote {result}" + (f" ({counted(report.frames, 'frame')})" if report.frames else ""))
    return 1 if report.unreadable_frames else 0


def _many(inputs: tuple[Path, ...], destination: str | None, **options: Any) -> int:
    from unmurk.batch.record import RECORD_NAME
    from unmurk.batch.run import enhance_many
    from unmurk.pipeline.placing import UNSTRIPPED

    try:
        with progress_bar("files") as progress:
            report = enhance_many(inputs, destination, progress=progress, on_failure=complain, **options)
    except KeyboardInterrupt:
        complain("stopped; finished results are kept, and the same command does the rest")
        raise
    notes = report.notes | ({_HELD_BACK: list(map(str, report.held_back))} if report.held_back else {})
    for note, (first, *others) in notes.items():
        complain(f"{first}{f' and {len(others):,} more' if others else ''}: {note}")
    for path in report.unstripped[:_MOST_NAMED]:
        complain(f"{path} {UNSTRIPPED}")
    if unnamed := report.unstripped[_MOST_NAMED:]:
        complain(f"so may {len(unnamed):,} more; a new folder would hold only results without one")
    parts = [f"{counted(report.enhanced, 'file')} enhanced"]
    parts += [f"{len(report.damaged):,} of them with unreadable frames"] * bool(report.damaged)
    parts += [f"{report.already_done:,} already done"] * bool(report.already_done)
    parts += [f"{len(report.failures):,} failed"] * bool(report.failures)
    parts += [f"{report.other_files:,} skipped as neither photo nor clip"] * bool(report.other_files)
    parts += [f"{report.earlier_results:,} skipped as earlier results"] * bool(report.earlier_results)
    print(", ".join(parts))
    for folder in report.folders:
        say(f"The results are in {folder}, and their record is {folder / RECORD_NAME}")
    for path in report.ifdos:
        say(f"Wrote {path}")
    if destination is None and report.enhanced and any(map(os.path.isfile, inputs)):
        print("Each file's result is beside it, with -unmurk in its name")
    return 1 if report.failures or report.damaged else 0
