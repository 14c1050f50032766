"""Minimises a batch by coordinate descent, which needs no factor and so suits many columns."""

from typing import Protocol

import numpy as np

from rbridge.arrays import Floats
from rbridge.progress import report_lambdas

from ..constants import FIRST_FORECAST, LEAST_PROGRESS, SINGLE_REACH, STEERING_SHARE, SWEEP_PATIENCE
from ..machine import LANES, aligned_zeros, entry, read, single, write
from .anderson import Anderson
from .batch import Batch
from .dense import DenseColumns
from .dense_sweep import DenseSweep
from .products import Array
from .sparse import SparseColumns
from .sparse_sweep import SparseSweep


class Sweep(Protocol):
    def run(self, after: Array, before: Array, shift: Array) -> Floats:
        """Minimise a quadratic model over each block in turn, and return the residuals met.

        Coefficients are given as changes from the anchor. The model's gradient is the anchor's plus
        ``Z'W shift``, and ``shift`` moves with them.
        """


class Sweeps:
    """A sweep starts from the true gradient in the rows. Anderson's method mixes the results."""

    def __init__(self, most: float) -> None:
        self.count, self.most = 0, most  # of the sweeps in the whole batch

    def run(self, batch: Batch, aims: Floats) -> bool:
        working, anchor, sweep = batch.working, batch.anchor, _sweep_for(batch)
        m, n, origin = len(working.entries), working.rows.n, anchor.beta[working.entries]
        # The changes in beta and in eta since the anchor. The second follows from the first.
        point = aligned_zeros((m + n, LANES), np.float32)
        point[:m], point[m:] = batch.beta - origin, working.shift(anchor, batch.beta)
        shift = aligned_zeros((n, LANES), np.float32)
        anderson = Anderson(np.sqrt(working.mean_square) / aims.min(), m + n)
        met: list[float] = []  # the largest residual of each sweep, over its aim
        least_at, aims_in_model = 0, aims / batch.scales
        while self.count < self.most:
            self.count += 1
            result, shift[:] = anderson.result(), point[m:]
            working.rows.change_in_rows(anchor, shift)
            _into_model(shift, result[m:], point[m:], working.row_weights, batch.scales)
            met.append((sweep.run(result[:m], point[:m], shift) / aims_in_model).max())
            result[m:] += shift
            if met[-1] <= 1:
                batch.beta, shift[:] = _moved(origin, result[:m]), result[m:]
                if batch.excess(working.gradient(anchor, shift), aims) <= STEERING_SHARE:
                    return True
            if met[-1] < met[least_at]:
                least_at = len(met) - 1
            if met[-1] < SINGLE_REACH * met[0] or len(met) > least_at + SWEEP_PATIENCE:
                batch.beta = _moved(origin, result[:m])
                return met[-1] < LEAST_PROGRESS * met[0]
            if self._will_overrun(met, goal=(batch.tolerances / aims).min()):
                return False
            anderson.mix(point)
            report_lambdas(under_way=0)  # a batch can take many seconds
        return False

    def _will_overrun(self, met: list[float], goal: float) -> bool:
        """Return whether the goal is out of reach, at the rate of the later half of the sweeps."""
        half = len(met) // 2
        if half < max(FIRST_FORECAST * self.most / 2, 1):
            return False
        rate = min(met) / min(met[:half])
        return bool(min(met) * rate ** ((self.most - self.count) / half) > goal)


def _sweep_for(batch: Batch) -> Sweep:
    if isinstance(batch.working, SparseColumns):
        return SparseSweep(batch, batch.working)
    assert isinstance(batch.working, DenseColumns)
    return DenseSweep(batch, batch.working)


def _moved(origin: Floats, change: Array) -> Floats:
    """Add a change in single precision. One that cancels a coefficient leaves an exact zero."""
    return np.where(change == -origin.astype(np.float32), 0, origin + change)


@entry
def _into_model(change: Array, rest: Array, shift: Array, weights: Floats, scales: Floats) -> None:
    """Turn a change in the rows' gradient into the shift that gives it in the model.

    ``rest`` takes what the true shift has beyond that.
    """
    factors = single(1.0 / read(scales, 0))
    for i in range(len(change)):
        in_model = read(change, i) * factors * (1 / weights[i])
        write(change, i, in_model)
        write(rest, i, read(shift, i) - in_model)
