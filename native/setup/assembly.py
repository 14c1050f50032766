"""Builds the engine's structs for a program, and enlarges them when the working set grows."""

import numpy as np

from rbridge.arrays import Floats

from ..constants import (
    ANCHORS,
    ANCHORS_PER_CLASS,
    BATCH,
    BOUND_STRETCH,
    COLUMN_OVERHEAD,
    COSINE_ROUNDING,
    DENSE_CELL,
    LARGEST_CLASS_FACTOR,
    LARGEST_FACTOR,
    LBFGS_PAIRS,
    MOST_ANCHOR_CLASSES,
    MOST_PINS,
    SPARSE_CELL,
    TILE_ROWS,
    TINY,
)
from ..engine.columns import StandardColumns
from ..engine.couplings import QUADRATIC, Coupling
from ..engine.descent import Descent
from ..engine.direction import Pins
from ..engine.driver import Driver
from ..engine.extrapolation import Extrapolation
from ..engine.lbfgs import Lbfgs
from ..engine.limits import Limits
from ..engine.line_search import Line
from ..engine.penalty import PenaltyTerms
from ..engine.preconditioner import PRIMAL, Preconditioner
from ..engine.preconditioner.divided_columns import DividedColumns
from ..engine.preconditioner.factor import LANE_STARTS, ROW_STARTS, Factor
from ..engine.preconditioner.group_factors import GroupFactors
from ..engine.screening import Screen
from ..engine.state import State
from ..engine.storage import SPARSE, wrap
from ..engine.working_set import ActiveSet, IdleSet
from ..machine import WIDTH, Team, as_array, padded
from .classes import class_factors
from .coarse_copy import screen_on_original
from .losses import assemble_loss
from .program import Program
from .quadratic import group_factors, quadratic_coupling
from .sparse import sparse_hessian

_BATCH_ROWS = BATCH * np.arange(LARGEST_CLASS_FACTOR)


def assemble(program: Program) -> Driver:
    """Return a driver with a convex penalty. `grow` must give its working set a capacity."""
    columns, loss = _columns(program), assemble_loss(program.outcome)
    count, height = len(columns.column), len(loss.eta)
    active, idle = ActiveSet(), IdleSet()
    active.allocate(count, "was_active")
    idle.allocate(count, "in_working_set")
    state = State(columns=columns, loss=loss, penalty=_penalty(program), active=active, idle=idle)
    state.allocate(height, "scratch")
    factor = Factor(rows=ROW_STARTS, lanes=LANE_STARTS)
    pre = Preconditioner(factor=factor, weighted_rows=_BATCH_ROWS)
    pre.sparse = sparse_hessian(program, columns)
    penalty_curves = state.penalty.has_norms or bool(program.ridge.any())
    pre.keeps_hessian = penalty_curves and program.outcome.traits.least_squares
    if program.quadratic:
        state.coupling = quadratic_coupling(program, program.quadratic)
        pre.groups = group_factors(state.coupling, program.outputs)
    else:
        state.coupling, pre.groups = Coupling(), GroupFactors(divided=DividedColumns())
    pre.classes = class_factors(program, state)
    state.largest_factor = LARGEST_CLASS_FACTOR if len(pre.classes.sizes) else LARGEST_FACTOR
    pre.allocate(BATCH * height, "vectors")
    pre.allocate(BATCH, "vector_weights least_pivots")
    pre.reserve(BATCH, "product_rows")
    lbfgs, line, past = Lbfgs(scale=1.0), Line(), Extrapolation()
    past.allocate(WIDTH, "spans factors squares")
    lbfgs.allocate(LBFGS_PAIRS, "curvatures shares")
    line.allocate(height, "origin shift")
    descent = Descent(state=state, pre=pre, lbfgs=lbfgs, pins=Pins(), line=line, past=past)
    offset = as_array(loss.eta).copy()
    driver = Driver(descent=descent, screen=_screen(program, state), offset=offset)
    driver.allocate(count, "record_place")
    return driver


