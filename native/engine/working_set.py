"""The working set: active coordinates, which move, and idle zeros, whose gradients are watched."""

from typing import Any

from ..machine import WIDTH, FlagVector, FloatVector, IntVector, Struct, Vector, kernel
from .algebra import assign
from .limits import Limits


class ActiveSet(Struct):
    """The objective is smooth in these coordinates until one of them, or a block, reaches zero.

    Vectors are by place in the set, unless a comment says otherwise.
    """

    size: int
    coordinate: IntVector
    block: IntVector
    beta: FloatVector
    history: FloatVector  # a lane for each place: see extrapolation.py
    sign: FloatVector  # 0 where there is no ℓ1 term, and no limit at zero
    bent_slope: FloatVector  # a concave shape's, on |beta|
    radial: FloatVector  # beta over its block's norm
    inverse_v: FloatVector  # 1 / the rescaling constant
    loss_gradient: FloatVector
    penalty_gradient: FloatVector  # couplings included
    gradient: FloatVector  # their sum, as `active_residual` last found it
    direction: FloatVector  # of the present step
    origin: FloatVector  # beta where that step began
    leaving: FlagVector  # that step ends with this coordinate at zero
    block_pinned: FlagVector  # and with its whole block at zero,
    target: FloatVector  # or, if this is not 0, with the coordinate at this limit instead
    n_runs: int
    runs: IntVector  # where each stretch of one block's coordinates starts
    was_active: FlagVector  # by coordinate: it has been in the set, somewhere on the path


class IdleSet(Struct):
    """Zeros, and coordinates held at a limit, that may have to become active.

    Vectors are by place in the set.
    """

    size: int
    coordinate: IntVector
    gradient: FloatVector  # of the loss and the couplings
    n_current: int  # how many of those gradients are up to date
    violation: FloatVector  # how far each is from optimal at zero
    in_working_set: FlagVector  # by coordinate: it is idle or active


@kernel
def find_runs(active: ActiveSet) -> None:
    """Set ``runs`` and ``n_runs``, after coordinates have joined or left."""
    count = 0
    for i in range(active.size):
        if i == 0 or active.block[i] != active.block[i - 1]:
            active.runs[count] = i
            count += 1
    active.runs[count], active.n_runs = active.size, count


@kernel
def block_products(
    out: FloatVector, active: ActiveSet, left: FloatVector, right: FloatVector
) -> None:
    """Set ``out[k]`` to the inner product within block k, for each block with an active part."""
    for run in range(active.n_runs):
        out[active.block[active.runs[run]]] = 0.0
    for run in range(active.n_runs):
        product = 0.0
        for i in range(active.runs[run], active.runs[run + 1]):
            product += left[i] * right[i]
        out[active.block[active.runs[run]]] += product


@kernel
def squeeze(values: Vector[Any], active: ActiveSet) -> None:
    """Remove the values of the leaving coordinates, and close the gaps."""
    kept = 0
    for i in range(active.size):
        values[kept] = values[i]
        if not active.leaving[i]:
            kept += 1


@kernel
def make_idle(idle: IdleSet, coordinate: int) -> None:
    """Append a coordinate to the idle set."""
    idle.in_working_set[coordinate], idle.coordinate[idle.size] = True, coordinate
    idle.size += 1


@kernel
def release_idle(idle: IdleSet, limits: Limits) -> None:
    """Put outside the working set every idle coordinate that the screening bound covers."""
    kept = 0
    for i in range(idle.size):
        coordinate = idle.coordinate[i]
        if limits.present and (limits.held[coordinate] != 0 or limits.unscreened[coordinate]):
            idle.coordinate[kept], idle.gradient[kept] = coordinate, idle.gradient[i]
            kept += 1
        else:
            idle.in_working_set[coordinate] = False
    idle.size, idle.n_current = kept, 0


@kernel
def drop_leaving(active: ActiveSet, idle: IdleSet) -> None:
    """Move the leaving coordinates from the active set to the idle one."""
    for values in (
        active.beta,
        active.sign,
        active.radial,
        active.inverse_v,
        active.loss_gradient,
    ):
        squeeze(values, active)
    kept = 0
    for i in range(active.size):
        coordinate = active.coordinate[i]
        if active.leaving[i]:
            make_idle(idle, coordinate)
        else:
            active.coordinate[kept], active.block[kept] = coordinate, active.block[i]
            assign(active.history[WIDTH * kept :][:WIDTH], 1.0, active.history[WIDTH * i :])
            kept += 1
        active.leaving[i] = False
    active.size = kept
    find_runs(active)
