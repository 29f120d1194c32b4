"""Compiling pixel loops, and running them over bands of rows on several threads."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Code that was just compiled must round as its cached copy does, or a rerun would give other bytes. So sums are never
# reordered, and callees are always inlined: a call would reach differently optimised copies in the two cases.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nnan", "ninf", "nsz", "contract"},
    "forceinline": True,
    "no_cfunc_wrapper": True,
}
# Numba checks only a function's own file, so after an update it would run stale copies of what it calls from these.
_SHARED = zlib.crc32(b"".join(Path(__file__).with_stem(name).read_bytes() for name in ("compiled", "kernel", "hdr")))


class _QuickCache(FunctionCache):
    """Numba's own cache imports all that compiling needs, SciPy included, even to load finished machine code."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk where a folder is writable."""
    function.__qualname__ += f"_{_SHARED:08x}"
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """For what only loops call. It compiles sooner: with no wrapper for Python, and no copy for each constant."""
    register_jitable(**_OPTIONS)(function)
    return function
