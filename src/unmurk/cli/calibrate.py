"""`unmurk calibrate`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unmurk.cli.fit import check_look_name
from unmurk.cli.options import Flag, FramingFlags
from unmurk.cli.reporting import complain, say
from unmurk.errors import UnmurkError, UsageError
from unmurk.pipeline.framing import Framing

Corners = tuple[float, float, float, float, float, float, float, float]


def calibrate(
    *photos: Path,
    output: Annotated[Path, Parameter(alias="-o")],
    corners: Annotated[Corners | None, Parameter(negative=())] = None,
    chart: Path | None = None,
    patches: Path | None = None,
    framing: FramingFlags = None,
    overwrite: Flag = False,
) -> int:
    """Fit a look to a colour chart or a grey card.

    Parameters
    ----------
    photos
        Photos, clips or folders that show the chart under one light.
    output
        A .json file for `unmurk enhance --correction`, or a .cube LUT for a video editor.
    corners
        X1 Y1 ... X4 Y4: the centres of the four corner patches, in pixels; or a card's corners. Default: found.
    chart
        A CSV file that describes the chart. Default: the 24-patch ColorChecker.
    patches
        Also write a .png of the patches, before and after, each inside its true colour.
    overwrite
        Replace files that are in the way. Originals are never replaced.
    """
    from unmurk.media.photo import Photo, write_photo
    from unmurk.pipeline.arguments import as_paths
    from unmurk.survey.calibrate import calibrate_files

    paths = as_paths(photos)
    check_look_name(output, overwrite)
    if patches is not None:
        _check_picture_name(patches, paths, overwrite)
    failures: list[str] = []
    calibration, sources = calibrate_files(
        paths, corners, chart, Framing(**asdict(framing) if framing else {}), failures.append
    )
    for cause in failures:
        complain(cause)
    for index, source in enumerate(sources):
        say(f"{source}: {calibration.summary(index)}")
        for remark in calibration.remarks(index):
            say(f"  {remark}")
    if len(sources) > 1:
        say(f"All {len(sources)}: {calibration.summary()}")
    calibration.correction.save(output)
    say(f"Wrote {output}")
    if patches is not None:
        write_photo(Photo(calibration.picture()), patches)
        say(f"Wrote {patches}")
    return 1 if failures else 0


def _check_picture_name(picture: Path, inputs: list[Path], overwrite: bool) -> None:
    if picture.suffix.lower() != ".png":
        raise UsageError(f"cannot write the patches as {picture}: its name must end in .png")
    if not os.path.lexists(picture):
        return
    places = [place for place in (picture, *picture.resolve().parents) if place.exists()]
    if any(path.exists() and path.samefile(place) for path in inputs for place in places):
        raise UnmurkError(f"{picture} is among the originals, which are never replaced; choose another name")
    if not overwrite:
        raise UnmurkError(f"{picture} exists; choose another name, or pass --overwrite")
