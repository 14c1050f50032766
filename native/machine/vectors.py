"""What a struct's array is inside a kernel: a pointer and a length.

It has ``v[i]``, ``v[a:b]`` and ``len(v)``, and nothing else. That compiles several times faster
than a numpy array does, and lets loops vectorise. A step, a negative index or a float stored among
integers is refused when compiling. NUMBA_BOUNDSCHECK=1 checks all other indices as they are used.
"""

import operator
from typing import Any, Protocol, Self, overload

import numba
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray


class Vector[Item](Protocol):
    """What a kernel may do with a vector. In Python it is a flat numpy array: see `as_array`."""

    def __len__(self) -> int: ...

    @overload
    def __getitem__(self, index: int, /) -> Item: ...
    @overload
    def __getitem__(self, index: slice, /) -> Self: ...

    def __setitem__(self, index: int, value: Item, /) -> None: ...


type FloatVector = Vector[float]
type SingleVector = Vector[float]
type ShortVector = Vector[float]  # of 16-bit integers
type IntVector = Vector[int]
type IndexVector = Vector[int]
type FlagVector = Vector[bool]

DTYPES = {
    "FloatVector": "float64",
    "SingleVector": "float32",
    "ShortVector": "int16",
    "IntVector": "int64",
    "IndexVector": "int32",
    "FlagVector": "bool",
}


def as_array(vector: Vector[Any]) -> NDArray[Any]:
    """Return a struct's vector as the numpy array that it is outside the kernels."""
    return vector  # type: ignore[return-value]


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


def _model(manager: Any, kind: VectorType) -> Any:
    members = [("data", types.CPointer(kind.dtype)), ("size", types.int64)]
    return models.StructModel(manager, kind, members)


register_model(VectorType)(_model)


def check_range(context: Any, builder: Any, vector: Any, start: Any, stop: Any) -> None:
    """With bounds checks on, raise unless ``0 <= start <= stop <= len(vector)``."""
    if context.enable_boundscheck:
        beyond = builder.icmp_unsigned(">", stop, builder.extract_value(vector, 1))
        with builder.if_then(builder.or_(beyond, builder.icmp_unsigned(">", start, stop))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))


def address(builder: Any, vector: Any, index: Any) -> Any:
    """Return the pointer to an element."""
    return builder.gep(builder.extract_value(vector, 0), [index], inbounds=True)


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    check_range(context, builder, args[0], index, builder.add(index, index.type(1)))
    return address(builder, args[0], index)


def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = _element(context, builder, signature, args)
    return context.unpack_value(builder, signature.args[0].dtype, pointer)


def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    dtype = signature.args[0].dtype
    value = context.cast(builder, args[2], signature.args[2], dtype)
    context.pack_value(builder, dtype, value, _element(context, builder, signature, args))
    return context.get_dummy_value()


def _slice(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, ends = args[0], context.make_helper(builder, signature.args[1], args[1])
    to_the_end = builder.icmp_signed("==", ends.stop, ends.stop.type(types.int64.maxval))
    stop = builder.select(to_the_end, builder.extract_value(vector, 1), ends.stop)
    check_range(context, builder, vector, ends.start, stop)
    moved = builder.insert_value(vector, address(builder, vector, ends.start), 0)
    return builder.insert_value(moved, builder.sub(stop, ends.start), 1)


def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


def _type_get(vector: Any, index: Any) -> Any:
    if not isinstance(vector, VectorType):
        return None
    if isinstance(index, types.SliceType):
        if index.has_step:
            raise numba.TypingError("a vector cannot be sliced with a step")
        return vector
    return vector.dtype if isinstance(index, types.Integer) else None


def _type_set(vector: Any, index: Any, value: Any) -> Any:
    if not isinstance(vector, VectorType):
        return None
    if not isinstance(index, types.Integer):
        raise numba.TypingError("a vector is assigned one element at a time")
    _require_storable(value, vector.dtype)
    return types.none


def _require_storable(value: Any, target: Any) -> None:
    """Refuse to store a float as an integer, or a number as a flag."""
    kinds = (types.Boolean, types.Integer, types.Float)
    for rank, kind in enumerate(kinds, 1):
        if isinstance(target, kind) and not isinstance(value, kinds[:rank]):
            raise numba.TypingError(f"a {value} cannot be stored as a {target}")


def _type_length(vector: Any) -> Any:
    return types.int64 if isinstance(vector, VectorType) else None


type_callable(operator.getitem)(lambda context: _type_get)
type_callable(operator.setitem)(lambda context: _type_set)
type_callable(len)(lambda context: _type_length)
lower_builtin(operator.getitem, VectorType, types.Integer)(_get)
lower_builtin(operator.getitem, VectorType, types.SliceType)(_slice)
lower_builtin(operator.setitem, VectorType, types.Integer, types.Any)(_set)
lower_builtin(len, VectorType)(_length)