def grow(driver: Driver, capacity: int) -> None:
    """Let the working set hold so many coordinates. The fit is kept, as is a primal factor."""
    descent, state = driver.descent, driver.descent.state
    columns, pre, lbfgs, height = state.columns, descent.pre, descent.lbfgs, len(state.scratch)
    _drop_scratch(driver, keep_factor=pre.form == PRIMAL)  # before the larger arrays are made
    capacity = driver.capacity = lbfgs.capacity = padded(min(capacity, len(columns.column)))
    size = min(capacity, state.largest_factor)
    _grow_factor(pre, size)
    if capacity > LARGEST_FACTOR and len(pre.classes.sizes):
        pre.classes.factor.reserve(pre.classes.cell_starts[len(pre.classes.sizes)], "cells")
    state.active.allocate(capacity + 1, "coordinate block runs")
    state.active.allocate(capacity, "leaving block_pinned")
    state.active.allocate(
        capacity,
        "beta sign radial inverse_v loss_gradient penalty_gradient gradient direction "
        "origin target bent_slope",
    )
    state.active.allocate(WIDTH * capacity, "history")
    state.idle.allocate(capacity, "coordinate")
    state.idle.allocate(capacity, "gradient violation")
    state.penalty.reserve(capacity, "terms")
    columns.reserve(capacity, "picked places cursors")
    columns.reserve(max(capacity, BATCH * size), "values")
    if columns.storage.order != SPARSE:
        columns.allocate(min(capacity, len(columns.slot)) * columns.stride, "pool")
        if columns.outputs > 1:
            columns.slots = np.arange(0, len(columns.pool), columns.stride)
            columns.batch_rows = BATCH * np.arange(max(len(columns.slots), size))
            columns.reserve(BATCH * len(columns.slots), "table")
            columns.reserve(WIDTH, "starts")
    pre.allocate(capacity, "diagonal rank_one scratch")
    pre.reserve(capacity, "in_group_factor")
    pre.reserve(BATCH * size, "products")
    pre.factor.reserve(size, "panel carry")
    pre.factor.reserve(WIDTH * (size + WIDTH), "new_rows halves")
    if height <= min(size, LARGEST_FACTOR):
        pre.reserve(ROW_STARTS[height], "gram system")
        pre.reserve(BATCH * height, "weighted")
        if state.coupling.kind == QUADRATIC:
            pre.groups.divided.reserve(capacity * columns.stride, "cells")
            pre.groups.divided.reserve(capacity, "line spare places lines picked")
            pre.groups.divided.reserve(capacity, "values")
    lbfgs.reserve(LBFGS_PAIRS * capacity, "steps changes")
    lbfgs.reserve(capacity, "rest")
    descent.pins.reserve(MOST_PINS * capacity, "corrections")
    descent.pins.reserve(capacity, "reached normal")


def _grow_factor(pre: Preconditioner, size: int) -> None:
    if len(pre.factor.cells) >= ROW_STARTS[size]:
        return
    kept = slice(ROW_STARTS[pre.covered])
    cells, hessian = as_array(pre.factor.cells)[kept], as_array(pre.hessian)[kept]
    pre.factor.reserve(ROW_STARTS[size], "cells")
    as_array(pre.factor.cells)[kept] = cells
    if pre.keeps_hessian:
        pre.reserve(ROW_STARTS[size], "hessian")
        as_array(pre.hessian)[kept] = hessian


def drop_caches(driver: Driver) -> None:
    """Free the largest arrays, none of which holds the fit. `grow` brings them back."""
    _drop_scratch(driver, keep_factor=False)
    columns = driver.descent.state.columns
    as_array(columns.slot).fill(-1)
    columns.pool, columns.pool_used, driver.pool_dropped = np.empty(0), 0, True


def _drop_scratch(driver: Driver, keep_factor: bool) -> None:
    if not driver.capacity:
        return
    descent, columns = driver.descent, driver.descent.state.columns
    pre, lbfgs, nothing = descent.pre, descent.lbfgs, np.empty(0)
    if not keep_factor:
        pre.factor.cells, pre.hessian, pre.covered = nothing, nothing, 0
    lbfgs.n_pairs, pre.classes.factor.cells = 0, nothing
    columns.values = pre.gram = pre.system = pre.groups.divided.cells = nothing
    pre.products = pre.weighted = lbfgs.steps = lbfgs.changes = descent.pins.corrections = nothing


def _columns(program: Program) -> StandardColumns:
    design, storage = program.design, wrap(program.design.X)
    n, p = design.X.shape
    free = np.append(program.columns[program.n_penalized :], p)[: program.start.shape[1]]
    work = len(storage.doubles) / p * SPARSE_CELL if storage.order == SPARSE else n * DENSE_CELL
    columns = StandardColumns(
        storage=storage,
        outputs=program.outputs,
        stride=padded(n),
        column=program.per_coordinate(program.columns[: program.n_penalized], free),
        slot=np.full(p + 1, -1),
        ends=np.zeros(program.outputs + 1, np.int64),
        team=Team(),
        batch_rows=_BATCH_ROWS,
        one=[1.0],
        product_cost=COLUMN_OVERHEAD + work,
    )
    columns.allocate(BATCH * min(columns.stride, TILE_ROWS), "tile")
    columns.allocate(p + 1, "center inverse_scale length")
    as_array(columns.center)[:p] = design.center
    np.divide(1, design.scale, out=as_array(columns.inverse_scale)[:p])
    np.sqrt(design.mean_square, out=as_array(columns.length)[:p])
    columns.center[p], columns.inverse_scale[p], columns.length[p] = -1.0, 1.0, 1.0
    if program.outputs > 1 or program.quadratic:
        columns.output = program.output_of()
    return columns


