"""`unmurk evaluate`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unmurk.cli.options import Flag
from unmurk.cli.reporting import complain, tracked
from unmurk.errors import UsageError


def evaluate(
    data: Path,
    /,
    *,
    method: Annotated[tuple[str, ...], Parameter(alias="-m", negative=(), show_default=False)] = ("none", "natural"),
    protocol: str = "default",
    output: Annotated[tuple[Path, ...], Parameter(alias="-o", negative=(), show_default=False)] = (),
    save_outputs: Path | None = None,
    limit: int | None = None,
    step: int = 1,
    suffix: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    size: str | None = None,
    ssim: str | None = None,
    uciqe: str | None = None,
    ciede2000: Annotated[bool | None, Parameter(name="--ciede2000")] = None,
    chart: Flag = False,
    corners: Path | None = None,
    covered: Annotated[tuple[int, ...] | None, Parameter(negative=(), consume_multiple=True)] = None,
    inliers: bool | None = None,
    edges: bool | None = None,
    inception: bool | None = None,
    device: str = "cpu",
    threads: int | None = None,
    working_size: int | None = None,
) -> int:
    """Score and compare methods on a folder of pictures.

    Parameters
    ----------
    data
        A folder that holds raw/ and reference/, a folder of unpaired pictures, or a clip.
        An earlier run's .json file gives its tables again.
    method
        A name from `unmurk methods`, a model file, or a folder of outputs. Repeat it to compare several.
        Default: none and natural.
    protocol
        default, ccl-net or uw-cvgan: sets the size and the metrics of that paper's tables.
    output
        Write each picture's scores (.csv), the tables (.json, .md, .tex) or a report with pictures (.html).
        Repeat it for several.
    save_outputs
        Keep each method's pictures in a folder of its own under this one, to score them again without running it.
    limit
        Score only the first pictures, by name.
    step
        Score only every Nth picture or frame.
    suffix
        Which outputs to score, such as _fake_B, where a folder holds several for each picture.
    size
        Run and score at WIDTHxHEIGHT, in place of the protocol's size.
    ssim
        box7 or gaussian, in place of the protocol's variant.
    uciqe
        lab, author or hsv, in place of the protocol's variant.
    ciede2000
        Add the colour difference from the reference. On in the default protocol.
    chart
        Add the colour error on a 24-patch ColorChecker that each picture shows.
    corners
        The same, with a JSON file that gives the centres of each picture's four corner patches.
    covered
        The chart's patches to leave out, from 1 (dark skin) to 24 (black). Default: those that look covered.
    inliers
        Add the points that match between each picture and the one before. On for a clip.
    edges
        Add the Canny edge distance to the reference.
    inception
        Add the Inception Score. Needs the train extra, and downloads its weights once.
    device
        Where the methods' networks run: cpu, cuda, cuda:N, coreml or directml.
    threads
        The most threads that a method may use. Default: every core.
    working_size
        The long side above which image-to-image methods carry their result by a fitted correction.
    """
    from unmurk import evaluation

    if data.suffix.lower() == ".json" and not os.path.isdir(data):  # noqa: PTH112
        stored = evaluation.Evaluation.load(data)
        stored.save(output)
        print(stored)
        return 0
    result = evaluation.evaluate(
        data,
        method,
        protocol=protocol,
        size=None if size is None else _width_and_height(size),
        ssim=ssim,
        uciqe=uciqe,
        ciede2000=ciede2000,
        chart=chart,
        corners=corners,
        covered=covered,
        inliers=inliers,
        edges=edges,
        inception=inception,
        limit=limit,
        step=step,
        suffix=suffix,
        output=output,
        save_outputs=save_outputs,
        device=device,
        threads=threads,
        working_size=working_size,
        progress=partial(tracked, unit="pictures"),
    )
    for entry in result.skipped:
        complain(f"left out: {entry.reason}")
    print(result)
    return 1 if result.skipped else 0


def _width_and_height(size: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", size)):
        raise UsageError(f"size must look like 620x460, got {size!r}")
    return int(match[1]), int(match[2])
