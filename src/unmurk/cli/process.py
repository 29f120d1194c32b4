"""Setting up the process in which a command runs."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

_USE_PYTORCH = {"train", "evaluate"}


@contextmanager
def prepared(command: str) -> Iterator[None]:
    """Enter before any numerical library is imported."""
    if command not in _USE_PYTORCH:  # Some builds of PyTorch do their arithmetic in OpenBLAS.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and no matrix here is large.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the letters of a file's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    with handling([signal.SIGTERM], lambda number: sys.exit(128 + number)):  # Or hidden, partial files would stay.
        yield


@contextmanager
def handling(numbers: Sequence[int], action: Callable[[int], object]) -> Iterator[None]:
    """Have the first of these signals call `action`; a second acts as it did before."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in numbers if on_main_thread}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def handle(number: int, _: object) -> None:
        restore()
        action(number)

    for number in usual:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
