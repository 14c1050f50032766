"""Three small additions to numba, on which the engine is written: vectors, structs and lanes."""

from .lanes import WIDTH, any_above, load, splat, store, total
from .structs import Bytes, Indices, Singles, Struct, padded

__all__ = [
    "WIDTH",
    "Bytes",
    "Indices",
    "Singles",
    "Struct",
    "any_above",
    "load",
    "padded",
    "splat",
    "store",
    "total",
]
