"""Chooses between sweeps, splitting and the engine, and learns from how each batch went."""

from collections.abc import Callable

import numpy as np

from rbridge.inputs import is_sparse
from rbridge.parallel import one_blas_thread

from ..constants import (
    BATCHES_FROM,
    LARGEST_FACTOR,
    MOST_BATCH_COLUMNS,
    MOST_FILLED,
    MOST_FILLED_BY_GROUPS,
    SWEEP_GROWTH,
    SWEEP_OVERRUN,
)
from ..machine import LANES
from ..setup.program import Program, Record
from .costs import Costs
from .sweeps import Sweeps

type Attempt = Callable[[Sweeps | None], Record | None]  # by these sweeps, or else by splitting


class Chooser:
    def __init__(self, program: Program) -> None:
        self._program, self._may_split = program, not is_sparse(program.design.X)
        self._likely_sweeps, self._has_swept = 0.0, False

    def try_batch(
        self, attempt: Attempt, costs: Costs, count: int, engine_work: float
    ) -> Record | None:
        """Try the methods that should be quicker than the engine, the quickest first.

        ``engine_work`` is its work at each λ of the last stretch, or infinity if it had no part.
        """
        engine = costs.sweeps_for_engine(count, engine_work)
        cells = len(self._program.outcome.weights) * costs.size * costs.growth
        too_soon = engine_work < np.inf and cells * count < BATCHES_FROM * LANES
        may_split = self._suits_splitting(costs.size) and not too_soon
        splitting = costs.sweeps_for_splitting() if may_split else np.inf
        if record := self._try_sweeps(attempt, costs, rival=min(engine, splitting)):
            return record
        if splitting < engine:
            if record := attempt(None):
                return record
            self._may_split = False  # smaller λ values would be harder still
        return None

    def _try_sweeps(self, attempt: Attempt, costs: Costs, rival: float) -> Record | None:
        if not self._sweeps_pay(costs, rival):
            return None
        sweeps, self._has_swept = Sweeps(most=SWEEP_OVERRUN * rival), True
        if record := attempt(sweeps):
            after = Costs(self._program, record.coordinates[record.values[-1] != 0])
            hardening = after.least_sweeps() / costs.least_sweeps()
            self._likely_sweeps = max(SWEEP_GROWTH, hardening) * sweeps.count
        else:
            self._likely_sweeps = SWEEP_OVERRUN * sweeps.most  # so all failures cost little
        return record

    def _sweeps_pay(self, costs: Costs, rival: float) -> bool:
        if max(self._likely_sweeps, costs.least_sweeps()) >= rival or not costs.can_sweep():
            return False
        if not self._has_swept:  # after that, their count says more than a sample does
            with one_blas_thread():
                self._likely_sweeps = costs.first_sweeps()
        return self._likely_sweeps < rival

    def _suits_splitting(self, size: int) -> bool:
        n, width = len(self._program.outcome.weights), self._program.n_entries
        nearly_singular = size > MOST_FILLED * n and size < LARGEST_FACTOR
        most = MOST_FILLED_BY_GROUPS * n if self._program.norm.any() and width > n else n
        return self._may_split and not nearly_singular and size <= min(most, MOST_BATCH_COLUMNS)
