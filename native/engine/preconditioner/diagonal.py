"""The inverse of D, the penalty's Hessian plus a diagonal: a form in itself, and part of DUAL."""

from math import sqrt

from ...constants import DUAL_JITTER
from ...machine import FloatVector, kernel
from ..algebra import add, assign
from ..couplings import UNCOUPLED, coupling_curvature
from ..limits import held_squares
from ..state import State
from ..working_set import block_products
from .group_factors import divide_groups
from .shared import DUAL, Preconditioner, block_stiffness, loss_curvature


@kernel
def invert_penalty(pre: Preconditioner, state: State) -> None:
    """Set ``pre.diagonal`` where it is not yet covered, and ``pre.rank_one`` everywhere.

    A norm has no curvature along its block's own direction. The rank-one term of D⁻¹ allows the
    longer step there.
    """
    active, penalty = state.active, state.penalty
    loss_share = DUAL_JITTER if pre.form == DUAL else 1.0  # DUAL has the loss's Hessian itself
    first = 0 if penalty.has_norms else pre.covered
    for i in range(first, active.size):
        coordinate = active.coordinate[i]
        smooth = loss_share * loss_curvature(pre, state, coordinate)
        smooth += penalty.lam * penalty.ridge[coordinate]
        if state.coupling.kind != UNCOUPLED:
            smooth += coupling_curvature(state.coupling, coordinate, coordinate)
        if i >= pre.covered:
            stiffness = block_stiffness(state, active.block[i]) if penalty.has_norms else 0.0
            pre.diagonal[i], pre.in_group_factor[i] = smooth + stiffness, False
        pre.rank_one[i] = smooth
    if penalty.has_norms:
        for i in range(active.size):
            pre.rank_one[i] *= active.radial[i]
            pre.scratch[i] = active.radial[i] / pre.diagonal[i]
        # Along each block's direction: the true curvature, and the inverse that the diagonal has.
        curvature, inverse = penalty.sums, penalty.more_sums
        block_products(curvature, active, active.radial, pre.rank_one)
        block_products(inverse, active, active.radial, pre.scratch)
        for run in range(active.n_runs):
            start, stop = active.runs[run], active.runs[run + 1]
            k = active.block[start]
            if held_squares(penalty.limits, k):  # the norm curves there too: Sherman and Morrison
                stiffness = block_stiffness(state, k)
                held_share = held_squares(penalty.limits, k) / penalty.norm[k] ** 2
                weight = stiffness / max(1 - stiffness * inverse[k], held_share)
                assign(pre.rank_one[start:stop], sqrt(weight), pre.scratch[start:])
            else:
                missing = max(1 / curvature[k] - inverse[k], 0.0) if curvature[k] else 0.0
                assign(pre.rank_one[start:stop], sqrt(missing), active.radial[start:])


@kernel
def divide(out: FloatVector, pre: Preconditioner, state: State, vector: FloatVector) -> None:
    """Set ``out = D⁻¹ vector``."""
    active, along = state.active, state.penalty.sums
    for i in range(active.size):
        out[i] = vector[i] / pre.diagonal[i]
    if pre.form == DUAL:
        divide_groups(out, pre.groups, vector)
    if state.penalty.has_norms:
        block_products(along, active, pre.rank_one, vector)
        for run in range(active.n_runs):
            start, stop = active.runs[run], active.runs[run + 1]
            add(out[start:stop], along[active.block[start]], pre.rank_one[start:])
