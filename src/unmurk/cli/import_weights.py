"""`unmurk import-weights`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unmurk.cli.options import Flag
from unmurk.cli.reporting import say
from unmurk.errors import needs_extra


def import_weights(
    checkpoints: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    fast: Flag = False,
) -> None:
    """Turn CCL-Net's official checkpoints into a model file for --method.

    Parameters
    ----------
    checkpoints
        best_net_G_CC.pth and best_net_G.pth, from github.com/lewis081/CCL-Net.
    output
        The model file to write, such as ccl.onnx.
    fast
        Write a model that runs as ccl-net-fast does.
    """
    with needs_extra("train", "importing weights"):
        from unmurk.training.ccl_net.official import import_official

    import_official(checkpoints, output, fast=fast)
    say(f"Wrote {output}")
