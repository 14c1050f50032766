"""All compile policy: the two decorators, their numba options, and what they refuse."""

import ast
import gc
import inspect
import textwrap
from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numba
from numba import types
from numba.extending import lower_builtin, type_callable

from .cache import DiskStore
from .internals import link_call, translate, use_store

# Sums may be reordered and fused; infinity and NaN keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function that only kernels and entries call. It may not allocate.

    A jitted function would be optimised and assembled anew inside each caller above it, which
    triples the first wait.
    """

    def result_type(*given: Any, **named: Any) -> Any:
        in_order = inspect.signature(function).bind(*given, **named).args if named else given
        return translated(function, tuple(map(types.unliteral, in_order))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return link_call(context, builder, translated(function, signature.args), signature, values)

    result_type.__wrapped__ = function  # type: ignore[attr-defined]
    type_callable(function)(lambda context: result_type)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk with all that it calls."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    use_store(dispatcher, DiskStore(function, partial(_refuse_negative_indices, function)))
    return cast(Function, dispatcher)


@cache
def translated(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    """Return a kernel's code for some types of arguments."""
    _refuse_negative_indices(function)
    collecting = gc.isenabled()
    gc.disable()  # numba's many small objects set off collections that cost a tenth of the wait
    try:
        return translate(function, argument_types, _OPTIONS)
    finally:
        if collecting:
            gc.enable()


def _refuse_negative_indices(function: Callable[..., Any]) -> None:
    """Refuse ``v[-1]`` and ``v[:-k]``, which would read before a vector.

    Types do not carry signs, so this reads the source.
    """
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        if not isinstance(node, ast.Subscript):
            continue
        index = node.slice
        for end in (index.lower, index.upper) if isinstance(index, ast.Slice) else (index,):
            if isinstance(end, ast.UnaryOp) and isinstance(end.op, ast.USub):
                raise numba.TypingError(
                    f"{function.__name__} has the negative index {ast.unparse(node)}; "
                    "count from len() instead"
                )
