"""The quasi-Newton direction on the face, bent so that nothing passes through zero."""

from __future__ import annotations

from math import inf, sqrt

from rbridge.arrays import Floats

from ..compilation import kernel
from ..machine import Struct
from .algebra import add, assign, clear, dot
from .face import block_products, squeeze
from .model import Model
from .preconditioner import Preconditioner, precondition

MEMORY = 8
MOST_PINS = 16


class Steering(Struct):
    """L-BFGS on top of the preconditioner. Each stored vector has ``room`` cells."""

    room: int
    stored: int  # pairs since the last reset; the newest MEMORY of them are kept
    scale: float  # of the preconditioner
    steps: Floats
    changes: Floats  # of the gradient over each step
    products: Floats
    shares: Floats
    pins: Floats  # what each pinned constraint takes out of the inverse Hessian
    reached: Floats  # scratch, by place on the face
    normal: Floats
    rest: Floats


@kernel
def _inverse_hessian(
    out: Floats, steering: Steering, pre: Preconditioner, model: Model, vector: Floats
) -> None:
    rest, oldest = steering.rest[: model.face.size], max(steering.stored - MEMORY, 0)
    assign(rest, 1.0, vector)
    for age in range(steering.stored - 1, oldest - 1, -1):
        k = age % MEMORY
        steering.shares[k] = dot(rest, steering.steps[k * steering.room :]) / steering.products[k]
        add(rest, -steering.shares[k], steering.changes[k * steering.room :])
    precondition(out, pre, model, rest)
    assign(out, steering.scale, out)
    for age in range(oldest, steering.stored):
        k = age % MEMORY
        back = dot(out, steering.changes[k * steering.room :]) / steering.products[k]
        add(out, steering.shares[k] - back, steering.steps[k * steering.room :])


@kernel
def remember_step(steering: Steering, model: Model, length: float) -> None:
    """Store the step just taken. ``face.total`` must still be the gradient before it."""
    face, k = model.face, steering.stored % MEMORY
    change = steering.rest[: face.size]
    for i in range(face.size):
        change[i] = face.gradient[i] + face.pull[i] - face.total[i]
    product = length * dot(change, face.direction)
    if product > -1e-3 * length * dot(face.total[: face.size], face.direction):
        start = k * steering.room
        assign(steering.steps[start : start + face.size], length, face.direction)
        assign(steering.changes[start : start + face.size], 1.0, change)
        steering.products[k] = product
        steering.stored += 1


@kernel
def follow_face(steering: Steering, model: Model, first_new: int) -> None:
    """Keep the pairs as coordinates leave the face, or join it from ``first_new`` on."""
    for k in range(min(steering.stored, MEMORY)):
        for vectors in (steering.steps, steering.changes):
            vector = vectors[k * steering.room : k * steering.room + model.face.size]
            clear(vector[first_new:])
            if first_new == model.face.size:
                squeeze(vector, model.face)


@kernel
def first_crossing(model: Model, start: Floats) -> tuple[float, int, bool, int]:
    """Look along the line from ``beta + start`` to ``beta + direction``, and on beyond it.

    Returns the share of it at which a coordinate or a whole block first reaches zero, that one's
    place, whether it is a block, and how many reach zero on the line.
    """
    face, penalty = model.face, model.penalty
    share, place, whole, count = inf, -1, False, 0
    for i in range(face.size):
        speed = (start[i] - face.direction[i]) * face.sign[i]
        if speed > 0 and not face.leaving[i]:
            gap = max((face.beta[i] + start[i]) * face.sign[i], 0.0)
            count += gap < speed
            if gap < share * speed:
                share, place = gap / speed, i
    if penalty.has_norms:
        block_products(penalty.sums, face, face.unit, start)
        block_products(penalty.more_sums, face, face.unit, face.direction)
        for run in range(face.n_runs):
            i = face.runs[run]
            k = face.block[i]
            speed = penalty.sums[k] - penalty.more_sums[k]
            if speed > 0 and penalty.length[k] and face.leaving[i] != 2:
                gap = max(penalty.length[k] + penalty.sums[k], 0.0)
                count += gap < speed
                if gap < share * speed:
                    share, place, whole = gap / speed, i, True
    return share, place, whole, count


@kernel
def newton_direction(
    steering: Steering, pre: Preconditioner, model: Model, most_pins: int, careful: bool
) -> None:
    """Minimise the quadratic model, pinning at zero whatever reaches it on the way.

    Past ``most_pins``, a careful direction stops at the next crossing; another is left to `clip`.
    """
    face, size = model.face, model.face.size
    direction, reached = face.direction[:size], steering.reached[:size]
    _inverse_hessian(direction, steering, pre, model, face.total)
    assign(direction, -1.0, direction)
    clear(reached)
    for pinned in range(most_pins + 1):
        share, place, whole, count = first_crossing(model, reached)
        if share >= 1 or (count > most_pins - pinned and not careful):
            return
        # A block may be turning, not vanishing: with no pin left, stop short of its zero.
        short = whole and pinned == most_pins
        for i in range(size):
            reached[i] += share * (0.9 if short else 1.0) * (direction[i] - reached[i])
        normal = steering.normal[:size]
        clear(normal)
        for i in range(size if whole and not short else 0):
            if face.block[i] == face.block[place]:
                normal[i], face.leaving[i] = face.unit[i], 2
        if not whole:
            normal[place], face.leaving[place] = 1.0, 1
        if pinned == most_pins:
            assign(direction, 1.0, reached)
        else:
            _pin(steering, pre, model, pinned)


@kernel
def _pin(steering: Steering, pre: Preconditioner, model: Model, index: int) -> None:
    """Move the direction to the model's minimum on ``normal · (beta + direction) = 0``."""
    face, room = model.face, steering.room
    normal, pin = steering.normal[: face.size], steering.pins[index * room :][: face.size]
    _inverse_hessian(pin, steering, pre, model, normal)
    free = dot(normal, pin)
    for earlier in range(index):
        add(pin, -dot(normal, steering.pins[earlier * room :]), steering.pins[earlier * room :])
    left = dot(normal, pin)
    assign(pin, 1 / sqrt(left) if left > 1e-14 * free else 0.0, pin)
    overshoot = dot(normal, face.beta) + dot(normal, face.direction)
    add(face.direction[: face.size], -overshoot / sqrt(max(left, 1e-300)), pin)


@kernel
def clip(model: Model) -> bool:
    """Make the direction end at zero wherever it is pinned or would cross. Returns if any does."""
    face, penalty, any_leaving = model.face, model.penalty, False
    if penalty.has_norms:
        block_products(penalty.sums, face, face.unit, face.direction)
    for i in range(face.size):
        k, end = face.block[i], face.beta[i] + face.direction[i]
        collapses = penalty.length[k] > 0 and penalty.length[k] + penalty.sums[k] <= 0
        if face.leaving[i] or collapses or end * face.sign[i] < 0:
            face.direction[i], face.leaving[i], any_leaving = -face.beta[i], 1, True
    return any_leaving
