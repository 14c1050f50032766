"""All compile policy: what is cached, under which key, and with which numba options."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import compiler, event
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused; infinity and NaN keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_INNER = {"nopython": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _sources_digest() -> str:
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_DIGEST = _sources_digest()


class _UnbuiltLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into an entry, and is optimised and assembled there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _translate(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | _INNER)
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _UnbuiltLibrary(target.codegen(), function.__name__)
    return compiler.compile_extra(
        typing, target, function, argument_types, None, flags, {}, library
    )


def kernel(function: Function) -> Function:
    """Mark a function that only kernels and entries call, by position. It may not allocate.

    A jitted function would be optimised and assembled anew inside each caller above it, which
    triples the first wait.
    """

    def result_type(*given: Any) -> Any:
        return _translate(function, tuple(map(types.unliteral, given))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        translated = _translate(function, signature.args)
        context.add_linking_libs([translated.library])
        return context.call_internal(builder, translated.fndesc, signature, values)

    result_type.__wrapped__ = function  # type: ignore[attr-defined]
    type_callable(function)(lambda context: result_type)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk with all that it calls."""
    # numba checks only the entry's own file, so an edited callee would otherwise run stale.
    function.__qualname__ += f"_{_DIGEST}"
    jit = partial(numba.njit, function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # no writable cache folder: compile in each process
        return cast(Function, jit())


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when an entry is not in the cache."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__qualname__.endswith(_DIGEST):
            self.shown = True
            print("rbridge: compiling kernels for this machine (first use only)", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
