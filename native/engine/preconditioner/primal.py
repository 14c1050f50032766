"""The factor of the whole Hessian on the active set."""

from ...constants import BATCH, PRIMAL_JITTER, STIFFNESS_JITTER
from ...machine import WIDTH, FloatVector, IntVector, kernel
from ..algebra import assign
from ..columns import correlate, get_column
from ..couplings import UNCOUPLED, coupling_curvature
from ..loss import unwhiten, whiten
from ..state import State
from .factor import Factor, delete, extend_by_panel
from .shared import Preconditioner, block_stiffness, loss_curvature
from .sparse_hessian import freeze_rows, set_hessian_row


@kernel
def extend_primal(pre: Preconditioner, state: State) -> None:
    """Add to ``pre.factor`` the Hessian's row of each active coordinate that it does not cover."""
    first = pre.factor.size = pre.covered
    if state.columns.by_row_cost and not (pre.covered or pre.reused):
        freeze_rows(pre.sparse, state.loss)
    while first < state.active.size:
        end = min(first + BATCH, pre.reused if first < pre.reused else state.active.size)
        _set_loss_rows(pre, state, first, end)
        for v in range(end - first):
            pre.least_pivots[v] = _add_penalty_row(pre.products[v * end :], pre, state, first + v)
        extend_by_products(pre.factor, pre, end)
        first = end


@kernel
def extend_by_products(factor: Factor, pre: Preconditioner, end: int) -> None:
    """Bring a factor up to ``end`` rows, from ``pre.products`` and ``pre.least_pivots``."""
    count = end - factor.size
    for v in range(count):
        pre.product_rows[v] = v * end
    for v in range(0, count, WIDTH):
        rows = pre.product_rows[v : min(v + WIDTH, count)]
        extend_by_panel(factor, pre.products, rows, pre.least_pivots[v:])


@kernel
def delete_primal(pre: Preconditioner, index: int) -> None:
    """Take a coordinate out of the factor, and out of the Hessian that is kept."""
    rows = pre.factor.rows
    for i in range(index + 1, pre.factor.size if pre.keeps_hessian else 0):
        row, above = pre.hessian[rows[i] :], pre.hessian[rows[i - 1] :]
        assign(above[:index], 1.0, row)
        assign(above[index:i], 1.0, row[index + 1 :])
    delete(pre.factor, index)


@kernel
def _set_loss_rows(pre: Preconditioner, state: State, first: int, end: int) -> None:
    """Set ``pre.products`` to some rows of Z'WZ, each with ``end`` cells."""
    known = first < pre.reused
    if state.columns.by_row_cost and not known:
        for i in range(first, end):
            set_hessian_row(pre.products[(i - first) * end :], pre.sparse, state, i)
    elif not known:
        multiply_columns(pre, state, state.active.coordinate[:end], first)
    for i in range(first, end if pre.keeps_hessian else first):
        row, kept = pre.products[(i - first) * end :], pre.hessian[pre.factor.rows[i] :]
        if known:
            assign(row[: i + 1], 1.0, kept)
        else:
            assign(kept[: i + 1], 1.0, row)


@kernel
def multiply_columns(pre: Preconditioner, state: State, coordinates: IntVector, first: int) -> None:
    """Set ``pre.products`` to these coordinates' Z'WZ, from its row ``first`` on."""
    end, height = len(coordinates), len(state.loss.eta)
    for i in range(first, end):  # W times each new column
        vector = pre.vectors[(i - first) * height :][:height]
        get_column(vector, state.columns, coordinates[i : i + 1])
        whiten(vector, state.loss)
        unwhiten(vector, state.loss)
    correlate(pre.products, state.columns, coordinates, pre.vectors[: (end - first) * height])


@kernel
def _add_penalty_row(row: FloatVector, pre: Preconditioner, state: State, i: int) -> float:
    """Add row i of D, up to its diagonal, and a jitter. Returns that jitter."""
    active, coordinate = state.active, state.active.coordinate[i]
    stiffness = block_stiffness(state, active.block[i])
    if stiffness:
        for j in range(i + 1):
            if active.block[j] == active.block[i]:
                row[j] -= stiffness * active.radial[i] * active.radial[j]
    if state.coupling.kind != UNCOUPLED:
        for j in range(i + 1):
            row[j] += coupling_curvature(state.coupling, coordinate, active.coordinate[j])
    jitter = PRIMAL_JITTER * loss_curvature(pre, state, coordinate) + STIFFNESS_JITTER * stiffness
    row[i] += stiffness + state.penalty.lam * state.penalty.ridge[coordinate] + jitter
    return jitter
