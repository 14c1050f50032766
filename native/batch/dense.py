"""Working columns of a dense X, which are copied out in single precision."""

import numpy as np

from rbridge.arrays import Flags, Floats, Ints

from ..constants import (
    COPIED_CELL,
)
from ..engine.shared_algebra import count_stretches, stretch_cells
from ..machine import LANES, Team, aligned_copy, entry, kernel, share
from ..setup.program import Program
from .metric import room_for
from .products import Array, multiply
from .rows import Rows
from .terms import Terms
from .working_columns import WorkingColumns


class DenseColumns(WorkingColumns):
    def __init__(self, program: Program, rows: Rows, all_terms: Terms) -> None:
        super().__init__(program, rows, all_terms)
        design, columns, self._team = program.design, program.columns, rows.team
        self._center, self._scale = design.center[columns], design.scale[columns]
        self._cells = np.empty((0, rows.n), np.float32)

    @property
    def Z(self) -> Array:
        """The standardised columns, as rows."""
        return self._cells[: len(self.entries)]

    def add(self, blocks: Ints) -> None:
        held = self.Z
        super().add(blocks)
        if len(self.entries) > len(self._cells):
            room = len(self._all_terms.l1)
            if room > self.rows.n:  # on tall data nearly every column enters
                room = min(room_for(len(self.entries)), room)
            self._cells = np.empty((room, self.rows.n), np.float32)
            self._cells[: len(held)] = held
        self._copy_columns(self.Z[len(held) :], self.entries[len(held) :])

    def keep(self, kept: Flags) -> None:
        places = np.flatnonzero(kept.repeat(np.diff(self.terms.starts)))
        for new, old in enumerate(places.tolist()):
            self._cells[new] = self._cells[old]
        super().keep(kept)

    def predictor(self, beta: Floats) -> Floats:
        X, columns = self._program.design.X, self._program.columns
        used = np.flatnonzero(beta[: len(columns)].any(axis=1))
        raw = aligned_copy(beta[used] / self._scale[used, None], np.float64)
        eta = multiply(X, raw, self._team, columns=columns[used])
        eta += beta[len(columns) :].sum(axis=0) - (self._center[used, None] * raw).sum(axis=0)
        return np.ascontiguousarray(eta.T)

    def _exact_products(self, by_row: Floats) -> Floats:
        columns, summed = self._program.columns, by_row.sum(axis=0)
        products = multiply(self._program.design.X.T, by_row, self._team)
        out = np.empty((len(self._all_terms.l1), LANES))
        part = np.take(products, columns, axis=0, out=out[: len(columns)], mode="clip")
        part -= np.multiply(self._center[:, None], summed)
        part /= self._scale[:, None]
        out[len(columns) :] = summed
        return out

    def _combine(self, change: Array) -> Array:
        moved = np.flatnonzero(change.any(axis=1))
        return multiply(
            self.Z.T, aligned_copy(change[moved], np.float32), self._team, columns=moved
        )

    def _products(self, by_row: Array) -> Array:
        return multiply(self.Z, by_row, self._team)

    def _copy_columns(self, out: Array, entries: Ints) -> None:
        """Write some entries' standardised columns into the rows of ``out``."""
        columns, X = self._program.columns, self._program.design.X.view()
        listed = np.minimum(entries, len(columns) - 1)
        X.flags.writeable = False
        center, factor = self._center[listed], 1 / self._scale[listed]
        _copy_columns(out, X, columns[listed], center, factor, self._team)
        out[entries == len(columns)] = 1.0


@entry
def _copy_columns(
    out: Array, X: Array, columns: Ints, center: Floats, factor: Floats, team: Team
) -> None:
    arguments = out, X, columns, center, factor
    share(team, COPIED_CELL * out.size, count_stretches(len(X)), _copy_rows, arguments)


@kernel
def _copy_rows(
    first: int, end: int, out: Array, X: Array, columns: Ints, center: Floats, factor: Floats
) -> None:
    """Standardise a few rows at a time, which suits either memory order."""
    start, stop = stretch_cells(first, end, len(X))
    stretch = len(X) if X.strides[0] < X.strides[1] else 2 * LANES
    for top in range(start, stop, stretch):
        for k in range(len(columns)):
            for i in range(top, min(top + stretch, stop)):
                out[k, i] = (X[i, columns[k]] - center[k]) * factor[k]
