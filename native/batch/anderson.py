"""Anderson's acceleration of a fixed-point iteration, for each λ of a batch."""

import numpy as np

from rbridge.arrays import Floats

from ..constants import ANDERSON_MEMORY, ANDERSON_RIDGE, SMALL
from ..machine import LANES, aligned_zeros, entry, kernel, read, write, zeros_for
from .products import Array

_KEPT = ANDERSON_MEMORY + 1
_SHARES = _KEPT * _KEPT  # where a system's right side begins, after its matrix


class Anderson:
    """Mixes the last few results, so that the same mix of their moves is as short as it can be.

    Points are in single precision, so they should be offsets from the first. A move is measured
    in the rows that have ``weights``, which should bring it near 1. Further rows are only mixed.
    """

    def __init__(self, weights: Floats, size: int) -> None:
        self._weights, self._count = weights, 0
        self._results = aligned_zeros((_KEPT, size, LANES), np.float32)
        self._moves = aligned_zeros((_KEPT, len(weights), LANES), np.float32)
        self._gram, self._system = np.zeros((2, _KEPT + 1, _KEPT, LANES))
        self._shares = np.zeros((_KEPT, LANES), np.float32)

    def result(self) -> Array:
        """Return the place for the next result."""
        return np.asarray(self._results[self._count % _KEPT])

    def mix(self, point: Array) -> None:
        """Replace the point that gave the newest result by a better start than that result."""
        newest, self._count = self._count % _KEPT, self._count + 1
        history = self._results, self._moves, self._gram, self._system, self._shares
        _mix(point, self._weights, newest, min(self._count, _KEPT), *history)


@entry
def _mix(
    point: Array,
    weights: Floats,
    newest: int,
    count: int,
    results: Array,
    moves: Array,
    gram: Floats,
    system: Floats,
    shares: Array,
) -> None:
    size, measured = len(point), len(weights)
    for j in range(measured):
        move = read(results, newest * size + j) - read(point, j)
        write(moves, newest * measured + j, move * weights[j])
    for k in range(count):
        product = zeros_for(moves)
        for j in range(measured):
            product += read(moves, newest * measured + j) * read(moves, k * measured + j)
        write(gram, newest * _KEPT + k, product)
        write(gram, k * _KEPT + newest, product)
    _solve_for_shares(system, gram, count)
    for k in range(count):
        write(shares, k, read(system, _SHARES + k))
    for j in range(size):
        last, correction = read(results, newest * size + j), zeros_for(results)
        for k in range(count):  # as differences, since large shares would cancel digits
            correction += read(shares, k) * (read(results, k * size + j) - last)
        write(point, j, last + correction)


@kernel
def _solve_for_shares(system: Floats, gram: Floats, count: int) -> None:
    """Solve ``gram @ shares = 1`` by Gauss-Jordan elimination, and scale the shares to sum to 1."""
    for a in range(count):
        for b in range(count):
            write(system, a * _KEPT + b, read(gram, a * _KEPT + b))
        write(system, a * _KEPT + a, (1 + ANDERSON_RIDGE) * read(gram, a * _KEPT + a) + SMALL)
        write(system, _SHARES + a, 1.0)
    for pivot in range(count):
        for a in range(count):
            if a == pivot:
                continue
            factor = read(system, a * _KEPT + pivot) / read(system, pivot * _KEPT + pivot)
            for b in range(pivot, count):
                left = read(system, a * _KEPT + b) - factor * read(system, pivot * _KEPT + b)
                write(system, a * _KEPT + b, left)
            left = read(system, _SHARES + a) - factor * read(system, _SHARES + pivot)
            write(system, _SHARES + a, left)
    summed = zeros_for(system)
    for a in range(count):
        write(system, _SHARES + a, read(system, _SHARES + a) / read(system, a * _KEPT + a))
        summed += read(system, _SHARES + a)
    for a in range(count):
        write(system, _SHARES + a, read(system, _SHARES + a) / summed)
