"""Proves that the coordinates outside the working set are optimal at zero, mostly without X.

The last few full passes are kept as anchors. Write the loss's gradient in the rows as a mix of
theirs plus a rest: a column's gradient is the same mix of its own, give or take ‖column‖·‖rest‖.
"""

from math import sqrt

from ..constants import BOUND_STRETCH, COSINE_ROUNDING, DEPENDENT_ANCHOR, TINY
from ..machine import (
    WIDTH,
    FloatVector,
    IntVector,
    SingleVector,
    Struct,
    any_above,
    kernel,
    load,
    splat,
    store,
)
from .algebra import add, add_rows, assign, clear, dot
from .columns import StandardColumns
from .costs import pass_cost
from .couplings import QUADRATIC, coupling_gradient
from .penalty import CONVEX
from .state import State
from .storage import Storage, dense_pass, multiply_transposed


class Screen(Struct):
    """A vector here is one output's gradient over the root weights, then pcLasso's extra rows."""

    # What a pass reads: X or a coarse copy. ``(column − center) * factor`` is the standardised one.
    storage: Storage
    center: FloatVector
    factor: FloatVector
    rounding: float  # the most that a cosine is off
    pause_at: int  # the count of passes at which Python may put in that copy; 0 for never
    coarse: bool  # it has
    single_vectors: SingleVector  # scratch for a pass over that copy
    single_products: SingleVector
    capacity: int
    passes: int  # so far; the newest `capacity` of them are anchors
    anchors: FloatVector  # of unit length
    cosines: SingleVector  # of each anchor with each entry's column
    slots: IntVector  # where each anchor's start
    column: IntVector  # by penalised entry
    lengths: FloatVector  # of those columns
    entry_step: int  # how far apart the coordinates of two entries are,
    output_step: int  # and those of two outputs
    row_scales: FloatVector  # what turns a gradient, or the extra rows, into a vector
    basis: FloatVector  # the anchors made orthonormal,
    basis_mixes: FloatVector  # and which mix of the anchors each of those is
    basis_passes: int  # `passes` when that was done
    # Scratch, by output. Its vector is `sizes` times a mix of the anchors, give or take a slack.
    mixes: SingleVector
    slacks: FloatVector
    sizes: FloatVector
    mix: FloatVector  # scratch, by anchor
    estimates: SingleVector  # scratch, for a stretch of entries
    rest: FloatVector  # scratch: one vector
    products: FloatVector  # scratch, by output and column, or by entry
    bound: FloatVector  # by penalised coordinate: no gradient is larger
    candidates: IntVector  # outside coordinates that the bound does not clear
    n_candidates: int
    n_after_pass: int  # candidates that the last full pass left
    time_lost: float  # nanoseconds spent since then on watching any more than those


@kernel
def wants_coarse_copy(screen: Screen, state: State) -> bool:
    """Return whether that copy is due. A concave fit can depend on which columns were watched."""
    return 0 < screen.pause_at <= screen.passes and state.penalty.shape == CONVEX


@kernel
def _present_vector(screen: Screen, state: State, output: int) -> float:
    """Put an output's vector in ``screen.rest``, and return its length."""
    stride, rest = state.columns.stride, screen.rest
    extra = len(rest) - stride
    assign(rest[:stride], 1.0, state.loss.gradient[output * stride :])
    assign(rest[stride:], 1.0, state.coupling.rows[output * extra :])
    for i in range(len(rest)):
        rest[i] *= screen.row_scales[i]
    return sqrt(dot(rest, rest))


@kernel
def full_pass(screen: Screen, state: State) -> None:
    """Make an anchor of each output's vector, in place of the oldest, and set its cosines."""
    columns, count, p = state.columns, len(screen.column), state.columns.storage.p
    raw = screen.products[: columns.outputs * p]
    if screen.coarse:
        _coarse_pass(raw, screen, state.loss.gradient, columns)
    else:
        multiply_transposed(raw, screen.storage, state.loss.gradient, columns.stride, columns.team)
    for output in range(columns.outputs):
        slot, summed = screen.passes % screen.capacity, 0.0
        inverse = 1 / max(_present_vector(screen, state, output), TINY)
        assign(screen.anchors[slot * len(screen.rest) :][: len(screen.rest)], inverse, screen.rest)
        rows = state.loss.gradient[output * columns.stride :][: state.loss.n]
        products = raw[output * p :]
        for i in range(len(rows)):
            summed += rows[i]
        for j in range(p):
            products[j] = (products[j] - summed * screen.center[j]) * screen.factor[j]
        for e in range(count):
            gradient = products[screen.column[e]]
            if state.coupling.kind == QUADRATIC:
                coordinate = e * screen.entry_step + output * screen.output_step
                gradient += coupling_gradient(state.coupling, coordinate)
            screen.cosines[slot * count + e] = gradient * inverse / screen.lengths[e]
        screen.passes += 1
    state.work += pass_cost(state, screen.coarse)


@kernel
def _coarse_pass(
    out: FloatVector, screen: Screen, vectors: FloatVector, columns: StandardColumns
) -> None:
    """Do what `multiply_transposed` does, on the coarse copy and in single precision."""
    length = max(sqrt(dot(vectors, vectors)), TINY)  # so that a single's range suffices
    assign(screen.single_vectors, 1 / length, vectors)
    clear(screen.single_products)
    storage, products, singles = screen.storage, screen.single_products, screen.single_vectors
    dense_pass(products, storage, storage.shorts, singles, columns.stride, columns.team)
    assign(out, length, products)


