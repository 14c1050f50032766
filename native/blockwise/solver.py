"""The blockwise method as Python drives it."""

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.problem import Problem
from rbridge.progress import report_lambdas

from ..constants import BATCH, LOGGED_CELLS
from ..engine.descent import PAUSED, STALLED
from ..engine.preconditioner.factor import LANE_STARTS, ROW_STARTS, Factor
from ..machine import WIDTH, as_array, padded
from ..setup.losses import assemble_loss
from ..setup.program import Program, Record
from .driver import Driver, follow_path
from .gram import Gram
from .lassos import Lassos
from .newton import Newton
from .tables import tables_for


class BlockSolver:
    """Its fit carries over from call to call. A record that is ``stalled`` spoils it."""

    convex = True

    def __init__(self, problem: Problem, program: Program) -> None:
        self._program, self._first_free = program, program.outputs * program.n_penalized
        self.driver = Driver(newton=_newton(problem, program))
        self.driver.allocate(len(self.driver.newton.dual), "previous")
        self.seed(self._first_free + np.arange(program.start.size), program.start.ravel())

    def seed(self, coordinates: Ints, values: Floats, previous: Floats | None = None) -> None:
        """Before the first ``plan``, give the fit at the last of its ``earlier`` λ values."""
        driver, program = self.driver, self._program
        penalized = coordinates < self._first_free
        outputs, entries = np.divmod(coordinates[penalized], program.n_penalized)
        groups = np.searchsorted(program.starts, entries, side="right") - 1
        driver.seed_blocks = outputs * (len(program.starts) - 1) + groups
        driver.seed_entries, driver.seed_values, driver.seeding = entries, values[penalized], True
        self._free = np.zeros(program.start.size)
        self._free[coordinates[~penalized] - self._first_free] = values[~penalized]

    def plan(self, lambdas: Floats, earlier: Floats) -> None:
        """Set the grid. ``earlier`` holds the λ values that it continues, if any."""
        driver, newton = self.driver, self.driver.newton
        if driver.seeding:
            newton.lam = earlier[-1] if len(earlier) else lambdas[0]
            as_array(newton.lead)[len(newton.lassos.sizes) :] = self._free / newton.lam
        driver.lambdas, driver.point = lambdas, 0
        driver.reserve(len(lambdas), "extrapolations residuals deviances")
        driver.reserve(len(lambdas), "counts")

    def follow(self, tolerances: Floats, extrapolations: Floats | float, floor: float) -> Record:
        """Solve along the whole grid, or until the deviance falls below ``floor``."""
        driver, newton = self.driver, self.driver.newton
        driver.tolerances, driver.floor = tolerances, floor or -np.inf
        as_array(driver.extrapolations)[:] = extrapolations
        room = max(LOGGED_CELLS, len(newton.lassos.beta) + len(newton.lead))
        driver.reserve(room, "logged_coordinates")
        driver.reserve(room, "logged_values")
        status, logs = PAUSED, []
        while status == PAUSED:
            first, status = driver.point, follow_path(driver)
            filled = slice(as_array(driver.counts)[first : driver.point].sum())
            log = as_array(driver.logged_coordinates), as_array(driver.logged_values)
            logs.append([each[filled].copy() for each in log])
            report_lambdas(under_way=driver.point)
        counts, residuals, deviances = (
            as_array(each)[: driver.point]
            for each in (driver.counts, driver.residuals, driver.deviances)
        )
        coordinates, values = map(np.concatenate, zip(*logs, strict=True))
        table = self._program.tabulate(coordinates, values, counts)
        return Record(*table, residuals, deviances, status == STALLED)

    def release(self) -> None:
        """Its memory is in proportion to the tables, which stay."""


def _gram(outputs: int, stride: int) -> Gram:
    gram = Gram(rows=stride * np.arange(stride), weighted_rows=BATCH * np.arange(stride))
    gram.allocate(outputs * stride * stride, "cells")
    gram.reserve(BATCH * stride, "vectors weighted")
    return gram


def _lassos(problem: Problem, program: Program, stride: int) -> Lassos:
    assert program.quadratic is not None
    tables, outputs = tables_for(problem), program.outputs
    n_groups, n_free = len(program.sizes), program.start.shape[1]
    output, group = np.divmod(np.arange(outputs * n_groups), n_groups)
    ranks = np.diff(as_array(tables.first_axes))[group]
    lassos = Lassos(
        tables=tables,
        l1=program.l1,
        gram=_gram(outputs, stride),
        factor=Factor(rows=ROW_STARTS),
        group=group,
        output=np.append(output, np.arange(outputs).repeat(n_free)),
        softness=1 / program.quadratic.strength[group],
        starts=np.append(0, np.cumsum(padded(ranks))),
        cell_starts=np.append(0, np.cumsum(ROW_STARTS[ranks])),
    )
    longest, largest = padded(int(ranks.max()) + 1), int(program.sizes.max())
    lassos.factor.reserve(lassos.cell_starts[-1], "cells")
    lassos.factor.reserve(longest, "panel carry")
    lassos.allocate(len(group), "sizes")
    lassos.allocate(len(group), "lead_share travel")
    lassos.allocate(len(lassos.output) * stride, "lead_vectors")
    lassos.allocate(lassos.starts[-1], "beta signed_l1 position slopes")
    lassos.allocate(outputs * program.n_penalized, "safe_until")
    lassos.reserve(lassos.starts[-1], "entries rows")
    lassos.reserve(max(longest, largest), "pull given direction gradients")
    lassos.reserve(largest, "picked picked_rows")
    lassos.reserve(stride, "in_rows")
    return lassos


def _newton(problem: Problem, program: Program) -> Newton:
    loss, outputs = assemble_loss(program.outcome), program.outputs
    lassos, height = _lassos(problem, program, loss.stride), len(loss.eta)
    free = np.ones((program.start.shape[1], loss.n))  # the intercept's column is last
    if len(columns := program.columns[program.n_penalized :]):
        free[: len(columns)] = program.design.rows(columns)
    free_vectors = as_array(lassos.lead_vectors)[len(lassos.sizes) * loss.stride :]
    free_vectors.reshape(outputs, len(free), loss.stride)[..., : loss.n] = free
    proximal = as_array(lassos.tables.proximal_share)[as_array(lassos.group)]
    newton = Newton(
        loss=loss,
        lassos=lassos,
        offset=as_array(loss.eta).copy(),
        weight=np.append(proximal * as_array(lassos.softness), np.ones(program.start.size)),
        mean_squares=np.tile(free**2 @ program.outcome.weights, outputs),
        response=_gram(outputs, loss.stride),
        factor=Factor(rows=ROW_STARTS, lanes=LANE_STARTS),
        panel_rows=height * np.arange(WIDTH),
        least_pivots=np.ones(WIDTH),
    )
    newton.allocate(height, "dual guess fitted dual_step guess_step scratch solved")
    newton.allocate(len(newton.weight), "lead gap curvature lead_step")
    newton.reserve(WIDTH * height, "panel")
    newton.factor.reserve(ROW_STARTS[height], "cells")
    newton.factor.reserve(WIDTH * (height + WIDTH), "panel new_rows halves")
    return newton
