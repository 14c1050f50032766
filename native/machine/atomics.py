"""Integers that several threads read and write at once.

What a thread wrote before one of these operations, another sees after its next one on that integer.
The plain bodies here serve under NUMBA_DISABLE_JIT=1, where there is only one thread.
"""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .arithmetic import call_llvm
from .vectors import IntVector, VectorType, address

_ORDER, _BYTES = "seq_cst", 8


def peek(vector: IntVector, i: int) -> int:
    """Return an element as it is now."""
    return vector[i]


def exchange(vector: IntVector, i: int, value: int) -> int:
    """Set an element, and return what it was."""
    before, vector[i] = vector[i], value
    return before


def fetch_add(vector: IntVector, i: int, value: int) -> int:
    """Add to an element, and return what it was."""
    return exchange(vector, i, vector[i] + value)


def pause() -> None:
    """Tell the processor that this loop only waits, so that the core's other thread runs freely."""


def _peek(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load_atomic(address(builder, *args), _ORDER, _BYTES)


def _update(operation: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, i, value = args
        return builder.atomic_rmw(operation, address(builder, vector, i), value, _ORDER)

    return lower


def _pause(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if platform.machine() in ("x86_64", "AMD64"):
        call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType(), [])
    return context.get_dummy_value()


type_callable(peek)(lambda context: lambda vector, i: types.int64)
type_callable(exchange)(lambda context: lambda vector, i, value: types.int64)
type_callable(fetch_add)(lambda context: lambda vector, i, value: types.int64)
type_callable(pause)(lambda context: lambda: types.none)
lower_builtin(peek, VectorType, types.int64)(_peek)
lower_builtin(exchange, VectorType, types.int64, types.int64)(_update("xchg"))
lower_builtin(fetch_add, VectorType, types.int64, types.int64)(_update("add"))
lower_builtin(pause)(_pause)
