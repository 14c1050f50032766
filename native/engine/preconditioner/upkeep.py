"""Chooses a form by its cost, keeps it in step with the active set, and applies it."""

from math import inf

from ...constants import (
    CREDIT_STEPS,
    DUAL_HANDICAP,
    FACTOR_LIFE,
    FEW_ROWS,
    LARGEST_FACTOR,
    PROOF_STEPS,
    QUADRATIC_HANDICAP,
    REBUILD_DIVISOR,
    REBUILD_RATIO,
    RESPONSES_FACTOR_LIFE,
    TALL_FACTOR_LIFE,
    TRACE_PERIOD,
)
from ...machine import FloatVector, kernel
from ..algebra import clear
from ..columns import combine, correlate
from ..costs import by_class_cost, dual_cost, is_tall, primal_cost, step_cost
from ..couplings import QUADRATIC
from ..links import GAUSSIAN
from ..loss import freeze_curvature, unwhiten, whiten
from ..state import State
from ..storage import SPARSE
from ..working_set import squeeze
from .by_class import extend_classes, shrink_classes
from .diagonal import divide, invert_penalty
from .divided_columns import combine_lines, subtract_products
from .dual import factor_dual, update_gram
from .factor import solve
from .group_factors import divide_groups, renumber
from .primal import delete_primal, extend_primal
from .shared import BY_CLASS, DIAGONAL, DUAL, PRIMAL, Preconditioner


@kernel
def _update_cost(pre: Preconditioner, state: State) -> float:
    """Estimate the nanoseconds to bring the present factor up to date."""
    if pre.form == PRIMAL:
        return primal_cost(state, pre.covered, pre.reused)
    if pre.form == BY_CLASS:
        return by_class_cost(state, pre.covered)
    return dual_cost(state, pre.covered)


@kernel
def _factor_life(state: State, form: int) -> int:
    """Guess for how many λ values a new factor will serve."""
    if form == BY_CLASS or (is_tall(state) and not state.penalty.has_norms):
        return TALL_FACTOR_LIFE
    responses = state.loss.family == GAUSSIAN and state.columns.outputs > 1
    return RESPONSES_FACTOR_LIFE if responses and form == DUAL else FACTOR_LIFE


@kernel
def choose_form(pre: Preconditioner, state: State, steps: float) -> bool:
    """Return whether to build a factor anew, given how many steps a λ takes.

    If so, it sets ``form`` and ``reused``, and resets ``covered`` and ``time_lost``.
    """
    known = pre.covered if pre.keeps_hessian and pre.form == PRIMAL else 0
    primal, dual, step = primal_cost(state, 0, known), dual_cost(state, 0), step_cost(state)
    handicap = QUADRATIC_HANDICAP if state.coupling.kind == QUADRATIC else DUAL_HANDICAP
    form, cost = (PRIMAL, primal) if primal < handicap * dual else (DUAL, dual)
    large_classes = len(pre.classes.sizes) > 0 and state.active.size > LARGEST_FACTOR
    if large_classes:  # the classes' own factors serve, until they prove slow
        if pre.form == BY_CLASS and steps > PROOF_STEPS + cost / (FACTOR_LIFE * step):
            pre.classes_are_slow = True
        if cost == inf or not pre.classes_are_slow:
            form, cost = BY_CLASS, by_class_cost(state, 0)
    if pre.form == DIAGONAL:
        renew = cost < pre.time_lost + CREDIT_STEPS * step
        # Under norms a factor ages within a few λ values, and wide sparse data hardly correlate:
        # there the diagonal stays until it proves slow. So it does for several classes on tall
        # data, where a factor needs the long product of each pair of columns many times over.
        sparse = state.columns.storage.order == SPARSE
        doubtful = state.columns.outputs > 1 if is_tall(state) else sparse
        doubtful = doubtful or form != PRIMAL or state.penalty.has_norms
        if doubtful and len(state.loss.eta) > FEW_ROWS:
            renew = renew and steps > PROOF_STEPS + cost / (_factor_life(state, form) * step)
    elif cost == inf:  # the active set has outgrown both factors
        renew, form = True, DIAGONAL
    elif large_classes and form != pre.form:
        renew = True
    else:
        renew = cost < pre.time_lost or _update_cost(pre, state) > REBUILD_RATIO * cost
    if renew:
        pre.reused = known if form == PRIMAL else 0
        pre.form, pre.covered, pre.time_lost = form, 0, 0.0
    return renew


@kernel
def prepare(pre: Preconditioner, state: State) -> None:
    """Make the preconditioner cover the active set. A fresh one takes the present curvature."""
    if pre.covered == state.active.size and pre.factor.size and not pre.has_shrunk:
        return
    pre.has_shrunk = False
    pre.trace_age += 1
    if not (pre.covered or pre.reused) and (pre.form != DIAGONAL or pre.trace_age >= TRACE_PERIOD):
        pre.trace, pre.trace_age = freeze_curvature(state.loss), 0
    if pre.form == PRIMAL:
        extend_primal(pre, state)
    elif pre.form == BY_CLASS:
        extend_classes(pre, state)
    else:
        invert_penalty(pre, state)
    if pre.form == DUAL:
        factor_dual(pre, state)
    if pre.form != DIAGONAL:
        state.work += _update_cost(pre, state)
        pre.covered, pre.reused = state.active.size, 0


@kernel
def forget_leaving(pre: Preconditioner, state: State) -> None:
    """Take the leaving coordinates out of the factor, and lower ``covered`` to match."""
    active, n_leaving = state.active, 0
    for i in range(pre.covered):
        if active.leaving[i]:
            n_leaving += 1
    if REBUILD_DIVISOR * n_leaving > pre.covered:
        pre.covered = 0
        return
    if pre.form == PRIMAL:
        for i in range(pre.covered - 1, -1, -1):
            if active.leaving[i]:
                delete_primal(pre, i)
    elif n_leaving and pre.form == BY_CLASS:
        shrink_classes(pre, state)
    elif n_leaving:
        update_gram(pre, state, 0, pre.covered, removing=True)
        squeeze(pre.diagonal, active)
        squeeze(pre.in_group_factor, active)
        renumber(pre.groups, state)
        pre.has_shrunk = True
    pre.covered -= n_leaving


@kernel
def precondition(out: FloatVector, pre: Preconditioner, state: State, vector: FloatVector) -> None:
    """Set ``out`` to the approximate inverse times ``vector``, which it must not overlap."""
    if pre.form == PRIMAL:
        solve(out, pre.factor, vector)
        return
    if pre.form == BY_CLASS:
        clear(out[: state.active.size])
        divide_groups(out, pre.classes, vector)
        return
    divide(out, pre, state, vector)
    if pre.form != DUAL:
        return
    # Woodbury: D⁻¹ (vector − Z'F (I + F'Z D⁻¹ Z'F)⁻¹ F'Z D⁻¹ vector)
    coordinates = state.active.coordinate[: state.active.size]
    rows, solved = state.scratch, pre.vectors[: len(state.scratch)]
    if state.coupling.kind == QUADRATIC:
        combine_lines(rows, pre.groups.divided, vector)
    else:
        combine(rows, state.columns, coordinates, out)
    whiten(rows, state.loss)
    clear(solved)
    solve(solved, pre.factor, rows)
    unwhiten(solved, state.loss)
    if state.coupling.kind == QUADRATIC:
        subtract_products(out, pre.groups.divided, solved)
        return
    correlate(pre.scratch, state.columns, coordinates, solved)
    for i in range(len(coordinates)):
        pre.scratch[i] = vector[i] - pre.scratch[i]
    divide(out, pre, state, pre.scratch)
