"""Minimises over the working set at one λ. docs/algorithm.md gives this file as pseudocode."""

from math import inf, sqrt

from ..constants import (
    AT_LIMIT,
    BRIDGE_FROZEN_STEPS,
    CLASS_STEP_COST,
    CONCAVE_ENTRANT_DIVISOR,
    DAMPING,
    DIVERGENCE_PERIOD,
    DUAL_PINS,
    ENTRANT_DIVISOR,
    EXTRAPOLATION_PRECISION,
    FACTOR_STEP_COST,
    FREE_STEPS,
    FROZEN_STEPS,
    GOOD_PROGRESS,
    LAST_FREE_STEP,
    LEAST_ENTRANTS,
    LEAST_SCALE,
    LOOK_AFTER,
    MOST_FAILED_STEPS,
    MOST_PINS,
    MOST_SCALE,
    MOST_STEPS,
    NEWTON_PRECISION,
    PATIENCE,
    PAUSE_AFTER,
    POOR_STEP,
    POOR_STEP_COST,
    RUNAWAY,
    SMALL_BLOCK_PRECISION,
    STEP_MEMORY,
    STEPS_PER_USUAL,
    STRICT_AFTER,
    STRICT_PERIOD,
    TRAVELLING,
    WORTH_ENTERING,
)
from ..machine import Struct, kernel
from .algebra import assign, dot
from .costs import step_cost
from .couplings import OVERLAP, QUADRATIC
from .direction import Pins, clip, newton_direction
from .entrants import active_residual, enter, idle_residual, update_idle_gradients
from .extrapolation import Extrapolation, extrapolate
from .lbfgs import Lbfgs, remember_step, resize_pairs
from .line_search import Line, search
from .loss import deviance
from .penalty import BRIDGE, CONVEX, hold
from .preconditioner import (
    BY_CLASS,
    DIAGONAL,
    DUAL,
    PRIMAL,
    Preconditioner,
    choose_form,
    forget_leaving,
    prepare,
)
from .small_blocks import small_block_direction
from .state import State, update_loss_gradient, update_penalty_gradient
from .working_set import drop_leaving

FINISHED, PAUSED, NEEDS_MEMORY, SATURATED, STALLED = range(5)


class Descent(Struct):
    state: State
    pre: Preconditioner
    lbfgs: Lbfgs
    pins: Pins
    line: Line
    past: Extrapolation
    tolerance: float
    floor: float  # the deviance below which the path ends
    residual: float  # at the last look at the whole working set
    short_steps: int  # how many steps in a row ended before the zeros that they aimed at
    steps: int  # Newton steps at this λ
    usual_steps: float  # their running mean over earlier λ values
    least_residual: float  # on the present active set
    steps_without_progress: int
    failed_steps: int  # in a row
    least_deviance: float  # at this λ, where v follows the fit
    circling_steps: int  # since that last fell
    all_steps: int  # of every kind, on the whole path


@kernel
def begin(descent: Descent, extrapolation: float) -> None:
    """Start on a new λ: reset the counts, and continue the last stretch of the path."""
    state = descent.state
    descent.usual_steps += (descent.steps - descent.usual_steps) / STEP_MEMORY
    descent.steps = descent.steps_without_progress = descent.failed_steps = 0
    descent.least_residual = descent.residual = descent.least_deviance = inf
    descent.circling_steps = 0
    # A norm's curvature changes little between near λ values, and only the pairs have learnt it.
    if not (extrapolation and state.penalty.has_norms):
        descent.lbfgs.n_pairs = 0
    update_penalty_gradient(state)
    active_residual(state)
    extrapolate(descent.past, state.active, extrapolation, state.penalty.shape == CONVEX)
    if extrapolation:
        _take_step(descent, EXTRAPOLATION_PRECISION)
    # From a poor start, many idle coordinates only seem to violate. Under pcLasso each of those
    # would cost a pin. So the first look waits until the residual has fallen.
    if not extrapolation or state.coupling.kind == QUADRATIC:
        descent.residual = active_residual(state)


