"""A sweep of coordinate descent over sparse columns.

They are short, so a step's own arithmetic counts, and is all in single precision. It keeps its
digits because it works on changes from the anchor, where the residuals were found in double.
"""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints

from ..machine import LANES, aligned_copy, any_above, entry, larger, read, smaller, write, zeros_for
from .batch import Batch
from .products import Array
from .sparse import SparseColumns, Stored, add_stored


class Moments(NamedTuple):
    """What a sweep needs of the working columns, under the rows' weights."""

    weights: Array  # of the rows
    sums: Floats  # by entry, of the stored values
    curvature: Floats


class Model(NamedTuple):
    """Each entry's objective at the anchor. Its slope jumps where the coefficient is zero."""

    to_zero: Array  # the change that leads there
    slope_above: Array
    slope_below: Array
    ridge: Floats  # by entry, to be multiplied by the levels
    levels: Array


class SparseSweep:
    def __init__(self, batch: Batch, working: SparseColumns) -> None:
        self._working, terms, (origin, gradient) = working, working.terms, batch.at_anchor()
        sums, curvature = np.empty((2, len(origin)))
        self._moments = Moments(working.row_weights.astype(np.float32), sums, curvature)
        _find_moments(self._moments, working.stored, working.entries)
        smooth = gradient + np.outer(terms.ridge, batch.levels) * origin
        jump = np.outer(terms.l1, batch.levels)
        parts = -origin, smooth + jump, smooth - jump, batch.levels
        to_zero, above, below, levels = (aligned_copy(each, np.float32) for each in parts)
        self._model = Model(to_zero, above, below, terms.ridge, levels)

    def run(self, after: Array, before: Array, shift: Array) -> Floats:
        met, working = np.empty(LANES), self._working
        _sweep(
            met, after, before, shift, self._model, working.stored, working.entries, self._moments
        )
        return met


@entry
def _find_moments(out: Moments, stored: Stored, entries: Ints) -> None:
    all_weight = 0.0
    for i in range(len(out.weights)):
        all_weight += out.weights[i]
    for place in range(len(entries)):
        j, summed, squares, weight_left = entries[place], 0.0, 0.0, all_weight
        for at in range(stored.starts[j], stored.stops[j]):
            weight, value = out.weights[stored.rows[at]], stored.values[at]
            summed += weight * value
            squares += weight * (value - stored.center[j]) ** 2
            weight_left -= weight
        out.sums[place] = summed
        squares += max(weight_left, 0.0) * stored.center[j] ** 2
        out.curvature[place] = squares * stored.factor[j] ** 2


@entry
def _sweep(
    met: Floats,
    after: Array,
    before: Array,
    shift: Array,
    model: Model,
    stored: Stored,
    entries: Ints,
    moments: Moments,
) -> None:
    """Centring moves every row alike, so that ``level`` is added to the shift only at the end."""
    level, weighted_sum, all_weight = zeros_for(shift), zeros_for(shift), 0.0
    worst = zeros_for(shift)
    for i in range(len(shift)):
        weighted_sum += read(shift, i) * moments.weights[i]
        all_weight += moments.weights[i]
    for k in range(len(entries)):
        j, start, ridge = entries[k], read(before, k), read(model.levels, 0) * model.ridge[k]
        center, factor = stored.center[j], stored.factor[j]
        curvature = ridge + moments.curvature[k]
        step = 1.0 / curvature
        product = level * moments.sums[k] - weighted_sum * center
        for at in range(stored.starts[j], stored.stops[j]):
            row = stored.rows[at]
            product += read(shift, row) * (moments.weights[row] * np.float32(stored.values[at]))
        change = product * factor + ridge * start
        if_above = start - (read(model.slope_above, k) + change) * step
        if_below = start - (read(model.slope_below, k) + change) * step
        end = smaller(larger(read(model.to_zero, k), if_above), if_below)
        write(after, k, end)
        if any_above(abs(end - start), 0.0):
            worst, move = larger(abs(end - start) * curvature, worst), (end - start) * factor
            add_stored(shift, stored, j, move)
            level -= move * center
            weighted_sum += move * (moments.sums[k] - center * all_weight)
    for i in range(len(shift)):
        write(shift, i, read(shift, i) + level)
    write(met, 0, worst)
