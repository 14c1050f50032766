"""The quasi-Newton direction on the active set, bent so that nothing passes zero or a limit."""

from math import sqrt

from ..constants import DEPENDENT_PIN, SMALL, STOP_SHORT, TINY
from ..machine import WIDTH, FloatVector, Struct, any_above, kernel, larger, load
from .algebra import add, assign, clear, dot
from .lbfgs import Lbfgs, inverse_hessian
from .limits import held_squares, limit_ahead
from .preconditioner import Preconditioner
from .state import State
from .working_set import block_products


class Pins(Struct):
    """Linear constraints that hold a coordinate, or a block's norm, at zero for one step."""

    corrections: FloatVector  # for each pin, u such that it takes uu' from the inverse Hessian
    reached: FloatVector  # the move up to the last crossing
    normal: FloatVector  # of the newest constraint


@kernel
def _stop_ahead(state: State, i: int, heading: float) -> float:
    """Return where an active coordinate must stop if it moves this way: at zero, or at a limit."""
    limits = state.penalty.limits
    if not limits.present or heading * state.active.sign[i] < 0:
        return 0.0
    return limit_ahead(limits, state.active.coordinate[i], heading)


@kernel
def first_crossing(state: State, start: FloatVector) -> tuple[float, int, bool, int]:
    """Look along the line from ``beta + start`` to ``beta + direction``, and on beyond it.

    Returns the share of it at which a coordinate or a whole block first reaches zero, that one's
    place, whether it is a block, and how many reach zero on the line. A block counts as reaching
    zero where its part along its present direction does. Reaching a limit counts likewise.
    """
    active, penalty = state.active, state.penalty
    share, place, is_block, count = 1 / SMALL, -1, False, 0  # not infinity, which times 0 is NaN
    for first in range(0, active.size, WIDTH):
        sign, begun = load(active.sign, first, active.size), load(start, first, active.size)
        speeds = (begun - load(active.direction, first, active.size)) * sign
        gaps = (load(active.beta, first, active.size) + begun) * sign
        if not any_above(max(share, 1.0) * speeds, gaps):
            continue
        for i in range(first, min(first + WIDTH, active.size)):
            speed = (start[i] - active.direction[i]) * active.sign[i]
            gap = max((active.beta[i] + start[i]) * active.sign[i], 0.0)
            count += (gap < speed) & (not active.leaving[i])  # a branch would be guessed wrong
            if gap < share * speed and not active.leaving[i]:
                share, place = gap / speed, i
    if penalty.limits.present:
        for i in range(active.size):
            heading = active.direction[i] - start[i]
            limit = _stop_ahead(state, i, heading)
            if heading and limit and not active.leaving[i]:
                reached_at = max((limit - active.beta[i] - start[i]) / heading, 0.0)
                if reached_at < 1:
                    count += 1
                if reached_at < share:
                    share, place = reached_at, i
    if penalty.has_norms:
        block_products(penalty.sums, active, active.radial, start)
        block_products(penalty.more_sums, active, active.radial, active.direction)
        for run in range(active.n_runs):
            i = active.runs[run]
            k = active.block[i]
            speed = penalty.sums[k] - penalty.more_sums[k]
            can_close = penalty.norm[k] > 0 and not held_squares(penalty.limits, k)
            if speed > 0 and can_close and not active.block_pinned[i]:
                gap = max(penalty.norm[k] + penalty.sums[k], 0.0)
                if gap < speed:
                    count += 1
                if gap < share * speed:
                    share, place, is_block = gap / speed, i, True
    return share, place, is_block, count