def _penalty(program: Program) -> PenaltyTerms:
    l1, norm, starts, sizes = program.l1, program.norm, program.starts, program.sizes
    if program.pooled and not norm.any():  # a column's classes are a block
        l1, norm, starts, sizes = 0 * l1, l1, np.arange(len(l1) + 1), np.ones(len(l1), np.int64)
    if program.pooled:
        starts = starts * program.outputs
    elif program.outputs > 1:
        tops = program.n_penalized * np.arange(program.outputs)[:, None]
        starts = np.append(0, tops + starts[1:])
        norm, sizes = np.tile(norm, program.outputs), np.tile(sizes, program.outputs)
    starts = np.append(starts, program.outputs * program.n_entries)
    penalty = PenaltyTerms(
        l1=program.per_coordinate(l1),
        ridge=program.per_coordinate(program.ridge),
        starts=starts,
        block=np.repeat(np.arange(len(norm) + 1), starts[1:] - starts[:-1]),
        has_norms=norm.any(),
        inverse_v=1.0,
        limits=_limits(program, len(norm) + 1),
    )
    n_blocks = len(norm) + 1
    penalty.allocate(n_blocks, "norm_weight norm norm_slope active_discount sums more_sums")
    as_array(penalty.norm_weight)[:-1] = norm
    penalty.residual_scale, penalty.idle_discount, penalty.entry_discount = np.ones((3, n_blocks))
    as_array(penalty.residual_scale)[:-1] = np.sqrt(sizes)
    return penalty


def _limits(program: Program, n_blocks: int) -> Limits:
    if program.bounds is None:
        return Limits()
    count, n_free = program.n_penalized, program.start.shape[1]
    lower, upper = program.bounds
    limits = Limits(
        present=True,
        lower=program.per_coordinate(lower[:count], np.append(lower[count:], -np.inf)[:n_free]),
        upper=program.per_coordinate(upper[:count], np.append(upper[count:], np.inf)[:n_free]),
        unscreened=program.per_coordinate(np.zeros(count, bool), True),
        tilt=(lower[:count] == 0).astype(float) - (upper[:count] == 0),
    )
    limits.allocate(len(limits.lower), "held")
    limits.allocate(n_blocks, "held_squares")
    return limits


def _screen(program: Program, state: State) -> Screen:
    columns, count, outputs = state.columns, program.n_penalized, program.outputs
    n, extra = state.loss.n, len(state.coupling.rows) // outputs
    capacity = max(ANCHORS + ANCHORS_PER_CLASS * (min(outputs, MOST_ANCHOR_CLASSES) - 1), outputs)
    height, column = columns.stride + extra, program.columns[:count]
    screen = Screen(capacity=capacity, column=column, slots=count * np.arange(capacity))
    screen.rounding = COSINE_ROUNDING
    screen_on_original(screen, columns, program)
    screen.entry_step, screen.output_step = (outputs, 1) if program.pooled else (1, count)
    screen.allocate(capacity * max(height, capacity), "anchors basis basis_mixes mix")
    screen.reserve(max(outputs * capacity, BOUND_STRETCH), "mixes estimates")
    screen.reserve(outputs, "slacks sizes")
    screen.allocate(height, "row_scales rest")
    screen.reserve(capacity * count, "cosines")
    screen.reserve(max(len(columns.column), outputs * len(columns.slot)), "products bound")
    screen.reserve(len(columns.column), "candidates")
    row_scales, lengths = as_array(screen.row_scales), as_array(columns.length).take(column)
    row_scales[:n] = program.outcome.weights**-0.5
    if extra:  # scaled so that each part of a column counts about equally in its length
        squares = as_array(state.coupling.diagonal)[:: screen.entry_step][:count]
        row_scales[columns.stride :] = scale = np.sqrt(squares.sum() / np.sum(lengths**2))
        lengths = np.sqrt(lengths**2 + squares / scale**2)
    screen.lengths = lengths
    if program.known_gradient is not None:
        _add_first_anchors(screen, *program.known_gradient)
    return screen


def _add_first_anchors(screen: Screen, in_rows: Floats, in_columns: Floats) -> None:
    """Make anchors of the null fit's gradient, which saves the first full pass."""
    height, count = len(screen.rest), len(screen.column)
    for slot, (rows, products) in enumerate(zip(in_rows, in_columns, strict=True)):
        vector = rows * as_array(screen.row_scales)[: len(rows)]
        inverse = 1 / max(float(vector @ vector) ** 0.5, TINY)
        as_array(screen.anchors)[slot * height :][: len(rows)] = inverse * vector
        cosines = products.take(as_array(screen.column)) * inverse / as_array(screen.lengths)
        as_array(screen.cosines)[slot * count :][:count] = cosines
    screen.passes = len(in_rows)