@kernel
def _project(screen: Screen, rest: FloatVector, mix: FloatVector, count: int) -> float:
    """Take the first ``count`` basis vectors out of ``rest``, and their anchors out of ``mix``.

    Returns the length of what is left.
    """
    for b in range(count):
        along = dot(rest, screen.basis[b * len(rest) :])
        add(rest, -along, screen.basis[b * len(rest) :])
        add(mix, -along, screen.basis_mixes[b * screen.capacity :])
    return sqrt(dot(rest, rest))


@kernel
def _orthonormalize_anchors(screen: Screen, count: int) -> None:
    """Set ``basis`` and ``basis_mixes`` by modified Gram-Schmidt, newest anchor first."""
    height, screen.basis_passes = len(screen.rest), screen.passes
    for b in range(count):
        slot = (screen.passes - 1 - b) % screen.capacity
        vector = screen.basis[b * height :][:height]
        mix = screen.basis_mixes[b * screen.capacity :][:count]
        assign(vector, 1.0, screen.anchors[slot * height :])
        clear(mix)
        mix[slot] = 1.0
        left = _project(screen, vector, mix, b)
        factor = 1 / left if left > DEPENDENT_ANCHOR else 0.0
        assign(vector, factor, vector)
        assign(mix, factor, mix)


@kernel
def bound_gradients(screen: Screen, state: State) -> None:
    """Set ``screen.bound``. It is exact for an idle coordinate, and 0 for an active one."""
    size, count = len(screen.column), min(screen.passes, screen.capacity)
    if screen.basis_passes != screen.passes:
        _orthonormalize_anchors(screen, count)
    for output in range(state.columns.outputs):
        mix = screen.mix[:count]
        length = screen.sizes[output] = max(_present_vector(screen, state, output), TINY)
        clear(mix)
        slack = _project(screen, screen.rest, mix, count)
        for a in range(count):
            slack += (screen.rounding + count * COSINE_ROUNDING) * abs(mix[a])
        screen.slacks[output] = slack / length  # so that a single's range suffices
        assign(screen.mixes[output * count :][:count], 1 / length, mix)
    for start in range(0, size, BOUND_STRETCH):
        for output in range(state.columns.outputs):
            _bound_entries(screen, state, output, start, min(start + BOUND_STRETCH, size))
    for i in range(state.idle.size):
        screen.bound[state.idle.coordinate[i]] = abs(state.idle.gradient[i])
    for i in range(state.active.size):
        screen.bound[state.active.coordinate[i]] = 0.0


@kernel
def _bound_entries(screen: Screen, state: State, output: int, start: int, stop: int) -> None:
    """Bound one output's gradients in some entries. The mix is summed in single precision."""
    count = min(screen.passes, screen.capacity)
    estimates, limits = screen.estimates[: stop - start], state.penalty.limits
    clear(estimates)
    mix, slack = screen.mixes[output * count :], screen.slacks[output]
    add_rows(estimates, screen.cosines[start:], screen.slots[:count], mix)
    bound, interleaved = screen.bound[output * screen.output_step :], screen.entry_step > 1
    out, length = screen.products if interleaved else bound, screen.sizes[output]
    for e in range(start, stop, WIDTH):
        estimate = load(estimates, e - start, stop - start)
        pull = splat(slack) + abs(estimate)
        if limits.present:  # a gradient that points past a limit of 0 is harmless
            tilt = load(limits.tilt, e, stop)
            pull += tilt * estimate - abs(tilt * estimate)  # `estimate` is minus the gradient
        store(out, e, stop, length * pull * load(screen.lengths, e, stop))
    if interleaved:
        for e in range(start, stop):
            bound[e * screen.entry_step] = out[e]


@kernel
def list_outside(screen: Screen, state: State) -> bool:
    """Make every outside coordinate a candidate, and return whether there is any."""
    screen.n_candidates = 0
    for coordinate in range(len(state.columns.column)):
        if not state.idle.in_working_set[coordinate]:
            screen.candidates[screen.n_candidates] = coordinate
            screen.n_candidates += 1
    return screen.n_candidates > 0


@kernel
def find_candidates(screen: Screen, state: State, margin: float) -> bool:
    """Set ``candidates``: outside coordinates that might enter, were λ scaled by ``margin``.

    Returns whether any might enter at λ itself.
    """
    penalty, bound, l1, count, in_doubt = state.penalty, screen.bound, state.penalty.l1, 0, False
    for k in range(len(penalty.norm) - 1):
        start, stop, block_in_doubt = penalty.starts[k], penalty.starts[k + 1], True
        level = penalty.lam * min(penalty.idle_discount[k], penalty.entry_discount[k])
        if penalty.norm_weight[k] and not penalty.norm[k]:
            soon = now = 0.0  # the squared norms of the soft-thresholded bounds
            for c in range(start, stop):
                soon += max(bound[c] - margin * level * l1[c], 0.0) ** 2
                now += max(bound[c] - level * l1[c], 0.0) ** 2
            if not sqrt(soon) > margin * penalty.lam * penalty.norm_weight[k]:
                continue
            block_in_doubt = sqrt(now) > penalty.lam * penalty.norm_weight[k]
        for first in range(start, stop, WIDTH):
            limits = splat(margin * level) * load(l1, first, stop)
            if not any_above(load(bound, first, stop), limits):
                continue
            for c in range(first, min(first + WIDTH, stop)):
                if bound[c] > margin * level * l1[c] and not state.idle.in_working_set[c]:
                    screen.candidates[count] = c
                    count += 1
                    in_doubt |= block_in_doubt and bound[c] > level * l1[c]
    screen.n_candidates = count
    return in_doubt
