"""Pixel loops as machine code, which a later process loads without importing the compiler.

Numba takes longer to import than a photo takes to enhance. So it only builds each loop, once, into an object file that
stands alone. For that a loop must neither allocate nor raise: its caller passes every buffer, as a C-contiguous array.
"""

import ctypes
import hashlib
import inspect
import os
import struct
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from unmurk.atomic import write_atomically
from unmurk.errors import UnmurkError

Function = TypeVar("Function", bound=Callable[..., Any])

_ENTRY = "loop"
# It is given one buffer of arguments three times, to read as integers, as reals and as addresses.
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_char_p] * 3)
_DIGEST_BYTES = 32

_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def compiled(function: Function) -> Function:
    """For a loop that Python calls, with arrays, numbers and tuples of them. It runs without the GIL."""
    return cast(Function, update_wrapper(_Loop(inlined(function)), function))


def inlined(function: Function) -> Function:
    """For what only loops call."""
    _unregistered.append(function)
    return function


def prefetch(address: int) -> None:
    """In a loop: start to bring the memory at `address` into the cache. Any address is safe."""


def _host() -> Any:
    """A target machine for this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(*_processor(), 3, relocation, "jitdefault", jit=True)


@cache
def _processor() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features of every processor.
        return llvm.get_host_cpu_name(), ""


class _Loop:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._loaded: dict[Hashable, tuple[Callable[..., int], struct.Struct, object]] = {}

    def __call__(self, *arguments: Any) -> int:
        numbers: list[float] = []
        form = _flatten(arguments, numbers)
        if form not in self._loaded:
            with _lock:
                if form not in self._loaded:
                    address, owner = self._machine_code(form)
                    layout = struct.Struct("".join("d" if isinstance(each, float) else "q" for each in numbers))
                    self._loaded[form] = _PROTOTYPE(address), layout, owner
        run, layout, _ = self._loaded[form]
        packed = layout.pack(*numbers)
        return run(packed, packed, packed)

    def _machine_code(self, form: Hashable) -> tuple[int, object]:
        """Its address, and what keeps it in memory."""
        # A loop holds copies of what it calls, so a change in any file of this package makes it stale.
        sources = [Path(inspect.getfile(self._function)), *sorted(Path(__file__).parent.glob("*.py"))]
        built_for = repr((form, _processor(), llvm.get_process_triple(), llvmlite.__version__)).encode()
        key = hashlib.sha256(b"".join([built_for, *(path.read_bytes() for path in sources)])).hexdigest()
        paths = [folder / f"{self._function.__name__}-{key[:20]}.loop" for folder in _cache_folders()]
        for path in paths:
            with suppress(OSError):
                stored = path.read_bytes()
                if stored[:_DIGEST_BYTES] == hashlib.sha256(stored[_DIGEST_BYTES:]).digest():
                    return _load(stored[_DIGEST_BYTES:])
        from unmurk.render.building import build, standing_alone

        function = build(self._function, form, _unregistered)
        if (code := standing_alone(function, _host(), _ENTRY)) is None:
            return function.address, function
        for path in paths:
            with suppress(OSError, UnmurkError):
                write_atomically(path, hashlib.sha256(code).digest() + code)
                break
        return _load(code)


def _flatten(value: Any, numbers: list[float]) -> Hashable:
    """Append what the loop needs of `value` to `numbers`, and return its form: all that its machine code depends on."""
    kind: Any = type(value)
    if kind is np.float32 or kind is float:
        numbers.append(float(value))
        return kind
    if isinstance(value, tuple):
        return kind, tuple([_flatten(member, numbers) for member in value])
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a compiled loop takes only C-contiguous arrays")
        numbers += value.ctypes.data, *value.shape
        return np.ndarray, (value.dtype.type, value.ndim)
    numbers.append(value.__index__())
    return bool if kind is bool else int


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  Path's may raise.
    return [Path(__file__).with_name("__pycache__"), Path(users, "unmurk")]


def _load(code: bytes) -> tuple[int, object]:
    machine = _host()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(_ENTRY), engine
