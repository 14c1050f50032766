"""Arrays that start on a cache line, so that no lane straddles two."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .internals import address_of
from .tiles import CACHE_LINE


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -address_of(memory) % CACHE_LINE
    return np.asarray(memory[start : start + size].view(dtype).reshape(shape))


def aligned_copy(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    copy = aligned_zeros(array.shape, dtype)
    copy[:] = array
    return copy
