"""All compile policy: what is cached, under which key, and with which numba options."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused; infinity and NaN keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}, "nogil": True}


def _sources_digest() -> str:
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_DIGEST = _sources_digest()


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call. It may not allocate arrays.

    Without reference counts it compiles and runs markedly faster.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk with all that it calls."""
    # numba checks only the entry's own file, so an edited callee would otherwise run stale.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(**_OPTIONS, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in each process
        compiled.enable_caching()
    return cast(Function, compiled)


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
