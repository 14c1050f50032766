"""Blocks at or near zero, where a norm bends too sharply for any quadratic model."""

from __future__ import annotations

from math import sqrt

from ..compilation import kernel
from .face import block_products
from .model import Model
from .preconditioner import Preconditioner, own_curvature

_STIFF = 10.0  # the norm's curvature over the loss's, above which a block counts as small


@kernel
def small_block_direction(pre: Preconditioner, model: Model) -> bool:
    """Aim those blocks at their proximal-gradient points, and return whether there are any.

    That opens, turns or closes a block, whichever it needs. ``face.total`` must be up to date.
    """
    face, penalty, target = model.face, model.penalty, model.face.direction
    smooth, curvature, squared = face.origin, penalty.more_sums, penalty.sums
    for i in range(face.size):
        smooth[i] = face.total[i] - penalty.radius[face.block[i]] * face.unit[i]
        target[i] = own_curvature(pre, model, face.coordinate[i]) * smooth[i]
    block_products(squared, face, smooth, smooth)
    block_products(curvature, face, smooth, target)
    least = _STIFF
    for run in range(face.n_runs):  # once for each block, however many runs it has
        k = face.block[face.runs[run]]
        if squared[k]:
            curvature[k], squared[k] = curvature[k] / squared[k], 0.0
            if penalty.length[k]:  # a vanishing block goes alone, or others would shorten its step
                least = max(least, 0.01 * penalty.radius[k] / (curvature[k] * penalty.length[k]))
    for i in range(face.size):
        moved = face.beta[i] - smooth[i] / max(curvature[face.block[i]], 1e-100)
        target[i] = moved if moved * face.sign[i] >= 0 else 0.0
    block_products(squared, face, target, target)
    found = False
    for i in range(face.size):
        k = face.block[i]
        if not (penalty.norm[k] and penalty.radius[k] > least * curvature[k] * penalty.length[k]):
            target[i] = 0.0
            continue
        length, found = max(sqrt(squared[k]), 1e-100), True
        if not penalty.length[k]:
            face.unit[i] = target[i] / length
            face.total[i] = smooth[i] + penalty.radius[k] * face.unit[i]
        point = target[i] * max(1 - penalty.radius[k] / (curvature[k] * length), 0.0)
        face.direction[i], face.leaving[i] = point - face.beta[i], point == 0 and face.beta[i] != 0
    return found
