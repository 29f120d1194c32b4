"""`unmurk fit`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unmurk.cli.options import Flag, LookFlags, keywords
from unmurk.cli.reporting import complain, progress_bar, say
from unmurk.errors import UnmurkError, UsageError


def fit(
    *inputs: Path,
    output: Annotated[Path, Parameter(alias="-o")],
    look: LookFlags = None,
    sample: int = 48,
    overwrite: Flag = False,
) -> int:
    """Fit one correction to a sample of pictures, for one look or a LUT.

    Parameters
    ----------
    inputs
        Photos, clips and folders.
    output
        A .json file for `unmurk enhance --correction`, or a .cube LUT for a video editor.
    sample
        How many pictures to look at, spread evenly over the inputs.
    overwrite
        Replace a file that is not an earlier look.
    """
    from unmurk.survey import fit as survey

    check_look_name(output, overwrite)
    options = keywords(look)
    for name in ("even_lighting", "match", "distance", "altitudes"):
        if options.get(name) and output.suffix.lower() == ".cube":
            raise UsageError(f"a LUT treats all pixels alike, so --{name.replace('_', '-')} needs a .json look")
    failures: list[str] = []
    with progress_bar("pictures") as progress:
        correction = survey.fit(
            inputs,
            sample=sample,
            progress=progress,
            on_failure=failures.append,
            **options,
        )
    for cause in failures:
        complain(cause)
    correction.save(output)
    say(f"Wrote {output}")
    return 1 if failures else 0


def check_look_name(output: Path, overwrite: bool) -> None:
    from unmurk.correction import files

    files.check_name(output)
    if os.path.lexists(output) and not (overwrite or files.is_saved_look(output)):
        raise UnmurkError(f"{output} exists and is not a look of unmurk's; choose another name, or pass --overwrite")
