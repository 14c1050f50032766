"""What the forms share."""

from ...machine import FlagVector, FloatVector, IntVector, Struct, kernel
from ..state import State
from .factor import Factor
from .group_factors import GroupFactors
from .sparse_hessian import SparseHessian

DIAGONAL, PRIMAL, DUAL, BY_CLASS = range(4)


class Preconditioner(Struct):
    form: int
    covered: int  # how many of the active coordinates the factor knows
    has_shrunk: bool  # DUAL: some have left since it was last prepared
    time_lost: float  # nanoseconds spent on slow steps since it was built
    trace: float  # of the frozen curvature
    trace_age: int  # steps since it was taken
    factor: Factor
    sparse: SparseHessian
    classes: GroupFactors  # BY_CLASS; it has no groups where that form cannot be used
    classes_are_slow: bool  # it has taken so many steps that a large primal factor pays
    # PRIMAL: where D changes along the path and W does not, Z'WZ serves one factor after another.
    keeps_hessian: bool
    hessian: FloatVector  # laid out as the factor is
    reused: int  # how many of its rows the next factor takes over
    # By place in the active set. D⁻¹ is 1 / diagonal, plus rank_one·rank_one' in each block.
    diagonal: FloatVector
    rank_one: FloatVector
    in_group_factor: FlagVector  # DUAL under pcLasso: D⁻¹ is found in `groups` instead
    groups: GroupFactors
    scratch: FloatVector
    # DUAL, laid out as the factor is:
    gram: FloatVector  # the whitened Z diagonal⁻¹ Z'
    system: FloatVector  # that, with the rank-one terms and the identity
    # Scratch for a batch of coordinates:
    vectors: FloatVector  # over the rows
    vector_weights: FloatVector
    weighted: FloatVector  # DUAL: the vectors' weighted transpose
    weighted_rows: IntVector  # where its rows start
    products: FloatVector  # PRIMAL: their products with the active columns
    product_rows: IntVector  # where each one's start
    least_pivots: FloatVector


@kernel
def loss_curvature(pre: Preconditioner, state: State, coordinate: int) -> float:
    """Estimate the loss's curvature in one coordinate, as if the rows' were all equal."""
    length = state.columns.length[state.columns.column[coordinate]]
    return pre.trace * length * length


@kernel
def block_stiffness(state: State, k: int) -> float:
    """Return the curvature of a block's norm term, across the block's own direction."""
    norm = state.penalty.norm[k]
    return state.penalty.norm_slope[k] / norm if norm else 0.0
