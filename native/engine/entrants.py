"""The optimality residual on the working set, and which idle coordinates should join the face."""

from __future__ import annotations

from math import copysign, inf, sqrt

from ..compilation import kernel
from .couplings import UNCOUPLED, coupling_gradient
from .design import correlate
from .face import ON_FACE, block_products, find_runs
from .model import Model
from .slopes import H_GROUP


@kernel
def face_residual(model: Model) -> float:
    """Bring ``face.total`` up to date, and return its largest part."""
    face, penalty, worst, summed = model.face, model.penalty, 0.0, 0.0
    for i in range(face.size):
        face.total[i] = face.gradient[i] + face.pull[i]
        summed += face.total[i]
    if penalty.has_norms:
        block_products(penalty.sums, face, face.total, face.total)
    for i in range(face.size if not penalty.has_norms else face.runs[face.n_runs]):
        k = face.block[i]
        if not penalty.norm[k]:
            worst = max(worst, abs(face.total[i]))
        elif i == 0 or k != face.block[i - 1]:
            worst = max(worst, sqrt(penalty.sums[k]) / penalty.unit[k])
    return worst if abs(summed) < inf else inf


@kernel
def watch_idle(model: Model, first: int) -> None:
    """Bring the idle gradients up to date, from ``first`` on."""
    face, idle = model.face, model.face.idle[first : model.face.n_idle]
    correlate(face.idle_gradient[first:], model.design, idle, model.loss.gradient)
    for i in range(len(idle) if model.coupling.kind != UNCOUPLED else 0):
        face.idle_gradient[first + i] += coupling_gradient(model.coupling, idle[i])
    model.work += len(idle) * model.design.cost


@kernel
def idle_residual(model: Model) -> float:
    """Score each idle coordinate by how far it, or its block at zero, is from optimal.

    Returns the largest residual of a block with idle coordinates.
    """
    face, penalty, worst = model.face, model.penalty, 0.0
    for i in range(face.n_idle):
        coordinate = face.idle[i]
        k = penalty.block[coordinate]
        discount = penalty.discount[k] if face.was_active[coordinate] else penalty.entry_discount[k]
        excess = abs(face.idle_gradient[i]) - penalty.lam * penalty.l1[coordinate] * discount
        face.idle_score[i] = excess if excess > 0 else 0.0
        penalty.sums[k] = 0.0
        if not penalty.norm[k]:
            worst = max(worst, face.idle_score[i])
    if not penalty.has_norms:
        return worst
    block_products(penalty.sums, face, face.total, face.total)
    for i in range(face.n_idle):
        penalty.sums[penalty.block[face.idle[i]]] += face.idle_score[i] * face.idle_score[i]
    for i in range(face.n_idle):
        k = penalty.block[face.idle[i]]
        if penalty.norm[k] and face.idle_score[i]:
            residual = sqrt(penalty.sums[k])
            if not penalty.length[k]:
                residual -= inf if penalty.shape == H_GROUP else penalty.lam * penalty.norm[k]
                face.idle_score[i] = residual if residual > 0 else 0.0
            face.idle_score[i] /= penalty.unit[k]
            if residual > 0:
                worst = max(worst, residual / penalty.unit[k])
    return worst


@kernel
def _threshold(model: Model, most: int) -> float:
    """Return a score that about ``most`` coordinates or blocks reach, and at least one."""
    face, penalty, best = model.face, model.penalty, 0.0
    for i in range(face.n_idle):
        best = max(best, face.idle_score[i])
    threshold = best if most == 1 else 0.02 * best
    while threshold < 0.999 * best:
        count, previous = 0, 0.0
        for i in range(face.n_idle):
            score, coordinate = face.idle_score[i], face.idle[i]
            if score >= threshold and score != previous:  # a block's coordinates share one score
                count += penalty.l1[coordinate] + penalty.norm[penalty.block[coordinate]] > 0
                previous = score
        if count <= most:
            break
        threshold = min(1.5 * threshold, (threshold + best) / 2)
    return threshold


@kernel
def enter(model: Model, most: int) -> bool:
    """Put the worst idle coordinates on the face, at zero. Returns whether a block is opening."""
    face, penalty = model.face, model.penalty
    threshold, first, kept, opening = _threshold(model, most), face.size, 0, False
    for i in range(face.n_idle):
        coordinate, gradient = face.idle[i], face.idle_gradient[i]
        k, l1, score = penalty.block[coordinate], penalty.l1[coordinate], face.idle_score[i]
        # Of two equal columns, a concave penalty must take one: together they stay on a saddle.
        second = (
            most == 1 and face.size > first and not (penalty.norm[k] and k == face.block[first])
        )
        kinked = l1 > 0 or (penalty.norm[k] > 0 and not penalty.length[k])
        if score and not (kinked and (score < threshold or second)):
            if model.coupling.kind != UNCOUPLED:
                gradient -= coupling_gradient(model.coupling, coordinate)
            join(model, coordinate, 0.0, -face.idle_gradient[i])
            face.gradient[face.size - 1] = gradient
            opening |= penalty.norm[k] > 0 and not penalty.length[k]
        else:
            face.idle[kept], face.idle_gradient[kept] = coordinate, gradient
            kept += 1
    face.n_idle = kept
    find_runs(face)
    return opening


@kernel
def join(model: Model, coordinate: int, beta: float, heading: float) -> None:
    """Append a coordinate to the face, with the sign of ``heading``."""
    face, i = model.face, model.face.size
    face.state[coordinate], face.was_active[coordinate] = ON_FACE, 1
    face.coordinate[i], face.block[i] = coordinate, model.penalty.block[coordinate]
    face.beta[i], face.before[i], face.unit[i], face.leaving[i] = beta, beta, 0.0, 0
    face.sign[i] = copysign(1.0, heading) if model.penalty.l1[coordinate] else 0.0
    face.rescaling[i] = model.penalty.rescaling
    face.size += 1