@kernel
def descend(descent: Descent) -> int:
    """Step until the working set's residual is within tolerance or stalls, and return a status.

    Sets ``descent.residual``.
    """
    state = descent.state
    concave = state.penalty.shape != CONVEX
    while state.work < PAUSE_AFTER:
        residual = active_residual(state)
        stalled = _has_stalled(descent)
        if concave and _diverges(descent):
            return SATURATED
        # A convex fit admits coordinates early. A concave one settles first, since which local
        # solution it reaches must not depend on unsettled gradients.
        look_below = descent.tolerance
        if not (concave or descent.short_steps):
            look_below = max(look_below, LOOK_AFTER * descent.residual)
        if stalled or residual <= look_below:
            update_idle_gradients(state)
            violation = idle_residual(state)
            descent.residual = max(residual, violation)
            if stalled or descent.residual <= descent.tolerance:
                return FINISHED
            if violation > max(descent.tolerance, WORTH_ENTERING * residual):
                _admit(descent)
                residual = active_residual(state)
        _newton_step(descent, residual)
    return PAUSED


@kernel
def _has_stalled(descent: Descent) -> bool:
    """Return whether to give up at this λ."""
    return (
        descent.failed_steps > MOST_FAILED_STEPS
        or descent.steps_without_progress > PATIENCE
        or descent.steps > MOST_STEPS
    )


@kernel
def _diverges(descent: Descent) -> bool:
    """Return whether the fit is on its way to infinity. It is tested only now and then."""
    loss = descent.state.loss
    if descent.floor <= 0 or (descent.steps + 1) % DIVERGENCE_PERIOD:
        return False
    return dot(loss.eta, loss.eta) > loss.n * RUNAWAY**2 or deviance(loss) < descent.floor


@kernel
def _admit(descent: Descent) -> None:
    """Make the worst violators active, and move any new blocks off zero."""
    state, size = descent.state, descent.state.active.size
    if state.penalty.shape == CONVEX:
        most = LEAST_ENTRANTS + size // ENTRANT_DIVISOR
    else:
        most = 1 + size // CONCAVE_ENTRANT_DIVISOR
    opening = enter(state, most)
    descent.least_residual = inf
    resize_pairs(descent.lbfgs, descent.pre, state.active, first_new=size)
    update_penalty_gradient(state)
    if opening:
        _step_small_blocks(descent)


@kernel
def _step_small_blocks(descent: Descent) -> None:
    """Take a proximal-gradient step on the blocks that are at or near zero, if there are any."""
    active_residual(descent.state)
    if small_block_direction(descent.pre, descent.state):
        short_steps = descent.short_steps  # the count is of Newton steps
        _take_step(descent, SMALL_BLOCK_PRECISION)
        descent.short_steps, descent.lbfgs.n_pairs = short_steps, 0


@kernel
def _newton_step(descent: Descent, residual: float) -> None:
    """Take one preconditioned L-BFGS step on the active set, whose residual is given."""
    state, pre, lbfgs = descent.state, descent.pre, descent.lbfgs
    if choose_form(pre, state, max(descent.usual_steps, descent.steps / STEPS_PER_USUAL)):
        lbfgs.scale = 1.0
        # The pairs are stale too, unless they hold curvature that no preconditioner has.
        if state.penalty.shape == CONVEX and state.coupling.kind != OVERLAP:
            lbfgs.n_pairs = 0
    prepare(pre, state)
    size = state.active.size
    _aim(descent)
    length = _take_step(descent, NEWTON_PRECISION)

    if length and state.active.size == size:
        remember_step(lbfgs, state.active, length)
        if pre.form == DIAGONAL:
            lbfgs.scale = min(max(lbfgs.scale * sqrt(length), LEAST_SCALE), MOST_SCALE)
    if (length < POOR_STEP or descent.short_steps) and state.penalty.has_norms:
        _step_small_blocks(descent)
    _judge_step(descent, residual, length, shrank=state.active.size < size)


@kernel
def _aim(descent: Descent) -> None:
    """Set the Newton direction, with as many pins as the preconditioner makes worth their cost."""
    state, form = descent.state, descent.pre.form
    accurate = form == PRIMAL or (form == DUAL and state.coupling.kind == QUADRATIC)
    careful = accurate or descent.short_steps > 0
    if descent.short_steps > 1:  # pins have failed too: go only as far as the first zero
        most_pins = 0
    elif careful:
        most_pins = MOST_PINS
    elif form in (DUAL, BY_CLASS):
        most_pins = DUAL_PINS
    else:
        most_pins = 0
    newton_direction(descent.pins, descent.lbfgs, descent.pre, state, most_pins, careful)


