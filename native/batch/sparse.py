"""Working columns of a sparse X, which are read where they are and centred after each product."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints

from ..machine import LANES, Lanes, aligned_zeros, any_above, entry, kernel, read, write, zeros_for
from ..setup.program import Program
from .products import Array
from .rows import Rows
from .terms import Terms
from .working_columns import WorkingColumns


class Stored(NamedTuple):
    """Entry j's column is ``(values - center[j]) * factor[j]``. Indices are unsigned, for speed."""

    values: Array
    rows: Array
    starts: Array  # by entry
    stops: Array
    center: Floats
    factor: Floats


class SparseColumns(WorkingColumns):
    """Each block is a single entry."""

    def __init__(self, program: Program, rows: Rows, all_terms: Terms) -> None:
        super().__init__(program, rows, all_terms)
        design, columns, X = program.design, program.columns, program.design.X

        def by_entry(values: Array, intercept: float) -> Array:
            return np.append(values[columns], [intercept] * (program.n_entries - len(columns)))

        self.stored = Stored(
            X.data,
            X.indices.view(f"u{X.indices.itemsize}"),
            by_entry(X.indptr[:-1], 0).astype(np.uint64),
            by_entry(X.indptr[1:], 0).astype(np.uint64),
            by_entry(design.center, -1.0),
            by_entry(1 / design.scale, 1.0),
        )

    def predictor(self, beta: Floats) -> Floats:
        eta = aligned_zeros((self.rows.n, LANES), np.float64)
        _combine(eta, self.stored, np.arange(len(beta)), beta)
        return np.ascontiguousarray(eta.T)

    def _exact_products(self, by_row: Floats) -> Floats:
        out = np.empty((len(self._all_terms.l1), LANES))
        _products(out, self.stored, np.arange(len(out)), by_row)
        return out

    def _combine(self, change: Array) -> Array:
        out = aligned_zeros((self.rows.n, LANES), np.float32)
        _combine(out, self.stored, self.entries, change)
        return out

    def _products(self, by_row: Array) -> Array:
        out = np.empty((len(self.entries), LANES), np.float32)
        _products(out, self.stored, self.entries, by_row)
        return out


@kernel
def add_stored(out: Array, stored: Stored, j: int, times: Lanes) -> None:
    """Add multiples of entry j's stored values to ``out``."""
    for at in range(stored.starts[j], stored.stops[j]):
        write(out, stored.rows[at], read(out, stored.rows[at]) + times * stored.values[at])


@entry
def _combine(out: Array, stored: Stored, entries: Ints, coefficients: Array) -> None:
    level = zeros_for(out)
    for place in range(len(entries)):
        j = entries[place]
        if any_above(abs(read(coefficients, place)), 0.0):
            add_stored(out, stored, j, read(coefficients, place) * stored.factor[j])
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
