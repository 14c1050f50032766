"""A line search on slopes alone, which stay accurate where differences of the objective do not.

It ends on the curvature condition of the approximate Wolfe rule (Hager and Zhang 2005).
"""

from math import inf

from ..constants import (
    BEFORE_KINK,
    LEAST_SECANT,
    LONGEST_SHIFT,
    LONGEST_STEP,
    MOST_GROWTH,
    MOST_TRIALS,
    RETREAT,
    RISE_AT_KINK,
    SECANT_TRIALS,
    STRICT_RISE,
    TINY,
    TRUSTED_SHIFT,
    UNDERSHOOT,
)
from ..machine import WIDTH, FloatVector, Struct, kernel, load, store
from .algebra import any_beyond, assign, clear, dot
from .columns import combine
from .couplings import move_quadratic
from .direction import first_crossing
from .links import GAUSSIAN
from .loss import evaluate_rows, row_stretch
from .state import State, update_penalty_gradient


class Line(Struct):
    origin: FloatVector  # eta where the step began
    shift: FloatVector  # the change in eta over a whole step


@kernel
def _move_to(line: Line, state: State, length: float) -> float:
    """Set beta, eta and the penalty's gradient to a point on the line; return the slope there."""
    active, loss = state.active, state.loss
    for i in range(active.size):
        active.beta[i] = active.origin[i] + length * active.direction[i]
    slope, stretch = 0.0, row_stretch(loss)
    for start in range(0, loss.n, stretch):
        stop = min(start + stretch, loss.n)
        for top in range(0, len(loss.eta), loss.stride):
            eta, origin, shift = loss.eta[top:], line.origin[top:], line.shift[top:]
            for i in range(start, stop, WIDTH):
                store(eta, i, stop, load(origin, i, stop) + length * load(shift, i, stop))
        evaluate_rows(loss, start, stop)
        for top in range(0, len(loss.eta), loss.stride):
            slope += dot(line.shift[top + start : top + stop], loss.gradient[top + start :])
    move_quadratic(state.coupling, active)
    update_penalty_gradient(state)
    return slope + dot(active.direction[: active.size], active.penalty_gradient)


@kernel
def search(line: Line, state: State, bounded: bool, precision: float, strict: bool) -> float:
    """Move along the direction until the slope is within ``precision`` of flat; return how far.

    A ``bounded`` step ends on a kink, so it goes no further, and is taken whole if it can be. A
    ``strict`` one never ends on a rising slope, which guarantees descent. It sets what `_move_to`
    does, and leaves ``active.loss_gradient`` out of date.
    """
    active, loss = state.active, state.loss
    first_slope = dot(active.gradient[: active.size], active.direction)
    if not first_slope < 0:
        return 0.0
    combine(line.shift, state.columns, active.coordinate[: active.size], active.direction)
    limit, origin = 1.0, active.origin[: active.size]
    if not bounded:
        clear(origin)
        limit = max(1.0, BEFORE_KINK * first_crossing(state, origin)[0])
    assign(origin, 1.0, active.beta)
    assign(line.origin, 1.0, loss.eta)
    limit, widest_shift = min(limit, LONGEST_STEP), 0.0
    # A gaussian curvature is the same everywhere, and most other steps are too short to matter.
    if loss.family != GAUSSIAN and any_beyond(line.shift, TRUSTED_SHIFT / limit):
        widest_share = TINY  # of the shift that a row is allowed
        for row in range(len(line.shift)):
            shift = abs(line.shift[row])
            widest_shift = max(widest_shift, shift)
            widest_share = max(widest_share, shift / max(LONGEST_SHIFT, abs(loss.eta[row])))
        limit = min(limit, 1 / widest_share)

    # The slope is negative at `low` and, once the minimum is bracketed, positive at `high`.
    low, low_slope, high, high_slope, length = 0.0, first_slope, inf, inf, min(1.0, limit)
    for trial in range(MOST_TRIALS):
        slope = _move_to(line, state, length)
        rise = RISE_AT_KINK if bounded and length == 1 else precision
        if strict or length * widest_shift > TRUSTED_SHIFT:
            rise = STRICT_RISE
        far_enough = slope >= precision * first_slope or length == limit
        if far_enough and slope <= -rise * first_slope:
            return length
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == inf:
            secant = length * first_slope / min(first_slope - slope, LEAST_SECANT * first_slope)
            length = min(secant, MOST_GROWTH * length, limit)
            continue
        aim = UNDERSHOOT * precision * first_slope if rise < precision else 0.0
        if trial >= SECANT_TRIALS and trial % 2:  # the secant can creep along one end
            share = 0.5
        elif high_slope < inf:
            share = max((low_slope - aim) / (low_slope - high_slope), LEAST_SECANT)
        else:
            share = RETREAT
        length = low + (high - low) * share
    _move_to(line, state, low)
    return low
