"""Minimises a batch by Douglas-Rachford splitting, with one factor of the Hessian for every λ."""

import numpy as np

from rbridge.arrays import Flags, Floats

from ..constants import (
    FEWEST_MODEL_STEPS,
    LEAST_FREE,
    LEAST_PROGRESS,
    MODEL_EFFORT,
    MODEL_PROGRESS,
    MOST_MODEL_STEPS,
    NONZERO_STIFFNESS,
    RELAXATION,
    ROUNDS_PER_LOOK,
    STEERING_SHARE,
    STIFFNESS,
    ZERO_STIFFNESS,
)
from ..machine import LANES, aligned_zeros, entry, read, write, zeros_for
from .anderson import Anderson
from .batch import Batch
from .dense import DenseColumns
from .metric import Metric
from .products import Array
from .terms import Terms, proximal_map


class Splitting:
    """``staying`` and ``entering`` mark the entries that are expected to be nonzero at the end.

    ``level`` is the batch's median λ, over the loss's curvature there.
    """

    def __init__(
        self, working: DenseColumns, metric: Metric, staying: Flags, entering: Flags, level: float
    ) -> None:
        self._working, self._metric, self._level = working, metric, level
        # The share of the rows that the batch is expected to leave free.
        self._free = max(1 - (staying.sum() + entering.sum() / 2) / working.rows.n, LEAST_FREE)
        self._factors = np.select([staying, entering], [NONZERO_STIFFNESS, 1.0], ZERO_STIFFNESS)
        metric.forget_diagonal()

    def run(self, batch: Batch, aims: Floats) -> bool:
        working, gradient, stiffness = self._working, batch.gradient(), self._stiffness()
        self._metric.cover(working.Z, working.row_weights, stiffness)
        slopes = working.terms.nearest_slopes(batch.beta, gradient, batch.lambdas)
        origin = batch.beta + slopes / batch.scales / stiffness[:, None]
        anderson = Anderson(np.sqrt(stiffness) / aims.min(), len(origin))
        offset, worst = aligned_zeros(origin.shape, np.float32), batch.excess(gradient, aims)
        for _ in range(ROUNDS_PER_LOOK):
            model = _Model(batch, gradient, stiffness, origin + offset)
            self._solve(model, aims)
            np.subtract(model.point, origin, out=anderson.result(), casting="same_kind")
            anderson.mix(offset)
            batch.beta = _Model(batch, gradient, stiffness, origin + offset).beta
            gradient = batch.gradient()
            if (excess := batch.excess(gradient, aims)) <= STEERING_SHARE:
                return True
            worst = max(excess, worst)  # new columns raise it at first
        return excess < LEAST_PROGRESS * worst

    def _solve(self, model: _Model, aims: Floats) -> None:
        """Take steps on the model until they are short, or a true gradient is due."""
        (m, n), moves = self._working.Z.shape, []
        for _ in range(min(max(MODEL_EFFORT * n // m, FEWEST_MODEL_STEPS), MOST_MODEL_STEPS)):
            moves.append((model.step(self._metric.solve(model.pull), RELAXATION) / aims).max())
            if moves[-1] < MODEL_PROGRESS * moves[0]:
                break

    def _stiffness(self) -> Floats:
        """Return the metric's diagonal term. A block has one, to keep its proximal map simple.

        Splitting is quickest where the stiffness equals a ridge term's curvature, so that is added.
        """
        working, terms = self._working, self._working.terms
        factors = np.append(self._factors, np.ones(len(working.entries) - len(self._factors)))
        own = STIFFNESS * self._free * factors * working.mean_square
        return terms.block_means(own + self._level * terms.ridge)


class _Model:
    """The quadratic model about a batch's fit. ``beta`` is the proximal map at ``point``."""

    def __init__(self, batch: Batch, gradient: Floats, stiffness: Floats, point: Floats) -> None:
        self.point, self.beta = point, batch.beta.copy()
        self.pull = aligned_zeros(point.shape, np.float32)
        self._fixed = batch.beta, gradient / batch.scales, stiffness
        self._penalty = batch.levels, batch.working.terms
        self.step(self.pull, 0.0)

    def step(self, solved: Array, relaxation: float) -> Floats:
        """Move by the ``solved`` form of the last ``pull``, and return the move's lengths."""
        squares, moving = np.empty(LANES), (self.point, self.beta, self.pull)
        _split(squares, *moving, solved, relaxation, *self._fixed, *self._penalty)
        return np.sqrt(squares)


@entry
def _split(
    squares: Floats,
    point: Floats,
    beta: Floats,
    pull: Array,
    solved: Array,
    relaxation: float,
    center: Floats,
    gradient: Floats,
    stiffness: Floats,
    levels: Floats,
    terms: Terms,
) -> None:
    """Take a Douglas-Rachford step, and set ``beta`` and ``pull`` for the next."""
    summed = zeros_for(point)
    for k in range(len(terms.norm)):
        start, stop = terms.starts[k], terms.starts[k + 1]
        firm = stiffness[start]
        for j in range(start, stop):
            move = read(solved, j) + read(beta, j) - read(center, j)
            summed += move * move * firm
            write(point, j, read(point, j) - move * relaxation)
            write(beta, j, read(point, j))
        proximal_map(beta, start, terms, k, read(levels, 0) * (1 / firm))
        for j in range(start, stop):
            reflected = read(point, j) - 2.0 * read(beta, j) + read(center, j)
            write(pull, j, read(gradient, j) + reflected * firm)
    write(squares, 0, summed)
