"""Mutable records that Python and the kernels share by reference.

A jitclass cannot be cached, and a named tuple is copied, field by field, at every call.
"""

from __future__ import annotations

import annotationlib
import sys
from array import array
from functools import cache
from struct import pack_into, unpack_from
from typing import TYPE_CHECKING, Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from .internals import address_of, declare_attributes
from .lanes import WIDTH
from .tiles import CACHE_LINE
from .vectors import DTYPES, VectorType

_SCALARS = {"int": (int, types.int64), "float": (float, types.float64), "bool": (bool, types.bool_)}
_WORD = 8  # bytes
_FIELD = array("q", [0, 0])  # each has two words, for a pointer and a length


def padded(length: Any) -> Any:
    """Round up to whole lanes."""
    return -(-length // WIDTH) * WIDTH


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields  # each one's first word, and its numba type
        super().__init__(name)


class Struct:
    """Declare fields as in a dataclass: ``int``, ``float``, ``bool``, a vector type or a Struct.

    Numbers start at 0, flags False and vectors empty. Kernels may assign those and the elements of
    vectors; only Python may assign a vector or a Struct.
    """

    _numba_type_: ClassVar[StructType]
    _layout: ClassVar[dict[str, tuple[int, Any]]]  # first word, and a scalar type, dtype or None
    _words: array[int]
    _address: int

    def __init_subclass__(cls) -> None:
        cls._layout, fields = {}, {}
        kind: Any
        written = annotationlib.get_annotations(cls, format=annotationlib.Format.STRING)
        for place, (name, annotation) in enumerate(written.items()):
            if annotation in _SCALARS:
                kind, compiled = _SCALARS[annotation]
            elif annotation in DTYPES:
                kind = np.dtype(DTYPES[annotation])
                compiled = VectorType(numba.from_dtype(kind))
            else:
                kind, compiled = None, vars(sys.modules[cls.__module__])[annotation]._numba_type_
            cls._layout[name], fields[name] = (2 * place, kind), (2 * place, compiled)
        cls._numba_type_ = StructType(f"{cls.__module__}.{cls.__name__}", fields)

    def __init__(self, **values: Any) -> None:
        state = self.__dict__
        words = state["_words"] = _FIELD * len(self._layout)
        state["_address"] = words.buffer_info()[0]
        for name, value in values.items():
            self.__setattr__(name, value)

    if not TYPE_CHECKING:  # or every misspelt field would pass

        def __getattr__(self, name):
            if name not in self._layout:
                raise AttributeError(name)
            place, kind = self._layout[name]
            if kind is int or kind is bool:
                return kind(self._words[place])
            if kind is float:
                return unpack_from("d", self._words, _WORD * place)[0]
            return np.empty(0, kind)

        def __setattr__(self, name, value):
            place, kind = self._layout[name]
            words = self._words
            if kind is int:
                words[place] = value
            elif kind is bool:
                words[place] = bool(value)
            elif kind is float:
                pack_into("d", words, _WORD * place, value)
            elif kind is None:
                self.__dict__[name], words[place] = value, value._address
            else:
                vector = self.__dict__[name] = np.asarray(value, kind).ravel()
                words[place], words[place + 1] = address_of(vector), len(vector)

    def allocate(self, length: int, names: str) -> None:
        """Give fields of one type aligned arrays of zeros, which begin with what they held."""
        self._carve(length, names, keep=True)

    def reserve(self, length: int, names: str) -> None:
        """Give fields of one type aligned scratch arrays, which hold anything."""
        self._carve(length, names, keep=False)

    def _carve(self, length: int, names: str, keep: bool) -> None:
        dtype, fields = self._places(names)
        state, words, stride = self.__dict__, self._words, padded(length)
        block = (np.zeros if keep else np.empty)(len(fields) * stride + CACHE_LINE, dtype)
        address, width = address_of(block), dtype.itemsize
        first = -address % CACHE_LINE // width
        for name, place in fields:
            vector = block[first : first + length]
            if keep and name in state:
                vector[: len(state[name])] = state[name][:length]
            state[name], words[place], words[place + 1] = vector, address + first * width, length
            first += stride

    @classmethod
    @cache
    def _places(cls, names: str) -> tuple[Any, list[tuple[str, int]]]:
        """Return the type that some fields share, and each one's name and first word."""
        kinds = {cls._layout[name][1] for name in names.split()}
        if len(kinds) > 1:
            raise TypeError(f"{' and '.join(names.split())} differ in type: allocate them apart")
        return kinds.pop(), [(name, cls._layout[name][0]) for name in names.split()]


def _field_type(struct: StructType, name: str) -> Any:
    return struct.fields[name][1] if name in struct.fields else None


def _field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    place, kind = struct.fields[name]
    word = builder.gep(base, [ir.IntType(64)(_WORD * place)], inbounds=True)
    return builder.bitcast(word, context.get_data_type(kind).as_pointer())


def _get(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    kind, pointer = struct.fields[name][1], _field(context, builder, struct, base, name)

    def constant(where: Any) -> Any:  # no kernel changes it, so loops need not read it again
        loaded = builder.load(where)
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
        return loaded

    if isinstance(kind, StructType):
        return constant(pointer)
    if not isinstance(kind, VectorType):
        return context.unpack_value(builder, kind, pointer)
    vector, index = context.get_value_type(kind)(ir.Undefined), ir.IntType(32)
    for part in range(2):
        where = builder.gep(pointer, [index(0), index(part)], inbounds=True)
        vector = builder.insert_value(vector, constant(where), part)
    return vector


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, given = signature.args
    kind = struct.fields[name][1]
    if isinstance(kind, VectorType | StructType):
        raise numba.TypingError(f"only Python may assign the field {name!r}")
    value = context.cast(builder, args[1], given, kind)
    context.pack_value(builder, kind, value, _field(context, builder, struct, args[0], name))


def _unbox(struct: StructType, instance: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(instance, "_address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


register_model(StructType)(models.OpaqueModel)
declare_attributes(StructType, _field_type)
lower_getattr_generic(StructType)(_get)
lower_setattr_generic(StructType)(_set)
unbox(StructType)(_unbox)
