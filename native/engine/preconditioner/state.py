"""What the three forms share."""

from __future__ import annotations

from rbridge.arrays import Floats, Ints

from ...compilation import kernel
from ...machine import Struct
from ..model import Model
from .factor import Factor
from .group_factors import GroupFactors

DIAGONAL, PRIMAL, DUAL = range(3)
BATCH = 16  # coordinates that join a factor together

# Added to the diagonal, relative to the loss's own, so that dependent columns leave it invertible.
PRIMAL_JITTER, DUAL_JITTER = 1e-9, 1e-6


class Preconditioner(Struct):
    mode: int
    covered: int  # how many of the face's coordinates the factor knows
    waste: float  # nanoseconds spent on slow steps since it was built
    trace: float  # of the frozen curvature
    factor: Factor
    groups: GroupFactors  # DUAL under pcLasso: D⁻¹ where the diagonal is infinite
    diagonal: Floats  # by place on the face: D⁻¹ is 1 / diagonal, plus radial·radial' in each block
    radial: Floats
    correction: Floats
    gram: Floats  # DUAL: the whitened Z diagonal⁻¹ Z', laid out as the factor is,
    system: Floats  # and that with the radial terms
    vectors: Floats  # a batch of vectors over the rows,
    vector_weights: Floats
    weighted: Floats  # DUAL: their weighted transpose,
    weighted_rows: Ints
    products: Floats  # and their products with the face


@kernel
def own_curvature(pre: Preconditioner, model: Model, coordinate: int) -> float:
    """Estimate the loss's curvature in one coordinate."""
    length = model.design.length[model.design.column[coordinate]]
    return float(pre.trace * length * length)


@kernel
def block_stiffness(model: Model, k: int) -> float:
    """Return the curvature of a block's norm term, across the block's own direction."""
    length = model.penalty.length[k]
    return float(model.penalty.radius[k] / length) if length else 0.0
