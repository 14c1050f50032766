"""The factor of ``I + F'Z D⁻¹ Z'F``, from which Woodbury's identity gives the inverse Hessian.

FF' is the loss's Hessian in eta: see `whiten`.
"""

from ...constants import BATCH, DUAL_JITTER
from ...machine import WIDTH, FloatVector, kernel
from ..algebra import add, add_products, assign, clear
from ..columns import combine, get_column
from ..costs import dual_factor_cost, dual_update_cost
from ..couplings import QUADRATIC
from ..loss import whiten, whitened_height
from ..state import State
from .divided_columns import add_to_line, close_line, open_line, sort_lines
from .factor import add_outer_product, extend_by_panel
from .group_factors import insert, remove
from .shared import Preconditioner, loss_curvature


@kernel
def _add_outer_products(matrix: FloatVector, pre: Preconditioner, state: State, count: int) -> None:
    """Whiten the first ``count`` of ``pre.vectors``, and add their weighted outer products."""
    if not count:
        return
    length, height, rows = len(state.loss.eta), whitened_height(state.loss), pre.factor.rows
    for v in range(count):
        vector = pre.vectors[v * length :][:length]
        whiten(vector, state.loss)
        for row in range(height):
            pre.weighted[row * BATCH + v] = pre.vector_weights[v] * vector[row]
    for top in range(0, height, WIDTH):  # a panel of the triangle's rows, up to its diagonal
        starts, end = pre.weighted_rows[top : top + WIDTH], top + WIDTH
        add_products(matrix, rows[top:], pre.weighted, starts, pre.vectors, length, count, end)


@kernel
def _gram_term(out: FloatVector, pre: Preconditioner, state: State, i: int) -> float:
    """Set the vector whose outer product a coordinate brings or takes, and return its weight.

    Under pcLasso the coordinate also joins or leaves its group's factor.
    """
    active, divided = state.active, pre.groups.divided
    quadratic = state.coupling.kind == QUADRATIC
    joins = quadratic and not active.leaving[i]
    if joins:
        open_line(divided, i, state.columns.stride)
    elif quadratic:
        close_line(divided, i)
    if pre.in_group_factor[i]:
        remove(out, pre.groups, state, i)
        return 1.0
    if joins:
        jitter = DUAL_JITTER * loss_curvature(pre, state, active.coordinate[i])
        if insert(out, pre.groups, state, i, jitter):
            pre.in_group_factor[i] = True
            return 1.0
    get_column(out, state.columns, active.coordinate[i : i + 1])
    if joins:
        add_to_line(divided, state, i, 1 / pre.diagonal[i], out)
    return 1 / pre.diagonal[i]


@kernel
def update_gram(pre: Preconditioner, state: State, first: int, end: int, removing: bool) -> None:
    """Add the active coordinates in a range to ``pre.gram``, or remove the leaving ones.

    The factor follows if that is quicker than finding it anew. Otherwise its size becomes 0.
    """
    height, count, changes = len(state.loss.eta), 0, 0
    for i in range(first, end):
        changes += state.active.leaving[i] == removing
    if not pre.covered or dual_update_cost(state, changes) > dual_factor_cost(state):
        pre.factor.size = 0
    for i in range(first, end):
        if state.active.leaving[i] == removing:
            weight = _gram_term(pre.vectors[count * height :][:height], pre, state, i)
            pre.vector_weights[count] = -weight if removing else weight
            count += 1
        if count == BATCH or i == end - 1:
            _add_outer_products(pre.gram, pre, state, count)
            for v in range(count if pre.factor.size else 0):
                weight, vector = pre.vector_weights[v], pre.vectors[v * height :]
                if not add_outer_product(pre.factor, weight, vector):
                    pre.factor.size = 0
            count = 0


@kernel
def factor_dual(pre: Preconditioner, state: State) -> None:
    """Bring ``pre.gram`` up to date with the active set, and ``pre.factor`` with that."""
    height, rows = whitened_height(state.loss), pre.factor.rows
    if not pre.covered:
        clear(pre.gram[: rows[height]])
        for group in range(len(pre.groups.sizes)):
            pre.groups.sizes[group] = 0
        pre.groups.divided.n_lines = pre.groups.divided.n_spare = 0
    update_gram(pre, state, pre.covered, state.active.size, removing=False)
    if state.coupling.kind == QUADRATIC:
        sort_lines(pre.groups.divided, state)
    if pre.factor.size:
        return
    assign(pre.system[: rows[height]], 1.0, pre.gram)
    if state.penalty.has_norms:
        _add_rank_one_terms(pre, state)
    for top in range(0, height, WIDTH):
        for row in range(top, top + WIDTH):
            pre.system[rows[row] + row] += 1.0
            pre.least_pivots[row - top] = 1.0
        extend_by_panel(pre.factor, pre.system, rows[top : top + WIDTH], pre.least_pivots)


@kernel
def _add_rank_one_terms(pre: Preconditioner, state: State) -> None:
    """Add to ``pre.system`` the outer product of ``Z rank_one`` for each nonzero block."""
    active, height, count = state.active, len(state.loss.eta), 0
    pending = state.penalty.sums  # the block's norm, until its term has been added
    for run in range(active.n_runs):
        k = active.block[active.runs[run]]
        pending[k] = state.penalty.norm[k]
    for run in range(active.n_runs):
        k = active.block[active.runs[run]]
        if pending[k]:
            vector = pre.vectors[count * height :][:height]
            clear(vector)
            for other in range(run, active.n_runs):
                start, stop = active.runs[other], active.runs[other + 1]
                if active.block[start] == k:
                    coordinates = active.coordinate[start:stop]
                    combine(state.scratch, state.columns, coordinates, pre.rank_one[start:])
                    add(vector, 1.0, state.scratch)
            pending[k], pre.vector_weights[count] = 0.0, 1.0
            count += 1
        if count == BATCH or run == active.n_runs - 1:
            _add_outer_products(pre.system, pre, state, count)
            count = 0
