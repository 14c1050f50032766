"""A kernel and its arguments as two addresses, through which any thread can call it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .compilation import translated
from .internals import cgutils, link_call_for_status

_LONG = ir.IntType(64)
_JOB = ir.FunctionType(ir.IntType(1), [_LONG] * 3)  # of its arguments' address, and a range


def bind(job: Callable[..., None], arguments: tuple[Any, ...]) -> tuple[int, int]:
    """Return the addresses of a kernel and of its arguments, which last until the caller returns.

    The kernel's first two parameters are left open, for `call`.
    """
    raise TypeError("only compiled code has addresses")


def call(code: int, arguments: int, first: int, end: int) -> bool:
    """Call a bound kernel on a range, and return whether it raised an error."""
    raise TypeError("only compiled code has addresses")


def _bind(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    job, given = signature.args
    kernel = translated(job.typing_key, (types.int64, types.int64, *map(types.unliteral, given)))
    slot = cgutils.alloca_once_value(builder, args[1])
    function = ir.Function(builder.module, _JOB, builder.module.get_unique_name("job"))
    function.linkage = "internal"
    function.attributes.add("noinline")  # so that one thread runs the very code that several do
    inner, (where, first, end) = ir.IRBuilder(function.append_basic_block()), function.args
    values = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(where, slot.type)), len(given))
    inner.ret(link_call_for_status(context, inner, kernel, [first, end, *values]))
    addresses = [builder.ptrtoint(each, _LONG) for each in (function, slot)]
    return context.make_tuple(builder, signature.return_type, addresses)


def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.call(builder.inttoptr(args[0], _JOB.as_pointer()), args[1:])


type_callable(bind)(lambda context: lambda job, arguments: types.UniTuple(types.int64, 2))
type_callable(call)(lambda context: lambda code, arguments, first, end: types.bool_)
lower_builtin(bind, types.Function, types.BaseTuple)(_bind)
lower_builtin(call, *[types.int64] * 4)(_call)
