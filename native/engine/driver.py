"""Follows the λ grid. It can stop between any two steps, and takes up where it left off."""

from ..constants import UNUSABLE
from ..machine import FloatVector, IntVector, Struct, entry, kernel
from .algebra import add
from .columns import combine, empty_pool, load_columns
from .costs import bound_cost, copy_cost, pass_cost, watch_cost
from .couplings import move_quadratic
from .descent import FINISHED, NEEDS_MEMORY, PAUSED, SATURATED, STALLED, Descent, begin, descend
from .entrants import activate
from .extrapolation import start_history
from .limits import held_value, stops_at_zero
from .loss import deviance, evaluate, freeze_curvature
from .penalty import CONVEX
from .preconditioner import DIAGONAL
from .screening import (
    Screen,
    bound_gradients,
    find_candidates,
    full_pass,
    list_outside,
    wants_coarse_copy,
)
from .state import State, update_loss_gradient
from .working_set import find_runs, make_idle, release_idle

SEEDING, STARTING, SOLVING = range(3)


class Driver(Struct):
    descent: Descent
    screen: Screen
    phase: int
    offset: FloatVector  # eta with every coordinate at zero
    seed_coordinates: IntVector  # the fit to start from, when SEEDING
    seed_values: FloatVector
    seed_previous: FloatVector  # and the one before it
    # By λ:
    lambdas: FloatVector
    tolerances: FloatVector
    extrapolations: FloatVector  # its step along the grid, over the step before
    residuals: FloatVector
    deviances: FloatVector
    point: int  # the λ being solved
    stop: int
    closed: bool  # nothing outside the working set may enter
    screened_at: int  # `all_steps` when the outside was last screened
    margin: float  # candidates are admitted if they might enter at this share of λ
    capacity: int  # of the working set
    needed: int  # the capacity that NEEDS_MEMORY asks for
    pool_dropped: bool  # the working set's columns must be copied again
    record: FloatVector  # a row for each λ, of the coordinates in order of first appearance
    record_width: int  # 0 if the fits are not recorded
    n_recorded: int
    recorded: IntVector
    record_place: IntVector  # by coordinate: 1 + its place in a row, or 0


@entry
def follow_path(driver: Driver) -> int:
    """Solve and record from ``driver.point`` up to ``driver.stop``, and return a status."""
    descent, state = driver.descent, driver.descent.state
    state.work = 0.0
    if driver.pool_dropped:
        _load_working_set(state)
        driver.pool_dropped = False
    if driver.phase == SEEDING:
        _seed(driver)
    while driver.point < driver.stop:
        if driver.phase == STARTING:
            if wants_coarse_copy(driver.screen, state):
                return PAUSED
            state.penalty.lam = driver.lambdas[driver.point]
            descent.tolerance = driver.tolerances[driver.point]
            begin(descent, driver.extrapolations[driver.point])
            driver.phase, driver.screened_at = SOLVING, -1
        status = descend(descent)
        if status != FINISHED:
            return status
        unusable = not descent.residual <= max(descent.tolerance, UNUSABLE * state.penalty.lam)
        if unusable and descent.floor > 0 and state.penalty.lam:  # only such a path may end early
            return STALLED
        if not driver.closed and descent.all_steps != driver.screened_at:
            in_doubt = _screen_outside(driver)
            if in_doubt and not _admit_candidates(driver):
                return NEEDS_MEMORY
            driver.screened_at = descent.all_steps
            if in_doubt:
                continue
        if driver.record_width and not _record_fit(driver):
            return NEEDS_MEMORY
        driver.residuals[driver.point] = descent.residual
        driver.deviances[driver.point] = deviance(state.loss)
        if driver.deviances[driver.point] < descent.floor:
            return SATURATED
        driver.point += 1
        driver.phase = STARTING
    return FINISHED


@kernel
def _load_working_set(state: State) -> None:
    """Copy the working set's columns into the pool, emptying it first if they do not fit."""
    columns = state.columns
    active = state.active.coordinate[: state.active.size]
    idle = state.idle.coordinate[: state.idle.size]
    if not (load_columns(columns, active) and load_columns(columns, idle)):
        empty_pool(columns)
        load_columns(columns, active)
        load_columns(columns, idle)


