"""An inverse of ``Z'WZ + D`` in single precision. It only steers, so its rounding does no harm."""

import numpy as np

from rbridge.arrays import Floats

from ..constants import COPIED_CELL, PANEL
from ..engine.shared_algebra import count_stretches, stretch_cells
from ..machine import Team, aligned_zeros, entry, kernel, share
from .products import LOWER, UPPER, Array, multiply


class Metric:
    """W weights the rows, and D is a diagonal. Z is given with a row for each of its columns."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._hessian: list[Array] = []  # Z'WZ, in panels of columns down to the diagonal
        self._cells = np.empty((0, 0), np.float32)  # T, lower triangular; T'T is the inverse
        self._size = 0

    def forget(self) -> None:
        """Forget the Hessian, since the weights or the columns have changed."""
        self._hessian, self._size = [], 0

    def forget_diagonal(self) -> None:
        self._size = 0

    def cover(self, Z: Array, row_weights: Floats, diagonal: Floats) -> None:
        """Take in the columns that have been appended since the last call."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        size, team = len(Z), self._team
        self._extend_hessian(Z, row_weights)
        if size > len(self._cells):
            known = self._cells[: self._size, : self._size].copy()
            del self._cells  # before the larger one is made
            self._cells = np.zeros((room_for(size),) * 2, np.float32)
            self._cells[: self._size, : self._size] = known
        for top in range(self._size // PANEL * PANEL, size if size > self._size else 0, PANEL):
            end = min(top + PANEL, size)
            count, known, products = end - top, self._cells[:top, :top], self._hessian[top // PANEL]
            pivots = products[top:, :count] + np.diag(diagonal[top:end])
            if top:
                half = multiply(known, products[:top], team, LOWER)
                pivots -= multiply(half.T, half, team)[:count, :count]
            root, failed = dpotrf(pivots, lower=True)
            if failed:
                raise np.linalg.LinAlgError("the metric is singular in single precision")
            corner = self._cells[top:end, top:end]
            corner[:] = dtrtri(root, lower=True)[0]
            if top:
                mix = aligned_zeros((PANEL, PANEL), np.float32)
                mix[:count, :count] = -corner.T
                solved = multiply(known.T, multiply(half, mix, team), team, UPPER)
                self._cells[top:end, :top] = solved[:, :count].T
        self._size = size

    def solve(self, vectors: Array) -> Array:
        """Return the inverse times some columns."""
        factor = self._cells[: self._size, : self._size]
        half = multiply(factor, vectors, self._team, LOWER)
        return multiply(factor.T, half, self._team, UPPER)

    def _extend_hessian(self, Z: Array, row_weights: Floats) -> None:
        known = len(self._hessian[-1]) if self._hessian else 0
        if known == len(Z):
            return
        del self._hessian[known // PANEL :]
        weights = row_weights.astype(np.float32)
        weighted = aligned_zeros((len(weights), PANEL), np.float32)
        for top in range(known // PANEL * PANEL, len(Z), PANEL):
            _weigh(weighted, Z[top : top + PANEL], weights, self._team)
            self._hessian.append(multiply(Z[: top + PANEL], weighted, self._team))


@entry
def _weigh(out: Array, panel: Array, weights: Array, team: Team) -> None:
    """Write the weighted transpose."""
    cost, stretches = COPIED_CELL * panel.size, count_stretches(len(out))
    share(team, cost, stretches, _weigh_rows, (out, panel, weights))


@kernel
def _weigh_rows(first: int, end: int, out: Array, panel: Array, weights: Array) -> None:
    for stretch in range(first, end):
        start, stop = stretch_cells(stretch, stretch + 1, len(out))
        for k in range(len(panel)):
            for i in range(start, stop):
                out[i, k] = panel[k, i] * weights[i]


def room_for(size: int) -> int:
    """Leave an eighth to grow in. An odd count of cache lines keeps rows from sharing a set."""
    return (size + size // 8) // 32 * 32 + 48
