"""The cost model: estimated nanoseconds, by which the engine chooses between ways of working.

No clock is read, so a fit is the same on every run.
"""

from math import inf

from ..constants import (
    COARSE_CELL,
    COLUMN_OVERHEAD,
    COPY_BY_COLUMN,
    COPY_BY_ROW,
    DENSE_CELL,
    DUAL_VECTOR,
    FACTOR_CELL,
    FACTOR_ELEMENT,
    GROUP_FACTOR_VECTORS,
    LARGEST_FACTOR,
    PRIMAL_ELEMENT,
    PRIMAL_ROW,
    STEP_ELEMENT,
    STEP_OVERHEAD,
    TALL,
    UNCACHED,
    UNCACHED_SLOWDOWN,
    UPDATE_CELL,
    UPDATE_ROW,
    WATCH_OVERHEAD,
    WATCH_PRODUCTS,
    WHITEN_ELEMENT,
)
from ..machine import kernel
from .couplings import QUADRATIC
from .penalty import CONVEX
from .state import State
from .storage import BY_ROW


@kernel
def is_tall(state: State) -> bool:
    """Return whether X has many rows for each column, so that nearly every column will enter."""
    storage = state.columns.storage
    return storage.n > TALL * storage.p


@kernel
def step_cost(state: State) -> float:
    """Estimate one step, without its preconditioner: two products with each active column."""
    products = 2 * state.active.size * state.columns.product_cost
    if products > UNCACHED:
        products *= UNCACHED_SLOWDOWN
    return STEP_OVERHEAD + STEP_ELEMENT * (len(state.loss.eta) + state.active.size) + products


@kernel
def pass_cost(state: State, coarse: bool) -> float:
    """Estimate a full pass over X, or over its coarse copy."""
    columns = state.columns
    cost = COLUMN_OVERHEAD + COARSE_CELL * columns.storage.n if coarse else columns.product_cost
    return columns.outputs * columns.storage.p * cost


@kernel
def bound_cost(state: State, anchors: int) -> float:
    """Estimate one screening bound: each output's rows are projected on every anchor."""
    return 2 * (anchors + 1) * len(state.loss.eta) * DENSE_CELL * UNCACHED_SLOWDOWN


@kernel
def watch_cost(state: State) -> float:
    """Estimate keeping one coordinate idle for one λ. Tall fits take half as many looks."""
    products = WATCH_PRODUCTS / 2 if is_tall(state) else WATCH_PRODUCTS
    return products * state.columns.product_cost + WATCH_OVERHEAD


@kernel
def copy_cost(state: State) -> float:
    """Estimate copying one column out of X.

    A concave fit can depend on the working set, so for it X's memory order must not count.
    """
    if is_tall(state):  # it would be copied sooner or later
        return 0.0
    quick = state.columns.storage.order != BY_ROW and state.penalty.shape == CONVEX
    return state.columns.product_cost * (COPY_BY_COLUMN if quick else COPY_BY_ROW)


@kernel
def primal_cost(state: State, first: int, known: int) -> float:
    """Estimate bringing the active coordinates from ``first`` on into the primal form.

    The loss's Hessian is at hand for the first ``known`` of them all.
    """
    size, rows, new = float(state.active.size), float(len(state.loss.eta)), max(first, known)
    if size > state.largest_factor:
        return inf
    solving = FACTOR_CELL * (size + 2 * first) * 2 / 3
    factor = (size - first) * (PRIMAL_ROW + (size + first) / 2 * (FACTOR_ELEMENT + solving))
    products = state.columns.by_row_cost
    if not products:
        products = PRIMAL_ELEMENT * rows + (size + new) / 2 * state.columns.product_cost
    return factor + (size - new) * products


@kernel
def by_class_cost(state: State, first: int) -> float:
    """Estimate the same for a factor of each class, as if the classes were equal in size."""
    size, rows = float(state.active.size), float(len(state.loss.eta))
    length = (size + first) / (2 * state.columns.outputs)  # of a new row, in the mean
    per_cell = state.columns.product_cost + FACTOR_ELEMENT + FACTOR_CELL * length
    return (size - first) * (PRIMAL_ELEMENT * rows + length * per_cell)


@kernel
def dual_cost(state: State, first: int) -> float:
    """Estimate the same for the dual form."""
    size, rows = float(state.active.size), float(len(state.loss.eta))
    quadratic, has_norms = state.coupling.kind == QUADRATIC, state.penalty.has_norms
    if rows > min(size, LARGEST_FACTOR) or (quadratic and has_norms):
        return inf
    vectors = size - first
    if quadratic:
        vectors *= GROUP_FACTOR_VECTORS
    if has_norms:
        vectors += state.active.n_runs
    gram = vectors * (DUAL_VECTOR + rows * (WHITEN_ELEMENT + FACTOR_CELL * rows / 2))
    return gram + min(dual_factor_cost(state), dual_update_cost(state, size - first))


@kernel
def dual_factor_cost(state: State) -> float:
    """Estimate factoring the dual form's matrix anew."""
    rows = float(len(state.loss.eta))
    return rows**2 * (FACTOR_ELEMENT + FACTOR_CELL * rows / 3)


@kernel
def dual_update_cost(state: State, changes: float) -> float:
    """Estimate updating its factor instead. Under norms, all the rank-one terms are renewed."""
    rows = float(len(state.loss.eta))
    return inf if state.penalty.has_norms else changes * rows * (UPDATE_ROW + UPDATE_CELL * rows)
