"""The penalty, as slopes on absolute values and on block norms. Concave ones move with the fit."""

from __future__ import annotations

from math import exp, inf, sqrt

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Struct
from .face import Face, block_products

CONVEX, MCP, SCAD, H_GROUP, CMCP, GEL, BRIDGE = range(7)


class Penalty(Struct):
    """``λ [Σ l1·|b| + Σ ridge·b²/2 + Σ norm·‖b_k‖]``, before a concave shape bends it."""

    lam: float
    shape: int
    parameter: float
    rescaling: float  # grpreg's 1 / v
    entry_rescaling: float  # for a coordinate that was never active; 0 if it is no different
    has_norms: int
    held: int  # keep the slopes as they are, which bounds a concave penalty from above
    l1: Floats  # by coordinate
    ridge: Floats
    block: Ints
    starts: Ints  # by block; the unpenalised coordinates are the last block
    norm: Floats
    unit: Floats  # what its residual is divided by
    length: Floats  # its norm at the present fit
    radius: Floats  # the slope on that norm; for a bi-level shape, its last finite discount
    discount: Floats  # the share of λ·l1 that its zeros must overcome,
    entry_discount: Floats  # and those that were never active
    sums: Floats  # scratch
    more_sums: Floats
    sizes: Floats  # scratch, by place on the face


@kernel
def apply_penalty(penalty: Penalty, face: Face) -> None:
    """Bring ``face.pull``, the block norms and all slopes up to date with beta."""
    lam, bilevel = penalty.lam, penalty.shape >= CMCP
    if bilevel and penalty.held:
        return
    if bilevel:
        _discount_blocks(penalty, face)
    for i in range(face.size):
        coordinate = face.coordinate[i]
        slope = lam * penalty.l1[coordinate] if face.sign[i] else 0.0
        if bilevel and slope:
            slope = _bilevel_slope(penalty, face, i, slope)
        face.pull[i] = slope * face.sign[i] + lam * penalty.ridge[coordinate] * face.beta[i]
    if penalty.has_norms:
        _pull_blocks(penalty, face)


@kernel
def _pull_blocks(penalty: Penalty, face: Face) -> None:
    block_products(penalty.sums, face, face.beta, face.beta)
    for run in range(face.n_runs):
        k = face.block[face.runs[run]]
        if not penalty.norm[k]:
            continue
        length = penalty.length[k] = sqrt(penalty.sums[k])
        if not penalty.held and (length or penalty.shape != H_GROUP):
            penalty.radius[k] = _norm_slope(penalty, penalty.lam * penalty.norm[k], length)
        if length:  # at zero, the direction from which it came still holds
            for i in range(face.runs[run], face.runs[run + 1]):
                face.unit[i] = face.beta[i] * (1 / length)
        for i in range(face.runs[run], face.runs[run + 1]):
            face.pull[i] += penalty.radius[k] * face.unit[i]


@kernel
def _norm_slope(penalty: Penalty, level: float, length: float) -> float:
    parameter, shrunk = penalty.parameter, length / penalty.rescaling
    if penalty.shape == MCP:
        return max(level - shrunk / parameter, 0.0)
    if penalty.shape == SCAD:
        return min(max((parameter * level - shrunk) / (parameter - 1), 0.0), level)
    if penalty.shape == H_GROUP:
        return h_slope(level, length, parameter, penalty.rescaling)
    return level


@kernel
def h_slope(level: float, length: float, theta: float, rescaling: float) -> float:
    """Return the h-likelihood's slope on a group's norm."""
    kappa = level * theta * level * theta * rescaling / (2 * (2 - theta))
    return (kappa + sqrt(kappa * kappa + (1 - theta) * level * length * level * length)) / length


@kernel
def _mcp(size: float, level: float, gamma: float) -> float:
    capped = min(size, gamma * level)
    return capped * (level - capped / (2 * gamma))


@kernel
def _discount_blocks(penalty: Penalty, face: Face) -> None:
    """Find how far the active coordinates of each block lower the slopes within it."""
    for entering in range(2 if penalty.entry_rescaling else 1):
        for i in range(face.size):
            size = abs(face.beta[i]) * (penalty.entry_rescaling if entering else face.rescaling[i])
            if penalty.shape == CMCP:
                level = sqrt(penalty.lam * penalty.l1[face.coordinate[i]])
                size = _mcp(size, level, penalty.parameter)
            penalty.sizes[i] = size * face.sign[i]
        block_products(penalty.sums, face, penalty.sizes, face.sign)
        for run in range(face.n_runs):
            k = face.block[face.runs[run]]
            level, summed = penalty.lam * penalty.l1[penalty.starts[k]], penalty.sums[k]
            if not level:
                continue
            if penalty.shape == CMCP:
                size = penalty.starts[k + 1] - penalty.starts[k]
                discount = max(1 - 2 * summed / (size * penalty.parameter * level), 0.0)
            elif penalty.shape == GEL:
                discount = exp(-penalty.parameter * summed / level)
            else:
                discount = penalty.parameter * summed ** (penalty.parameter - 1) if summed else inf
            penalty.entry_discount[k] = discount
            if not entering:
                penalty.discount[k] = discount
                if discount < inf:
                    penalty.radius[k] = discount


@kernel
def _bilevel_slope(penalty: Penalty, face: Face, i: int, level: float) -> float:
    slope: float = level * penalty.radius[face.block[i]]
    if penalty.shape == CMCP:
        slope *= max(1 - abs(face.beta[i]) / (penalty.parameter * sqrt(level)), 0.0)
    return slope
