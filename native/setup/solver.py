"""The engine as Python drives it."""

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.inputs import is_sparse
from rbridge.parallel import blas_threads
from rbridge.progress import report_lambdas

from ..constants import (
    FIRST_CAPACITY,
    LEAST_MARGIN,
    MOST_MARGIN,
    TALL_FORESIGHT,
    TEAM_FROM,
    THRIFTY_GROWTH,
    WIDE_FORESIGHT,
)
from ..engine.descent import NEEDS_MEMORY, PAUSED, STALLED
from ..engine.driver import SEEDING, STARTING, follow_path
from ..engine.penalty import CONVEX
from ..engine.screening import wants_coarse_copy
from ..machine import as_array, at_work
from .assembly import assemble, drop_caches, grow
from .coarse_copy import screen_on_coarse_copy, screen_on_original
from .program import Program, Record


class Solver:
    """One program's engine. Its fit carries over from call to call."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.driver = assemble(program)
        self.state = self.driver.descent.state
        n, p = program.design.X.shape
        # On tall data nearly every column enters, and growing would copy long columns again.
        self._first_capacity = program.outputs * program.n_entries if n > p else FIRST_CAPACITY
        self._foresight = TALL_FORESIGHT if n > p else WIDE_FORESIGHT
        self._is_large = n * p >= TEAM_FROM and not is_sparse(program.design.X)
        self._released = False
        self.work = 0.0  # estimated nanoseconds so far
        first_free = program.outputs * program.n_penalized
        self.seed(first_free + np.arange(program.start.size), program.start.ravel())

    @property
    def convex(self) -> bool:
        return self.state.penalty.shape == CONVEX

    def seed(self, coordinates: Ints, values: Floats, previous: Floats | None = None) -> None:
        """Start from a fit, which must list every free coordinate. Other zeros become idle.

        The ``previous`` fit, at the λ before, lets the path be extrapolated.
        """
        driver, active, idle = self.driver, self.state.active, self.state.idle
        if len(coordinates) > driver.capacity or not driver.capacity:
            grow(driver, max(2 * len(coordinates), self._first_capacity))
        if active.size or idle.size:
            as_array(idle.in_working_set).fill(False)
            penalty = self.state.penalty
            for vector in (penalty.norm, penalty.limits.held, penalty.limits.held_squares):
                as_array(vector).fill(0)
        driver.seed_coordinates, driver.seed_values, driver.phase = coordinates, values, SEEDING
        driver.seed_previous = values if previous is None else previous
        active.size = idle.size = 0

    def plan(self, lambdas: Floats, earlier: Floats | None = None) -> None:
        """Set the grid. ``earlier`` holds the λ values that it continues, if any."""
        driver = self.driver
        if self._released:
            grow(driver, driver.capacity)
            self._released = False
        as_array(driver.record_place)[as_array(driver.recorded)[: driver.n_recorded]] = 0
        driver.lambdas, driver.point, driver.record_width, driver.n_recorded = lambdas, 0, 0, 0
        driver.record = np.empty(0)
        last = lambdas if earlier is None else np.concatenate([earlier, lambdas])
        step = last[-1] / last[-2] if len(last) > 1 and last[-2] else 1.0
        driver.margin = min(max(step**self._foresight, LEAST_MARGIN), MOST_MARGIN)
        driver.tolerances, driver.extrapolations = np.zeros((2, len(lambdas)))
        driver.descent.floor, driver.phase = -np.inf, min(driver.phase, STARTING)
        driver.reserve(len(lambdas), "residuals deviances")

    def release(self) -> None:
        """Free the copied columns and the preconditioner until the next ``plan``."""
        drop_caches(self.driver)
        screen_on_original(self.driver.screen, self.state.columns, self.program)
        self._released = True

    def solve_point(self, point: int, tolerance: float) -> int:
        """Solve at one λ from the present fit, and return how many steps that took."""
        driver, before = self.driver, self.driver.descent.all_steps
        driver.tolerances[point] = tolerance
        driver.point, driver.stop, driver.phase = point, point + 1, min(driver.phase, STARTING)
        self._run()
        return driver.descent.all_steps - before

    def present_fit(self) -> tuple[Ints, Floats]:
        """Return views of the coordinates that may be nonzero, and of their values."""
        active = self.state.active
        return as_array(active.coordinate)[: active.size], as_array(active.beta)[: active.size]

    def measures(self, point: int) -> tuple[float, float]:
        """Return the absolute residual and the deviance at a λ that was solved."""
        return self.driver.residuals[point], self.driver.deviances[point]

    def follow(self, tolerances: Floats, extrapolations: Floats | float, floor: float) -> Record:
        """Solve along the whole grid, or until the deviance falls below ``floor``."""
        driver = self.driver
        as_array(driver.tolerances)[:] = tolerances
        as_array(driver.extrapolations)[:] = extrapolations
        driver.stop, driver.descent.floor = len(driver.lambdas), floor or -np.inf
        self._widen_record(max(FIRST_CAPACITY // 2, 2 * self.state.active.size))
        with at_work(self.state.columns.team, blas_threads() if self._is_large else 1):
            stalled = self._run() == STALLED
        reached, count = driver.point, driver.n_recorded
        values = as_array(driver.record).reshape(driver.stop, -1)[:reached, :count]
        measures = as_array(driver.residuals)[:reached], as_array(driver.deviances)[:reached]
        return Record(as_array(driver.recorded)[:count], values, *measures, stalled)

    def _run(self) -> int:
        """Call the engine until it is done, with more memory if it asks, and return its status."""
        driver = self.driver
        while True:
            status = follow_path(driver)
            self.work += self.state.work
            if status not in (PAUSED, NEEDS_MEMORY):
                return status
            report_lambdas(under_way=driver.point)
            if wants_coarse_copy(driver.screen, self.state):
                screen_on_coarse_copy(driver.screen, self.program.design, self.program.outputs)
            if status == NEEDS_MEMORY and driver.needed > driver.capacity:
                grow(driver, int((THRIFTY_GROWTH if driver.screen.coarse else 2) * driver.needed))
            elif status == NEEDS_MEMORY:
                self._widen_record(2 * (driver.n_recorded + self.state.active.size))

    def _widen_record(self, width: int) -> None:
        driver, held = self.driver, self.driver.record_width
        width = min(width, len(driver.record_place))
        record = np.zeros((driver.stop, width))
        record[: driver.point, :held] = as_array(driver.record).reshape(driver.stop, held)[
            : driver.point
        ]
        driver.record, driver.record_width = record, width
        driver.allocate(width, "recorded")
