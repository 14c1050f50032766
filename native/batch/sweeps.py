"""Minimises a batch by coordinate descent, which needs no factor and so suits many columns."""

import numpy as np

from rbridge.arrays import Floats
from rbridge.progress import report_lambdas

from ..constants import LEAST_PROGRESS, SINGLE_REACH, STEERING_SHARE, SWEEP_PATIENCE
from ..machine import LANES, entry, read, write
from .anderson import Anderson
from .batch import Batch
from .products import Array, aligned_zeros


class Sweeps:
    """A sweep starts from the true gradient in the rows. Anderson's method mixes the results."""

    def __init__(self, most: float) -> None:
        self.count, self.most = 0, most  # of the sweeps in the whole batch

    def run(self, batch: Batch, aims: Floats) -> bool:
        working, anchor, first_beta = batch.working, batch.anchor, batch.beta
        m, n = len(working.entries), working.rows.n
        working.prepare_sweeps()
        first_shift = working.shift(anchor, first_beta)
        base, levels = anchor.gradient[working.entries] / batch.scales, batch.lambdas / batch.scales
        inverse_curvature = (1 / np.outer(working.row_weights, batch.scales)).astype(np.float32)
        # The changes in beta and in eta since the start. The second follows from the first.
        point = aligned_zeros((m + n, LANES), np.float32)
        shift = aligned_zeros((n, LANES), np.float32)
        anderson = Anderson(np.sqrt(working.mean_square) / aims.min(), m + n)
        met: list[float] = []  # the largest residual of each sweep, over its aim
        least_at, aims_in_model = 0, aims / batch.scales
        batch.beta = first_beta.copy()
        while self.count < self.most:
            self.count += 1
            np.add(first_shift, point[m:], out=shift)
            working.rows.change_in_rows(anchor, shift)
            result = anderson.result()
            _begin_sweep(batch.beta, shift, result, first_beta, point, inverse_curvature)
            met.append((working.sweep(batch.beta, base, shift, levels) / aims_in_model).max())
            _end_sweep(result, batch.beta, shift, first_beta)
            if met[-1] <= 1:
                np.add(first_shift, result[m:], out=shift)
                batch.gradient = working.gradient(anchor, shift)
                if batch.excess(aims) <= STEERING_SHARE:
                    return True
            if met[-1] < met[least_at]:
                least_at = len(met) - 1
            if met[-1] < SINGLE_REACH * met[0] or len(met) > least_at + SWEEP_PATIENCE:
                return met[-1] < LEAST_PROGRESS * met[0]
            anderson.mix(point)
            report_lambdas(under_way=0)  # a batch can take many seconds
        return False


@entry
def _begin_sweep(
    beta: Floats,
    shift: Array,
    result: Array,
    first_beta: Floats,
    point: Array,
    inverse_curvature: Array,
) -> None:
    """Set beta, and turn a change in the rows' gradient into the shift that gives it in the model.

    The result's rows take what the true shift has beyond that.
    """
    m = len(beta)
    for j in range(m):
        write(beta, j, read(first_beta, j) + read(point, j))
    for i in range(len(shift)):
        write(shift, i, read(shift, i) * read(inverse_curvature, i))
        write(result, m + i, read(point, m + i) - read(shift, i))


@entry
def _end_sweep(result: Array, beta: Floats, shift: Array, first_beta: Floats) -> None:
    m = len(beta)
    for j in range(m):
        write(result, j, read(beta, j) - read(first_beta, j))
    for i in range(len(shift)):
        write(result, m + i, read(result, m + i) + read(shift, i))
