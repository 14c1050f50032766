"""Working columns of a sparse X, which are read where they are and centred after each product."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints

from ..machine import LANES, any_above, entry, kernel, larger, read, write, zeros_for
from ..setup.program import Program
from .products import Array, aligned_zeros
from .rows import Rows
from .terms import Terms, shrink
from .working_columns import WorkingColumns


class Stored(NamedTuple):
    """Entry j's column is ``(values - center[j]) * factor[j]``. Indices are unsigned, for speed."""

    values: Array
    rows: Array
    starts: Array  # by entry
    stops: Array
    center: Floats
    factor: Floats


class Moments(NamedTuple):
    """What a sweep needs of the working columns, under the rows' weights."""

    weights: Array  # of the rows
    sums: Floats  # by entry, of the stored values
    curvature: Floats


class SparseColumns(WorkingColumns):
    """Each block is a single entry."""

    def __init__(self, program: Program, rows: Rows, all_terms: Terms) -> None:
        super().__init__(program, rows, all_terms)
        design, columns, X = program.design, program.columns, program.design.X

        def by_entry(values: Array, intercept: float) -> Array:
            return np.append(values[columns], [intercept] * (program.n_entries - len(columns)))

        self._stored = Stored(
            X.data,
            X.indices.view(f"u{X.indices.itemsize}"),
            by_entry(X.indptr[:-1], 0).astype(np.uint64),
            by_entry(X.indptr[1:], 0).astype(np.uint64),
            by_entry(design.center, -1.0),
            by_entry(1 / design.scale, 1.0),
        )

    def predictor(self, beta: Floats) -> Floats:
        eta = aligned_zeros((self.rows.n, LANES), np.float64)
        _combine(eta, self._stored, np.arange(len(beta)), beta)
        return np.ascontiguousarray(eta.T)

    def prepare_sweeps(self) -> None:
        sums, curvature = np.empty((2, len(self.entries)))
        self._moments = Moments(self.row_weights.astype(np.float32), sums, curvature)
        _find_moments(self._moments, self._stored, self.entries)

    def sweep(self, beta: Floats, base: Floats, shift: Array, levels: Floats) -> Floats:
        met = np.zeros(LANES)
        _sweep(
            met, beta, base, shift, levels, self.terms, self._stored, self.entries, self._moments
        )
        return met

    def _exact_products(self, by_row: Floats) -> Floats:
        out = np.empty((len(self._all_terms.l1), LANES))
        _products(out, self._stored, np.arange(len(out)), by_row)
        return out

    def _combine(self, change: Array) -> Array:
        out = aligned_zeros((self.rows.n, LANES), np.float32)
        _combine(out, self._stored, self.entries, change)
        return out

    def _products(self, by_row: Array) -> Array:
        out = np.empty((len(self.entries), LANES), np.float32)
        _products(out, self._stored, self.entries, by_row)
        return out


@kernel
def _add_stored(out: Array, stored: Stored, j: int, coefficients: Array, place: int) -> None:
    """Add entry j's stored values, scaled and times a row of coefficients, to ``out``."""
    times = read(coefficients, place) * stored.factor[j]
    for at in range(stored.starts[j], stored.stops[j]):
        write(out, stored.rows[at], read(out, stored.rows[at]) + times * stored.values[at])


@entry
def _combine(out: Array, stored: Stored, entries: Ints, coefficients: Array) -> None:
    level = zeros_for(out)
    for place in range(len(entries)):
        j = entries[place]
        if any_above(abs(read(coefficients, place)), 0.0):
            _add_stored(out, stored, j, coefficients, place)
            level -= read(coefficients, place) * (stored.center[j] * stored.factor[j])
    for i in range(len(out)):
        write(out, i, read(out, i) + level)


@entry
def _products(out: Array, stored: Stored, entries: Ints, by_row: Array) -> None:
    summed = zeros_for(by_row)
    for i in range(len(by_row)):
        summed += read(by_row, i)
    for place in range(len(entries)):
        j, product = entries[place], zeros_for(by_row)
        for at in range(stored.starts[j], stored.stops[j]):
            product += read(by_row, stored.rows[at]) * stored.values[at]
        write(out, place, (product - summed * stored.center[j]) * stored.factor[j])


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
    beta: Floats,
    base: Floats,
    shift: Array,
    levels: Floats,
    terms: Terms,
    stored: Stored,
    entries: Ints,
    moments: Moments,
) -> None:
    """Centring moves every row alike, so that ``level`` is added to the shift only at the end."""
    change = np.empty((1, LANES), np.float32)
    level, weighted_sum, all_weight = zeros_for(shift), zeros_for(shift), 0.0
    for i in range(len(shift)):
        weighted_sum += read(shift, i) * moments.weights[i]
        all_weight += moments.weights[i]
    for k in range(len(entries)):
        j, product = entries[k], zeros_for(shift)
        center, factor, curvature = stored.center[j], stored.factor[j], moments.curvature[k]
        for at in range(stored.starts[j], stored.stops[j]):
            row = stored.rows[at]
            product += read(shift, row) * (moments.weights[row] * np.float32(stored.values[at]))
        centred = product + level * moments.sums[k] - weighted_sum * center
        before, step = read(beta, k), 1 / curvature
        trial = before - (read(base, k) + centred * factor) * step
        after = shrink(trial, read(levels, 0) * step, terms.l1[k], terms.ridge[k])
        write(beta, k, after)
        write(change, 0, after - before)
        if any_above(abs(read(change, 0)), 0.0):
            write(met, 0, larger(abs(read(change, 0)) * curvature, read(met, 0)))
            _add_stored(shift, stored, j, change, 0)
            level -= read(change, 0) * (center * factor)
            weighted_sum += read(change, 0) * ((moments.sums[k] - center * all_weight) * factor)
    for i in range(len(shift)):
        write(shift, i, read(shift, i) + level)
