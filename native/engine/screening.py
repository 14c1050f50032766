"""Proves that the coordinates outside the working set are optimal at zero, mostly without X.

The last few full passes are kept as anchors. Write the loss's gradient in the rows as a mix of
theirs plus a rest: a column's gradient is the same mix of its own, give or take ‖column‖·‖rest‖.
"""

from __future__ import annotations

from math import sqrt

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Struct
from .algebra import add, add_rows, assign, clear, dot
from .couplings import UNCOUPLED, coupling_gradient
from .face import IDLE, OUTSIDE
from .model import Model
from .storage import multiply_transposed


class Screen(Struct):
    capacity: int
    passes: int  # so far; the newest `capacity` of them are anchors
    anchors: Floats  # gradients in the rows, over the root weights
    gradients: Floats  # their products with all columns,
    gradient_starts: Ints
    inverse_roots: Floats  # of the weights
    basis: Floats  # scratch: the anchors made orthonormal,
    triangle: Floats  # and which mix of them each of those is
    mix: Floats
    rest: Floats
    estimate: Floats  # by column
    bound: Floats  # by coordinate: no gradient is larger
    suspects: Ints
    n_suspects: int
    rent: float  # nanoseconds spent since the last full pass on suspects that it would have cleared
    settled: int  # idle coordinates that the last full pass left


@kernel
def full_pass(screen: Screen, model: Model) -> None:
    """Make an anchor of each output's gradient."""
    design, n, p = model.design, model.loss.n, model.design.storage.p
    for output in range(design.outputs):
        slot = screen.passes % screen.capacity
        rows = model.loss.gradient[output * design.stride :][:n]
        products, summed = screen.gradients[screen.gradient_starts[slot] :][:p], 0.0
        multiply_transposed(products, design.storage, rows)
        for i in range(n):
            screen.anchors[slot * design.stride + i] = rows[i] * screen.inverse_roots[i]
            summed += rows[i]
        for j in range(p):
            products[j] = (products[j] - summed * design.center[j]) * design.factor[j]
        screen.passes += 1
    model.work += design.outputs * p * design.cost


@kernel
def _project(screen: Screen, rest: Floats, mix: Floats, count: int) -> float:
    """Take the first ``count`` basis vectors out of ``rest``, and their anchors out of ``mix``."""
    for b in range(count):
        along = dot(rest, screen.basis[b * len(rest) :])
        add(rest, -along, screen.basis[b * len(rest) :])
        add(mix, -along, screen.triangle[b * screen.capacity :])
    return sqrt(dot(rest, rest))


@kernel
def bound_gradients(screen: Screen, model: Model) -> None:
    """Bound each coordinate's gradient; exactly if it is idle, and by 0 if it is on the face."""
    design, face, stride = model.design, model.face, model.design.stride
    count, p = min(screen.passes, screen.capacity), design.storage.p
    for b in range(count):
        slot = (screen.passes - 1 - b) % screen.capacity
        vector = screen.basis[b * stride : (b + 1) * stride]
        mix = screen.triangle[b * screen.capacity :][:count]
        assign(vector, 1.0, screen.anchors[slot * stride :])
        clear(mix)
        mix[slot], whole = 1.0, sqrt(dot(vector, vector))
        left = _project(screen, vector, mix, b)
        factor = 1 / left if left > 1e-5 * whole else 0.0
        assign(vector, factor, vector)
        assign(mix, factor, mix)
    for output in range(design.outputs):
        mix, estimate = screen.mix[:count], screen.estimate
        for i in range(stride):
            screen.rest[i] = model.loss.gradient[output * stride + i] * screen.inverse_roots[i]
        clear(mix)
        slack = _project(screen, screen.rest, mix, count)
        clear(estimate)
        add_rows(estimate[:p], screen.gradients, screen.gradient_starts[:count], mix)
        _spread(screen, model, output, slack)
    for i in range(face.n_idle):
        screen.bound[face.idle[i]] = abs(face.idle_gradient[i])
    for i in range(face.size):
        screen.bound[face.coordinate[i]] = 0.0


@kernel
def _spread(screen: Screen, model: Model, output: int, slack: float) -> None:
    """Bound one output's coordinates. ``screen.estimate`` is minus their columns' gradients."""
    design, estimate = model.design, screen.estimate
    if design.outputs == 1 and model.coupling.kind == UNCOUPLED:
        for j in range(len(estimate)):
            estimate[j] = abs(estimate[j]) + slack * design.length[j]
        for coordinate in range(len(screen.bound)):
            screen.bound[coordinate] = estimate[design.column[coordinate]]
        return
    for coordinate in range(len(screen.bound)):
        if design.outputs == 1 or design.output[coordinate] == output:
            j, known = design.column[coordinate], 0.0
            if model.coupling.kind != UNCOUPLED:
                known = coupling_gradient(model.coupling, coordinate)
            screen.bound[coordinate] = abs(known - estimate[j]) + slack * design.length[j]


@kernel
def find_suspects(screen: Screen, model: Model, margin: float) -> None:
    """List the outside coordinates that might be wrong at zero, were λ scaled by ``margin``."""
    penalty, bound, count = model.penalty, screen.bound, 0
    for k in range(len(penalty.norm)):
        start, stop = penalty.starts[k], penalty.starts[k + 1]
        level = margin * penalty.lam * min(penalty.discount[k], penalty.entry_discount[k])
        if penalty.norm[k] and not penalty.length[k]:
            squared = 0.0
            for coordinate in range(start, stop):
                excess = max(bound[coordinate] - level * penalty.l1[coordinate], 0.0)
                squared += excess * excess
            if not sqrt(squared) > margin * penalty.lam * penalty.norm[k]:
                continue
        for coordinate in range(start, stop):
            if bound[coordinate] > level * penalty.l1[coordinate]:
                screen.suspects[count] = coordinate
                count += model.face.state[coordinate] == OUTSIDE
    screen.n_suspects = count


@kernel
def release_idle(model: Model) -> None:
    face = model.face
    for i in range(face.n_idle):
        face.state[face.idle[i]] = OUTSIDE
    face.n_idle = 0


@kernel
def make_idle(screen: Screen, model: Model) -> None:
    face = model.face
    for i in range(screen.n_suspects):
        face.state[screen.suspects[i]], face.idle[face.n_idle] = IDLE, screen.suspects[i]
        face.n_idle += 1
