"""Every use of numba beyond its public API. tests/engine/test_internals.py tries each one."""

import os
import pickle
from collections.abc import Callable
from typing import Any, Protocol

import numba
from llvmlite import ir
from llvmlite.binding import parse_assembly, parse_bitcode
from numba.core import cgutils, compiler, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr
from numba.mviewbuf import memoryview_get_buffer
from numpy.typing import NDArray

__all__ = [
    "address_of",
    "cgutils",
    "declare_attributes",
    "link_call",
    "link_call_for_status",
    "translate",
    "use_store",
]

# No reference counts, so no allocation; and no wrappers, since Python never calls it.
_INNER = {"nopython": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# A child that was forked while another thread compiled would wait for ever on numba's lock.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _UnbuiltLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a caller, and is optimised and assembled there."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def translate(function: Callable[..., Any], types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Turn a function into LLVM code, without making machine code of it."""
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options | _INNER)
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _UnbuiltLibrary(target.codegen(), function.__name__)
    return compiler.compile_extra(typing, target, function, types, None, flags, {}, library)


def link_call(context: Any, builder: Any, translated: Any, signature: Any, values: Any) -> Any:
    """Emit a call to the result of ``translate``."""
    context.add_linking_libs([translated.library])
    return context.call_internal(builder, translated.fndesc, signature, values)


def link_call_for_status(context: Any, builder: Any, translated: Any, values: Any) -> Any:
    """Emit such a call, and return whether it raised in place of passing the error on."""
    context.add_linking_libs([translated.library])
    callee = translated.fndesc, translated.signature
    return context.call_internal_no_propagate(builder, *callee, values)[0].is_error


def declare_attributes(owner: type, type_of: Callable[[Any, str], Any]) -> None:
    """Let a function give the type of any attribute of a numba type, or None if it has none."""

    class Attributes(AttributeTemplate):  # type: ignore[misc]
        key = owner

        def generic_resolve(self, instance: Any, name: str) -> Any:
            return type_of(instance, name)

    infer_getattr(Attributes)


def address_of(array: NDArray[Any]) -> int:
    """Return ``array.ctypes.data`` in a fifth of the time, which small fits notice."""
    return int(memoryview_get_buffer(array.data, True))


class Store(Protocol):
    """Where one function's machine code is kept. A key names the argument types and the CPU."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, code: bytes) -> None: ...


def _names_alone(bitcode: bytes) -> bytes:
    """Empty every function of the LLVM code that numba keeps beside the machine code.

    It needs the names. The bodies are slow to read and serve only compiled callers, which an entry
    must not have.
    """
    module = ir.Module()
    for function in parse_bitcode(bitcode).functions:
        if not function.is_declaration:
            empty = ir.Function(module, ir.FunctionType(ir.VoidType(), []), function.name)
            ir.IRBuilder(empty.append_basic_block()).unreachable()
    return bytes(parse_assembly(str(module)).as_bitcode())


class _StoreCache(NullCache):  # type: ignore[misc]
    def __init__(self, store: Store) -> None:
        self._store = store

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own cache also imports its whole compiler, to no use
        code = self._store.read(self._key(signature, context.codegen()))
        if code is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        (name, kind, (machine_code, bitcode)), *rest = result._reduce()
        library = name, kind, (machine_code, _names_alone(bitcode))
        self._store.write(self._key(signature, result.codegen), serialize.dumps((library, *rest)))

    @staticmethod
    def _key(signature: Any, codegen: Any) -> str:
        return f"{signature} {codegen.magic_tuple()}"  # the platform, the CPU and its features


def use_store(dispatcher: Any, store: Store) -> None:
    """Make a jitted function keep its machine code in a store, in place of numba's own cache."""
    dispatcher._cache = _StoreCache(store)


def has_wide_registers() -> bool:
    """Return whether code is compiled for AVX-512, whose registers hold four times AVX2's."""
    features = numba.config.CPU_FEATURES
    return "+avx512f" in (get_host_cpu_features() if features is None else features)
