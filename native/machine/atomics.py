"""Integers that several threads read and write at once.

What a thread wrote before one of these operations, another sees after its next one on that integer.
The plain bodies here serve under NUMBA_DISABLE_JIT=1, where there is only one thread.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import lower_builtin, type_callable

from .arithmetic import call_llvm
from .vectors import IntVector, VectorType, address

_ORDER, _BYTES = "seq_cst", 8
_YIELD_SYMBOL = "rbridge_give_way"

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
add_symbol(_YIELD_SYMBOL, ctypes.cast(_yield, ctypes.c_void_p).value)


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


def give_way() -> None:
    """Let any thread that is waiting for this core have it."""


def _peek(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load_atomic(address(builder, *args), _ORDER, _BYTES)


def _update(operation: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, i, value = args
        return builder.atomic_rmw(operation, address(builder, vector, i), value, _ORDER)

    return lower


def _give_way(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    call_llvm(builder, _YIELD_SYMBOL, ir.IntType(32), [])
    return context.get_dummy_value()


type_callable(peek)(lambda context: lambda vector, i: types.int64)
type_callable(exchange)(lambda context: lambda vector, i, value: types.int64)
type_callable(fetch_add)(lambda context: lambda vector, i, value: types.int64)
type_callable(give_way)(lambda context: lambda: types.none)
lower_builtin(peek, VectorType, types.int64)(_peek)
lower_builtin(exchange, VectorType, types.int64, types.int64)(_update("xchg"))
lower_builtin(fetch_add, VectorType, types.int64, types.int64)(_update("add"))
lower_builtin(give_way)(_give_way)