@kernel
def _seed(driver: Driver) -> None:
    """Set the working set, beta, eta and the loss's gradient from the seed."""
    pre, state, active = driver.descent.pre, driver.descent.state, driver.descent.state.active
    state.idle.n_current = pre.covered = driver.descent.past.known = 0
    if state.penalty.has_norms:  # few steps may be needed, so a factor must earn its cost anew
        pre.form, pre.time_lost = DIAGONAL, 0.0
    free_block = len(state.penalty.norm) - 1
    for i in range(len(driver.seed_values)):
        coordinate, value = driver.seed_coordinates[i], driver.seed_values[i]
        free = state.penalty.block[coordinate] == free_block
        if value or (free and not stops_at_zero(state.penalty.limits, coordinate)):
            activate(state, coordinate, beta=value, heading=value)
            start_history(active, active.size - 1, driver.seed_previous[i])
        else:
            make_idle(state.idle, coordinate)
    find_runs(active)
    _load_working_set(state)
    combine(state.loss.eta, state.columns, active.coordinate[: active.size], active.beta)
    add(state.loss.eta, 1.0, driver.offset)
    evaluate(state.loss)
    move_quadratic(state.coupling, active)
    pre.trace = freeze_curvature(state.loss)
    update_loss_gradient(state)
    driver.phase = STARTING


@kernel
def _screen_outside(driver: Driver) -> bool:
    """List the candidates, and return whether the bound leaves any in doubt at this λ.

    A full pass tightens the bound. It is made once watching candidates has cost as much as one,
    or on a coarse copy, before the working set is given more room.
    Once it costs less to watch all that is left outside than to bound it, all are candidates.
    """
    screen, state = driver.screen, driver.descent.state
    outside = len(state.columns.column) - state.active.size - state.idle.size
    few = outside * watch_cost(state) < bound_cost(state, min(screen.passes, screen.capacity))
    if not outside or (few and state.penalty.shape == CONVEX):
        return list_outside(screen, state)
    bound_gradients(screen, state)
    screen.time_lost += max(state.idle.size - screen.n_after_pass, 0) * watch_cost(state)
    if not find_candidates(screen, state, driver.margin):
        return False
    admitting = screen.n_candidates * (watch_cost(state) + copy_cost(state))
    crowded = state.active.size + state.idle.size + screen.n_candidates > driver.capacity
    overdue = screen.time_lost + admitting > pass_cost(state, screen.coarse)
    if overdue or (crowded and screen.coarse):
        full_pass(screen, state)
        release_idle(state.idle, state.penalty.limits)
        bound_gradients(screen, state)
        find_candidates(screen, state, driver.margin)
        screen.time_lost, screen.n_after_pass = 0.0, screen.n_candidates
    return True


@kernel
def _admit_candidates(driver: Driver) -> bool:
    """Make the candidates idle. Returns False, having set ``needed``, if they do not fit."""
    screen, state = driver.screen, driver.descent.state
    driver.needed = state.active.size + state.idle.size + screen.n_candidates
    if driver.needed > driver.capacity:
        return False
    for i in range(screen.n_candidates):
        make_idle(state.idle, screen.candidates[i])
    _load_working_set(state)
    return True


@kernel
def _record_fit(driver: Driver) -> bool:
    """Write beta into this λ's row of the record. Returns False if the rows are too short."""
    state, row = driver.descent.state, driver.record[driver.point * driver.record_width :]
    active, idle, limits = state.active, state.idle, state.penalty.limits
    for i in range(active.size + (idle.size if limits.present else 0)):
        if i < active.size:
            coordinate, value = active.coordinate[i], active.beta[i]
        else:
            coordinate = idle.coordinate[i - active.size]
            value = held_value(limits, coordinate)
            if not value:
                continue
        if not driver.record_place[coordinate]:
            if driver.n_recorded == driver.record_width:
                return False
            driver.recorded[driver.n_recorded] = coordinate
            driver.n_recorded += 1
            driver.record_place[coordinate] = driver.n_recorded
        row[driver.record_place[coordinate] - 1] = value
    return True