@kernel
def newton_direction(
    pins: Pins, lbfgs: Lbfgs, pre: Preconditioner, state: State, most_pins: int, careful: bool
) -> None:
    """Set ``active.direction`` to the quadratic model's minimum, pinning what reaches zero.

    Pinned coordinates are marked as leaving. If more than ``most_pins`` reach zero, a careful
    direction stops at the next crossing, and any other is left for `clip` to project.
    """
    active, size = state.active, state.active.size
    direction, reached, normal = active.direction[:size], pins.reached[:size], pins.normal[:size]
    inverse_hessian(direction, lbfgs, pre, state, active.gradient)
    assign(direction, -1.0, direction)
    clear(reached)
    for n_pinned in range(most_pins + 1):
        share, place, is_block, count = first_crossing(state, reached)
        if share >= 1 or (count > most_pins - n_pinned and not careful):
            return
        out_of_pins = n_pinned == most_pins
        if is_block and out_of_pins:
            share *= STOP_SHORT
        target = 0.0 if is_block else _stop_ahead(state, place, direction[place] - reached[place])
        for i in range(size):
            reached[i] += share * (direction[i] - reached[i])
        clear(normal)
        if not is_block:
            normal[place], active.leaving[place], active.target[place] = 1.0, True, target
        elif not out_of_pins:
            for i in range(size):
                if active.block[i] == active.block[place]:
                    normal[i], active.target[i] = active.radial[i], 0.0
                    active.leaving[i] = active.block_pinned[i] = True
        if out_of_pins:
            assign(direction, 1.0, reached)
        else:
            _pin(pins, lbfgs, pre, state, n_pinned, -1 if is_block else place, target)


@kernel
def _pin(
    pins: Pins,
    lbfgs: Lbfgs,
    pre: Preconditioner,
    state: State,
    index: int,
    place: int,
    target: float,
) -> None:
    """Move the direction to the model's minimum on ``normal · (beta + direction) = target``.

    The earlier pins still hold. Sets this pin's correction. ``place`` is the pinned coordinate's,
    or −1 for a block.
    """
    active, capacity = state.active, lbfgs.capacity
    normal = pins.normal[: active.size]
    correction = pins.corrections[index * capacity :][: active.size]
    inverse_hessian(correction, lbfgs, pre, state, normal)
    unconstrained = _along(normal, place, correction)
    for earlier in range(index):
        other = pins.corrections[earlier * capacity :]
        add(correction, -_along(normal, place, other), other)
    left = _along(normal, place, correction)
    independent = left > DEPENDENT_PIN * unconstrained
    assign(correction, 1 / sqrt(left) if independent else 0.0, correction)
    end = _along(normal, place, active.beta) + _along(normal, place, active.direction)
    overshoot = end - target
    add(active.direction[: active.size], -overshoot / sqrt(max(left, TINY)), correction)


@kernel
def _along(normal: FloatVector, place: int, vector: FloatVector) -> float:
    """Return a vector's product with a normal, which for one coordinate is only its value."""
    return vector[place] if place >= 0 else dot(normal, vector)


@kernel
def clip(state: State) -> bool:
    """Make the direction end at zero or a limit wherever it is pinned there or would cross it.

    Marks those coordinates as leaving, and returns whether there are any.
    """
    active, size, any_leaving = state.active, state.active.size, False
    if state.penalty.limits.present:
        _mark_at_limits(state)
    if state.penalty.has_norms:
        _mark_collapsing(state)
    for first in range(0, size, WIDTH):
        ends = load(active.beta, first, size) + load(active.direction, first, size)
        marked = load(active.leaving, first, size)
        if not any_above(larger(marked, -ends * load(active.sign, first, size)), 0.0):
            continue
        for i in range(first, min(first + WIDTH, size)):
            if active.leaving[i] or (active.beta[i] + active.direction[i]) * active.sign[i] < 0:
                active.direction[i], any_leaving = active.target[i] - active.beta[i], True
                active.leaving[i], active.block_pinned[i] = True, False
    return any_leaving


@kernel
def _mark_at_limits(state: State) -> None:
    """Mark as leaving each coordinate that would pass a limit other than zero."""
    active = state.active
    for i in range(active.size):
        limit = 0.0 if active.leaving[i] else _stop_ahead(state, i, active.direction[i])
        if limit and (active.beta[i] + active.direction[i]) / limit > 1:
            active.leaving[i], active.target[i] = True, limit


@kernel
def _mark_collapsing(state: State) -> None:
    """Mark as leaving each block whose part along its present direction would reach zero."""
    active, penalty = state.active, state.penalty
    block_products(penalty.sums, active, active.radial, active.direction)
    for run in range(active.n_runs):
        k = active.block[active.runs[run]]
        if 0 < penalty.norm[k] <= -penalty.sums[k] and not held_squares(penalty.limits, k):
            for i in range(active.runs[run], active.runs[run + 1]):
                active.leaving[i], active.target[i] = True, 0.0