@kernel
def _judge_step(descent: Descent, before: float, length: float, shrank: bool) -> None:
    """Charge a slow step to the preconditioner, and update the counts that detect a stall."""
    state, pre = descent.state, descent.pre
    after = active_residual(state)
    if after > max(GOOD_PROGRESS * before, descent.tolerance):
        share = CLASS_STEP_COST if pre.form == BY_CLASS else FACTOR_STEP_COST
        pre.time_lost += step_cost(state) * (1 if pre.form == DIAGONAL else share)
    if length < POOR_STEP:
        pre.time_lost += POOR_STEP_COST * step_cost(state)
    if length or shrank:
        descent.failed_steps = 0
    else:
        descent.failed_steps, descent.lbfgs.n_pairs = descent.failed_steps + 1, 0
    if state.v_follows_fit and descent.steps >= FREE_STEPS:
        present = deviance(state.loss)
        descent.circling_steps += 1
        if present < TRAVELLING * descent.least_deviance:
            descent.least_deviance, descent.circling_steps = present, 0
    descent.steps += 1
    descent.steps_without_progress += 1
    if after < descent.least_residual or shrank:
        descent.least_residual = min(after, descent.least_residual)
        descent.steps_without_progress = 0


@kernel
def _freezes_slopes(descent: Descent, bounded: bool) -> bool:
    """Return whether this step should minimise a concave penalty's tangent in its place.

    Such a step cannot cross a hump unseen and so cycle. Nor can it overshoot a shallow minimum of
    the bridge, which would lose a group for good.
    """
    shape, steps = descent.state.penalty.shape, descent.steps
    if shape == BRIDGE and (bounded or steps < BRIDGE_FROZEN_STEPS):
        return True
    if descent.circling_steps > LAST_FREE_STEP:
        return True
    return shape != CONVEX and steps % (FREE_STEPS + FROZEN_STEPS) >= FREE_STEPS


@kernel
def _take_step(descent: Descent, precision: float) -> float:
    """Search along the direction, drop what has reached zero, and return the step's length.

    Afterwards the loss's and the penalty's gradients on the active set are up to date.
    """
    state, active, penalty = descent.state, descent.state.active, descent.state.penalty
    bounded = clip(state)
    strict = descent.steps > STRICT_AFTER and descent.steps % STRICT_PERIOD == 0
    frozen = penalty.frozen = _freezes_slopes(descent, bounded)
    damped = frozen and state.v_follows_fit and not bounded and descent.steps >= FREE_STEPS
    if damped:
        damping = DAMPING * LAST_FREE_STEP / max(descent.circling_steps, LAST_FREE_STEP)
        assign(active.direction[: active.size], damping, active.direction)
    length = search(descent.line, state, bounded or damped, precision, strict)
    penalty.frozen = False
    descent.short_steps = descent.short_steps + 1 if bounded and length < 1 else 0

    dropped = (bounded or _has_zero_block(state)) and _drop_stopped(descent)
    if dropped or frozen:
        update_penalty_gradient(state)
    if dropped or length:
        update_loss_gradient(state)
        state.idle.n_current = 0
    state.work += step_cost(state)
    descent.all_steps += 1
    return length


@kernel
def _has_zero_block(state: State) -> bool:
    """Return whether any active block under a norm is at zero, as after a step that failed."""
    active, penalty = state.active, state.penalty
    for run in range(active.n_runs if penalty.has_norms else 0):
        k = active.block[active.runs[run]]
        if penalty.norm_weight[k] > 0 and not penalty.norm[k]:
            return True
    return False


@kernel
def _drop_stopped(descent: Descent) -> bool:
    """Make idle whatever has reached zero or a limit, and return whether anything has."""
    state, active, penalty = descent.state, descent.state.active, descent.state.penalty
    any_leaving = False
    for i in range(active.size):
        zero_block = penalty.norm_weight[active.block[i]] > 0 and not penalty.norm[active.block[i]]
        limit = active.target[i]
        if limit:
            rounding = AT_LIMIT * (abs(limit) + abs(active.direction[i]))
            active.leaving[i], active.target[i] = abs(active.beta[i] - limit) <= rounding, 0.0
            if active.leaving[i]:
                hold(penalty, active.coordinate[i], limit)
        else:
            active.leaving[i] = active.beta[i] == 0 and (active.leaving[i] or zero_block)
        any_leaving |= active.leaving[i]
    if any_leaving:
        forget_leaving(descent.pre, state)
        resize_pairs(descent.lbfgs, descent.pre, active, first_new=active.size)
        drop_leaving(active, state.idle)
    return any_leaving
