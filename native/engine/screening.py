"""Proves that the coordinates outside the working set are optimal at zero, mostly without X.

The last few full passes are kept as anchors. Write the loss's gradient in the rows as a mix of
theirs plus a rest: a column's gradient is the same mix of its own, give or take ‖column‖·‖rest‖.
"""

from __future__ import annotations

from math import sqrt

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import WIDTH, Singles, Struct, any_above, load, splat, store
from .algebra import add, assign, clear, dot
from .couplings import QUADRATIC, coupling_gradient
from .face import OUTSIDE
from .model import Model
from .storage import multiply_transposed

_ROUNDING = 1e-7  # of a cosine in single precision


class Screen(Struct):
    """A vector here is one output's gradient over the root weights, then pcLasso's extra rows."""

    capacity: int
    passes: int  # so far; the newest `capacity` of them are anchors
    anchors: Floats  # of unit length
    cosines: Singles  # of each anchor with each entry's column
    columns: Ints  # by penalised entry
    lengths: Floats
    entry_step: int  # how far apart the coordinates of two entries are, and those of two outputs
    output_step: int
    row_scales: Floats  # what turns a gradient, or the extra rows, into a vector
    basis: Floats  # scratch: the anchors made orthonormal,
    triangle: Floats  # and which mix of them each of those is
    factored: int  # the pass for which that was done
    mix: Floats
    rest: Floats
    products: Floats  # by column, or by entry
    bound: Floats  # by penalised coordinate: no gradient is larger
    suspects: Ints
    n_suspects: int
    rent: float  # nanoseconds spent since the last full pass on suspects that it would have cleared
    settled: int  # idle coordinates that the last full pass left


@kernel
def _present_vector(screen: Screen, model: Model, output: int) -> float:
    """Put an output's vector in ``screen.rest``, and return its length."""
    stride, rest = model.design.stride, screen.rest
    extra = len(rest) - stride
    assign(rest[:stride], 1.0, model.loss.gradient[output * stride :])
    assign(rest[stride:], 1.0, model.coupling.rows[output * extra :])
    for i in range(len(rest)):
        rest[i] *= screen.row_scales[i]
    return sqrt(dot(rest, rest))


@kernel
def full_pass(screen: Screen, model: Model) -> None:
    """Make an anchor of each output's vector."""
    design, products, count = model.design, screen.products, len(screen.columns)
    for output in range(design.outputs):
        slot, summed = screen.passes % screen.capacity, 0.0
        inverse = 1 / max(_present_vector(screen, model, output), 1e-300)
        assign(screen.anchors[slot * len(screen.rest) :][: len(screen.rest)], inverse, screen.rest)
        rows = model.loss.gradient[output * design.stride :][: model.loss.n]
        multiply_transposed(products[: design.storage.p], design.storage, rows)
        for i in range(len(rows)):
            summed += rows[i]
        for j in range(design.storage.p):
            products[j] = (products[j] - summed * design.center[j]) * design.factor[j]
        for e in range(count):
            gradient = products[screen.columns[e]]
            if model.coupling.kind == QUADRATIC:
                coordinate = e * screen.entry_step + output * screen.output_step
                gradient += coupling_gradient(model.coupling, coordinate)
            screen.cosines[slot * count + e] = gradient * inverse / screen.lengths[e]
        screen.passes += 1
    model.work += design.outputs * design.storage.p * design.cost


@kernel
def _project(screen: Screen, rest: Floats, mix: Floats, count: int) -> float:
    """Take the first ``count`` basis vectors out of ``rest``, and their anchors out of ``mix``."""
    for b in range(count):
        along = dot(rest, screen.basis[b * len(rest) :])
        add(rest, -along, screen.basis[b * len(rest) :])
        add(mix, -along, screen.triangle[b * screen.capacity :])
    return sqrt(dot(rest, rest))


@kernel
def _factor_anchors(screen: Screen, count: int) -> None:
    span, screen.factored = len(screen.rest), screen.passes
    for b in range(count):
        slot = (screen.passes - 1 - b) % screen.capacity
        vector, mix = (
            screen.basis[b * span :][:span],
            screen.triangle[b * screen.capacity :][:count],
        )
        assign(vector, 1.0, screen.anchors[slot * span :])
        clear(mix)
        mix[slot] = 1.0
        left = _project(screen, vector, mix, b)
        factor = 1 / left if left > 1e-4 else 0.0
        assign(vector, factor, vector)
        assign(mix, factor, mix)


@kernel
def bound_gradients(screen: Screen, model: Model) -> None:
    """Bound each coordinate's gradient; exactly if it is idle, and by 0 if it is on the face."""
    face, size, count = model.face, len(screen.columns), min(screen.passes, screen.capacity)
    if screen.factored != screen.passes:
        _factor_anchors(screen, count)
    for output in range(model.design.outputs):
        mix, first = screen.mix[:count], output * screen.output_step
        _present_vector(screen, model, output)
        clear(mix)
        slack = _project(screen, screen.rest, mix, count)
        for a in range(count):
            slack += _ROUNDING * abs(mix[a])
        out = screen.bound[first:] if screen.entry_step == 1 else screen.products
        for e in range(0, size, WIDTH):
            estimate = splat(0.0)
            for a in range(count):
                estimate += splat(mix[a]) * load(screen.cosines[a * size :], e, size)
            store(out, e, size, (abs(estimate) + splat(slack)) * load(screen.lengths, e, size))
        for e in range(size if screen.entry_step > 1 else 0):
            screen.bound[first + e * screen.entry_step] = out[e]
    for i in range(face.n_idle):
        screen.bound[face.idle[i]] = abs(face.idle_gradient[i])
    for i in range(face.size):
        screen.bound[face.coordinate[i]] = 0.0


@kernel
def find_suspects(screen: Screen, model: Model, margin: float) -> bool:
    """List the outside coordinates that might be wrong at zero, were λ scaled by ``margin``.

    Returns whether any might be wrong at λ itself.
    """
    penalty, bound, l1, count, urgent = model.penalty, screen.bound, model.penalty.l1, 0, False
    for k in range(len(penalty.norm) - 1):
        start, stop, pressing = penalty.starts[k], penalty.starts[k + 1], True
        level = penalty.lam * min(penalty.discount[k], penalty.entry_discount[k])
        if penalty.norm[k] and not penalty.length[k]:
            near = over = 0.0
            for c in range(start, stop):
                near += max(bound[c] - margin * level * l1[c], 0.0) ** 2
                over += max(bound[c] - level * l1[c], 0.0) ** 2
            if not sqrt(near) > margin * penalty.lam * penalty.norm[k]:
                continue
            pressing = sqrt(over) > penalty.lam * penalty.norm[k]
        for first in range(start, stop, WIDTH):
            if not any_above(
                load(bound, first, stop), splat(margin * level) * load(l1, first, stop)
            ):
                continue
            for c in range(first, min(first + WIDTH, stop)):
                if bound[c] > margin * level * l1[c] and model.face.state[c] == OUTSIDE:
                    screen.suspects[count] = c
                    count += 1
                    urgent |= pressing and bound[c] > level * l1[c]
    screen.n_suspects = count
    return urgent
