"""The additions to numba on which the engine is written: kernels, vectors, structs and lanes."""

from .alignment import aligned_copy, aligned_zeros
from .arithmetic import (
    Lanes,
    any_above,
    larger,
    largest,
    single,
    smaller,
    square_root,
    total,
    where_zero,
    with_sign,
)
from .batch_lanes import LANES, read, write, zeros_for
from .compilation import entry, kernel
from .lanes import WIDTH, add_totals, exponential, load, logarithm, splat, store
from .structs import Struct, padded
from .team import Team, at_work, share
from .tiles import TILE, add_tile
from .vectors import (
    FlagVector,
    FloatVector,
    IndexVector,
    IntVector,
    ShortVector,
    SingleVector,
    Vector,
    as_array,
)

__all__ = [
    "LANES",
    "TILE",
    "WIDTH",
    "FlagVector",
    "FloatVector",
    "IndexVector",
    "IntVector",
    "Lanes",
    "ShortVector",
    "SingleVector",
    "Struct",
    "Team",
    "Vector",
    "add_tile",
    "add_totals",
    "aligned_copy",
    "aligned_zeros",
    "any_above",
    "as_array",
    "at_work",
    "entry",
    "exponential",
    "kernel",
    "larger",
    "largest",
    "load",
    "logarithm",
    "padded",
    "read",
    "share",
    "single",
    "smaller",
    "splat",
    "square_root",
    "store",
    "total",
    "where_zero",
    "with_sign",
    "write",
    "zeros_for",
]
