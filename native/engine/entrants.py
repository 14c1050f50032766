"""The optimality residual on the working set, and which idle coordinates should become active."""

from math import copysign, inf, sqrt

from ..constants import NEARLY_WORST, THRESHOLD_GROWTH, WEAKEST_ENTRANT
from ..machine import WIDTH, kernel, larger, largest, load, splat, store, total
from .columns import correlate
from .couplings import UNCOUPLED, coupling_gradient
from .extrapolation import start_history
from .limits import held_value, limit_ahead, stops_at_zero
from .penalty import H_GROUP, held_gradient, hold
from .state import State
from .working_set import block_products, find_runs


@kernel
def active_residual(state: State) -> float:
    """Set ``active.gradient``, and return its largest part; infinity if any is not finite."""
    active, penalty, size = state.active, state.penalty, state.active.size
    sizes, summed = splat(0.0), splat(0.0)
    for i in range(0, size, WIDTH):
        gradient = load(active.loss_gradient, i, size) + load(active.penalty_gradient, i, size)
        store(active.gradient, i, size, gradient)
        sizes, summed = larger(abs(gradient), sizes), summed + gradient
    if not abs(total(summed)) < inf:
        return inf
    if not penalty.has_norms:
        return largest(sizes)
    block_products(penalty.sums, active, active.gradient, active.gradient)
    worst = 0.0
    for run in range(active.n_runs):
        k = active.block[active.runs[run]]
        if penalty.norm_weight[k]:
            worst = max(worst, sqrt(penalty.sums[k]) / penalty.residual_scale[k])
        else:
            for i in range(active.runs[run], active.runs[run + 1]):
                worst = max(worst, abs(active.gradient[i]))
    return worst


@kernel
def update_idle_gradients(state: State) -> None:
    """Set those of ``idle.gradient`` that are out of date."""
    idle, first = state.idle, state.idle.n_current
    coordinates, gradient = idle.coordinate[first : idle.size], idle.gradient[first:]
    correlate(gradient, state.columns, coordinates, state.loss.gradient)
    if state.coupling.kind != UNCOUPLED:
        for i in range(len(coordinates)):
            gradient[i] += coupling_gradient(state.coupling, coordinates[i])
    idle.n_current = idle.size
    state.work += len(coordinates) * state.columns.product_cost


@kernel
def idle_residual(state: State) -> float:
    """Set ``idle.violation``, and return the largest residual of a block with idle coordinates.

    The coordinates of a block at zero share one violation, which is the block's.
    """
    active, idle, penalty, worst = state.active, state.idle, state.penalty, 0.0
    for i in range(idle.size):
        coordinate = idle.coordinate[i]
        k, returning = penalty.block[coordinate], active.was_active[coordinate]
        discount = penalty.idle_discount[k] if returning else penalty.entry_discount[k]
        excess = abs(idle.gradient[i]) - penalty.lam * penalty.l1[coordinate] * discount
        value = held_value(penalty.limits, coordinate)
        if value:  # it can only move back toward zero
            excess = copysign(1.0, value) * (idle.gradient[i] + held_gradient(penalty, coordinate))
        elif penalty.limits.present:
            excess = excess if limit_ahead(penalty.limits, coordinate, -idle.gradient[i]) else 0.0
        idle.violation[i] = excess if excess > 0 else 0.0  # NaN, from 0·inf, counts as none
        penalty.sums[k] = 0.0
        if not penalty.norm_weight[k]:
            worst = max(worst, idle.violation[i])
    if not penalty.has_norms:
        return worst
    block_products(penalty.sums, active, active.gradient, active.gradient)
    for i in range(idle.size):
        penalty.sums[penalty.block[idle.coordinate[i]]] += idle.violation[i] * idle.violation[i]
    for i in range(idle.size):
        k = penalty.block[idle.coordinate[i]]
        if penalty.norm_weight[k] and idle.violation[i]:
            residual = sqrt(penalty.sums[k])
            if not penalty.norm[k]:
                residual -= (
                    inf if penalty.shape == H_GROUP else penalty.lam * penalty.norm_weight[k]
                )
                idle.violation[i] = residual if residual > 0 else 0.0
            idle.violation[i] /= penalty.residual_scale[k]
            if residual > 0:
                worst = max(worst, residual / penalty.residual_scale[k])
    return worst


@kernel
def _entry_threshold(state: State, most: int) -> float:
    """Return a violation that about ``most`` coordinates or blocks reach, and at least one."""
    idle, penalty, worst = state.idle, state.penalty, 0.0
    for i in range(idle.size):
        worst = max(worst, idle.violation[i])
    threshold = worst if most == 1 else WEAKEST_ENTRANT * worst
    while threshold < NEARLY_WORST * worst:
        count, previous = 0, 0.0
        for i in range(idle.size):
            violation, coordinate = idle.violation[i], idle.coordinate[i]
            if violation >= threshold and violation != previous:  # a block counts once
                if penalty.l1[coordinate] + penalty.norm_weight[penalty.block[coordinate]] > 0:
                    count += 1
                previous = violation
        if count <= most:
            break
        threshold = min(THRESHOLD_GROWTH * threshold, (threshold + worst) / 2)
    return threshold


@kernel
def enter(state: State, most: int) -> bool:
    """Make about ``most`` of the worst violators active, where they are.

    Violators on which the objective is smooth at zero all enter. Returns whether a block that was
    zero is among them.
    """
    active, idle, penalty = state.active, state.idle, state.penalty
    threshold, first, kept, opening = _entry_threshold(state, most), active.size, 0, False
    for i in range(idle.size):
        coordinate, gradient, violation = idle.coordinate[i], idle.gradient[i], idle.violation[i]
        k = penalty.block[coordinate]
        zero_block = penalty.norm_weight[k] > 0 and not penalty.norm[k]
        waits = violation < threshold
        if most == 1 and active.size > first:
            # Of two equal columns, a concave penalty must take one: together they stay on a saddle.
            waits = waits or not (penalty.norm_weight[k] > 0 and k == active.block[first])
        kinked = penalty.l1[coordinate] > 0 or zero_block
        if violation and not (kinked and waits):
            value = held_value(penalty.limits, coordinate)
            if value:
                hold(penalty, coordinate, 0.0)
            activate(state, coordinate, beta=value, heading=value if value else -gradient)
            if state.coupling.kind != UNCOUPLED:
                gradient -= coupling_gradient(state.coupling, coordinate)
            active.loss_gradient[active.size - 1] = gradient
            opening |= zero_block
        else:
            idle.coordinate[kept], idle.gradient[kept] = coordinate, gradient
            kept += 1
    idle.size, idle.n_current = kept, 0
    find_runs(active)
    return opening


@kernel
def activate(state: State, coordinate: int, beta: float, heading: float) -> None:
    """Append a coordinate to the active set, with the sign of ``heading``."""
    active, i = state.active, state.active.size
    state.idle.in_working_set[coordinate] = active.was_active[coordinate] = True
    active.coordinate[i], active.block[i] = coordinate, state.penalty.block[coordinate]
    active.beta[i], active.radial[i] = beta, 0.0
    start_history(active, i, beta)
    active.leaving[i] = False
    kinked = state.penalty.l1[coordinate] > 0 or stops_at_zero(state.penalty.limits, coordinate)
    active.sign[i] = copysign(1.0, heading) if kinked else 0.0
    active.inverse_v[i] = state.penalty.inverse_v
    active.size += 1
