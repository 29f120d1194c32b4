"""Sharing a picture's rows among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from unmurk.errors import UsageError

# Below this many pixels a thread costs more to wake than it saves.
_PIXELS_PER_THREAD = 200_000


def thread_count(threads: int | None) -> int:
    """`threads`, or for None the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise UsageError(f"threads must be at least 1, got {threads}")
    return threads


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="unmurk")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def over_bands(loop: Callable[[int, int], None], rows: int, pixels: int, threads: int | None) -> None:
    """Call `loop(top, bottom)` on bands that cover `rows`, as many as `pixels` of work deserve."""
    bands = max(1, min(thread_count(threads), rows, pixels // _PIXELS_PER_THREAD))
    edges = [rows * band // bands for band in range(bands + 1)]
    others = [_pool().submit(loop, edges[band], edges[band + 1]) for band in range(1, bands)]
    loop(0, edges[1])
    for other in others:
        other.result()
