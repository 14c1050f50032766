"""The problem and the present fit, which every part of the engine reads."""

from ..constants import TINY
from ..machine import FloatVector, Struct, kernel
from .columns import StandardColumns, correlate, get_column
from .couplings import Coupling, apply_coupling
from .links import POISSON
from .loss import Loss
from .penalty import PenaltyTerms, apply_penalty
from .working_set import ActiveSet, IdleSet


class State(Struct):
    columns: StandardColumns
    loss: Loss
    penalty: PenaltyTerms
    coupling: Coupling
    active: ActiveSet
    idle: IdleSet
    v_follows_fit: bool  # see rbridge/rescaling.py
    largest_factor: int  # rows of the primal form
    scratch: FloatVector  # over the rows
    work: float  # estimated nanoseconds since Python last had control


@kernel
def update_penalty_gradient(state: State) -> None:
    """Set ``active.penalty_gradient``, the block norms and the penalty's slopes, from beta."""
    apply_penalty(state.penalty, state.active)
    apply_coupling(state.coupling, state.active)


@kernel
def update_loss_gradient(state: State) -> None:
    """Set ``active.loss_gradient`` from the gradient in eta; and v, if it follows the fit."""
    active = state.active
    coordinates = active.coordinate[: active.size]
    correlate(active.loss_gradient, state.columns, coordinates, state.loss.gradient)
    if state.v_follows_fit:
        if state.loss.family == POISSON:
            _v_from_largest_mean(state)
        else:
            _v_from_columns(state)
        for i in range(active.size):
            plain = state.penalty.ridge_over_v[coordinates[i]]
            state.penalty.ridge[coordinates[i]] = plain / active.inverse_v[i]
        update_penalty_gradient(state)


@kernel
def _v_from_largest_mean(state: State) -> None:
    """Set every ``inverse_v`` by the largest fitted mean."""
    largest = TINY
    for row in range(state.loss.n):
        largest = max(largest, state.loss.mean[row])
    state.penalty.inverse_v = 1 / largest
    for i in range(state.active.size):
        state.active.inverse_v[i] = 1 / largest


@kernel
def _v_from_columns(state: State) -> None:
    """Set each ``active.inverse_v`` by its column's squares, weighted by the expected events."""
    active, loss, column = state.active, state.loss, state.scratch
    for i in range(active.size):
        get_column(column, state.columns, active.coordinate[i : i + 1])
        curvature = TINY
        for row in range(loss.n):
            curvature += column[row] * column[row] * loss.weights[row] * loss.mean[row]
        active.inverse_v[i] = 1 / curvature
