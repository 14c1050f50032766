"""A factor of each class's own part of a multinomial Hessian that is too large to factor whole.

It takes in how the columns correlate, and leaves how the classes interact to L-BFGS.
"""

from ...constants import BATCH, DUAL_JITTER
from ...machine import IntVector, kernel
from ..columns import output_of
from ..state import State
from .factor import Factor
from .group_factors import renumber, select, take_out
from .primal import extend_by_products, multiply_columns
from .shared import Preconditioner, loss_curvature


@kernel
def extend_classes(pre: Preconditioner, state: State) -> None:
    """Add to its class's factor each active coordinate that is not yet covered."""
    classes, active = pre.classes, state.active
    for k in range(len(classes.sizes)):
        if not pre.covered:
            classes.sizes[k] = 0
        factor, first = select(classes, k), classes.starts[k]
        for i in range(pre.covered, active.size):
            if output_of(state.columns, active.coordinate[i]) == k:
                at = first + classes.sizes[k]
                classes.places[at], classes.coordinates[at] = i, active.coordinate[i]
                classes.sizes[k] += 1
        members = classes.coordinates[first:][: classes.sizes[k]]
        for top in range(factor.size, len(members), BATCH):
            _add_rows(factor, pre, state, members[: min(top + BATCH, len(members))])


@kernel
def _add_rows(factor: Factor, pre: Preconditioner, state: State, members: IntVector) -> None:
    """Bring in the last of these coordinates, which the factor lacks."""
    first, end = factor.size, len(members)
    multiply_columns(pre, state, members, first)
    for v in range(end - first):
        coordinate = members[first + v]
        jitter = DUAL_JITTER * loss_curvature(pre, state, coordinate)
        ridge = state.penalty.lam * state.penalty.ridge[coordinate]
        pre.products[v * end + first + v] += ridge + jitter
        pre.least_pivots[v] = jitter
    extend_by_products(factor, pre, end)


@kernel
def shrink_classes(pre: Preconditioner, state: State) -> None:
    """Take the leaving coordinates out of their classes' factors."""
    for i in range(pre.covered):
        if state.active.leaving[i]:
            take_out(pre.classes, output_of(state.columns, state.active.coordinate[i]), i)
    renumber(pre.classes, state)
