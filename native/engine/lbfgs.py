"""L-BFGS, with the preconditioner as its first inverse Hessian.

Nocedal and Wright, Numerical Optimization, describe the two-loop recursion.
"""

from ..constants import LBFGS_PAIRS, LEAST_CURVATURE
from ..machine import FloatVector, Struct, kernel
from .algebra import add, assign, clear, dot
from .preconditioner import BY_CLASS, DIAGONAL, Preconditioner, precondition
from .state import State
from .working_set import ActiveSet, squeeze


class Lbfgs(Struct):
    """The newest LBFGS_PAIRS steps, each with the change in the gradient over it."""

    capacity: int  # cells for each stored vector
    n_pairs: int  # stored since the last reset
    scale: float  # multiplies the preconditioner
    steps: FloatVector
    changes: FloatVector
    curvatures: FloatVector  # each pair's inner product
    shares: FloatVector  # scratch, by pair
    rest: FloatVector  # scratch, by place in the active set


@kernel
def inverse_hessian(
    out: FloatVector, lbfgs: Lbfgs, pre: Preconditioner, state: State, vector: FloatVector
) -> None:
    """Set ``out`` to the approximate inverse Hessian times a vector, by the two-loop recursion."""
    rest, oldest = lbfgs.rest[: state.active.size], max(lbfgs.n_pairs - LBFGS_PAIRS, 0)
    assign(rest, 1.0, vector)
    for age in range(lbfgs.n_pairs - 1, oldest - 1, -1):
        k = age % LBFGS_PAIRS
        lbfgs.shares[k] = dot(rest, lbfgs.steps[k * lbfgs.capacity :]) / lbfgs.curvatures[k]
        add(rest, -lbfgs.shares[k], lbfgs.changes[k * lbfgs.capacity :])
    precondition(out, pre, state, rest)
    assign(out, lbfgs.scale, out)
    for age in range(oldest, lbfgs.n_pairs):
        k = age % LBFGS_PAIRS
        back = dot(out, lbfgs.changes[k * lbfgs.capacity :]) / lbfgs.curvatures[k]
        add(out, lbfgs.shares[k] - back, lbfgs.steps[k * lbfgs.capacity :])


@kernel
def remember_step(lbfgs: Lbfgs, active: ActiveSet, length: float) -> None:
    """Store the step just taken as a pair, if it shows positive curvature.

    ``active.gradient`` must still be the gradient before the step.
    """
    change, k = lbfgs.rest[: active.size], lbfgs.n_pairs % LBFGS_PAIRS
    for i in range(active.size):
        change[i] = active.loss_gradient[i] + active.penalty_gradient[i] - active.gradient[i]
    curvature = length * dot(change, active.direction)
    if curvature > -LEAST_CURVATURE * length * dot(
        active.gradient[: active.size], active.direction
    ):
        start = k * lbfgs.capacity
        assign(lbfgs.steps[start : start + active.size], length, active.direction)
        assign(lbfgs.changes[start : start + active.size], 1.0, change)
        lbfgs.curvatures[k] = curvature
        lbfgs.n_pairs += 1


@kernel
def resize_pairs(lbfgs: Lbfgs, pre: Preconditioner, active: ActiveSet, first_new: int) -> None:
    """Fit the pairs to an active set that has grown from ``first_new``, or is about to shrink.

    They are dropped if there is a factor of the whole, which knows the new set better.
    """
    if pre.form != DIAGONAL and pre.form != BY_CLASS:
        lbfgs.n_pairs = 0
    for k in range(min(lbfgs.n_pairs, LBFGS_PAIRS)):
        for vectors in (lbfgs.steps, lbfgs.changes):
            vector = vectors[k * lbfgs.capacity :][: active.size]
            if first_new < active.size:
                clear(vector[first_new:])
            else:
                squeeze(vector, active)
