"""`unmurk encode`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unmurk.cli.options import Flag
from unmurk.cli.reporting import say


def encode(
    photo: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    max_bytes: int = 2700,
    tiles: int | None = None,
    method: str = "uw-cvgan",
    threads: int | None = None,
    overwrite: Flag = False,
) -> None:
    """Enhance a photo into a packet of a few kilobytes. The packet keeps no metadata: keep the original.

    Parameters
    ----------
    photo
        A photo of any size.
    output
        The packet to write, such as dive.uwc.
    max_bytes
        The largest packet, from 64 up. More bytes buy more detail.
    tiles
        Cut the picture into at most this many tiles of 2,592 lengths; 1 is the paper's form. Default: by the budget.
    method
        A UW-CVGAN model file, in place of the bundled one.
    threads
        The most threads to use. Default: every core.
    overwrite
        Replace the output if it exists.
    """
    from unmurk import codec, load
    from unmurk.atomic import write_atomically
    from unmurk.pipeline.light import read_rgb8
    from unmurk.pipeline.placing import check_free

    check_free(photo, output, overwrite)
    model = load(method, threads=threads)
    write_atomically(output, codec.encode(read_rgb8(photo), max_bytes, tiles=tiles, method=model))
    say(f"Wrote {output}")
