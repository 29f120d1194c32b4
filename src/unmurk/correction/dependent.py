"""Compiling loops that call the kernel from another file."""

import zlib
from pathlib import Path

from unmurk.correction.compiled import Function, compiled

_CALLED = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("kernel.py", "hdr.py")))


def compiled_with_kernel(function: Function) -> Function:
    """As `compiled`, but cached under a name that changes with the code that it calls.

    Numba checks only a function's own file, so after an update it would run the old kernel on the new one's buffers.
    """
    function.__qualname__ += f"_{_CALLED:08x}"
    return compiled(function)
