"""Building a loop's object file with Numba. Only a process that finds none in the cache imports this."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from unmurk.render.compiled import prefetch

# Sums are never reordered, so that a result does not depend on the width of the processor's vectors.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"nnan", "ninf", "nsz", "contract"}}
_SIGNATURE = types.int64(types.CPointer(types.int64), types.CPointer(types.float64), types.CPointer(types.voidptr))


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, number = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_second_cache = number(0), number(2), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *to_second_cache])

    return types.void(types.intp), generate


@overload(prefetch, jit_options={"forceinline": True}, strict=False)
def _prefetch_in_loops(address: Any) -> Any:
    return lambda address: _prefetch(address)  # type: ignore[call-arg]


def build(loop: Callable[..., Any], form: Any, callees: list[Callable[..., Any]]) -> Any:
    """A C function that unpacks arguments of this form and runs `loop`. Empties `callees`."""
    while callees:
        register_jitable(**_OPTIONS, forceinline=True, no_cfunc_wrapper=True)(callees.pop())
    names: dict[str, Any] = {"loop": loop, "carray": numba.carray}  # type: ignore[attr-defined]
    call = f"loop{_unpacking(form, count(), names)}"
    body = f"return {call}" if loop.__annotations__["return"] else f"{call}; return 0"
    exec(f"def unpacked(integers, reals, addresses): {body}", names)
    return numba.cfunc(_SIGNATURE, **_OPTIONS)(names["unpacked"])


def standing_alone(function: Any, machine: Any, entry: str) -> bytes | None:
    """An object file that has `function` as `entry`; or None if it needs Numba's run time, to allocate or to raise."""
    module = llvm.parse_assembly(function.inspect_llvm())
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == function.native_name:
            symbol.name = entry
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()  # Shows that the code which reports an exception is never reached.
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    if any(each.is_declaration and not each.name.startswith("llvm.") for each in module.functions):
        return None
    return bytes(machine.emit_object(module))


def _unpacking(form: Any, slots: Iterator[int], names: dict[str, Any]) -> str:
    """The expression that rebuilds a value from the buffer of arguments. The types that it uses go into `names`."""

    def named(kind: type) -> str:
        return names.setdefault(kind.__name__, kind).__name__

    if form in (float, np.float32):
        return f"{named(form)}(reals[{next(slots)}])"
    if form in (int, bool):
        return f"{named(form)}(integers[{next(slots)}])"
    kind, parts = form
    if kind is np.ndarray:
        (dtype, axes), address = parts, f"addresses[{next(slots)}]"
        shape = "".join(f"integers[{next(slots)}], " for _ in range(axes))
        return f"carray({address}, ({shape}), {named(dtype)})"
    members = "".join(f"{_unpacking(part, slots, names)}, " for part in parts)
    return f"({members})" if kind is tuple else f"{named(kind)}({members})"
