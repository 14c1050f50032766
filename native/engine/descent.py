"""Minimises over the working set: quasi-Newton steps on the face, which gains and loses members."""

from __future__ import annotations

from math import inf, sqrt

from ..compilation import kernel
from ..machine import Struct
from .algebra import assign, dot
from .couplings import OVERLAP, QUADRATIC
from .direction import MOST_PINS, Steering, clip, follow_face, newton_direction, remember_step
from .entrants import enter, face_residual, idle_residual, watch_idle
from .face import drop_leaving
from .families import deviance
from .line_search import Line, search
from .model import Model, update_gradient, update_pull
from .preconditioner import (
    DIAGONAL,
    DUAL,
    PRIMAL,
    Preconditioner,
    choose_mode,
    forget_leaving,
    prepare,
    step_cost,
)
from .slopes import BRIDGE, CONVEX
from .small_blocks import small_block_direction

FINISHED, PAUSED, CRAMPED, SATURATED = range(4)
PAUSE_AFTER = 2e8  # nanoseconds of work, so that Python can answer Ctrl-C
_PATIENCE = 500  # steps without a new best residual, before rounding is taken to have won
_POOR = 0.05  # a step this short shows that the quadratic model was wrong
_MOST_STEPS = 20_000
_RUNAWAY = 150.0  # a typical linear predictor; soon after, Cox's risks leave the range of a double


class Descent(Struct):
    model: Model
    pre: Preconditioner
    steering: Steering
    line: Line
    tolerance: float
    floor: float  # the deviance below which the path ends
    residual: float  # at the last look at the whole working set
    idle_known: int  # how many idle gradients are up to date
    careful: int  # how many steps in a row fell short of their zeros; each takes fewer short cuts
    steps: int  # at this λ
    usual_steps: float
    best: float
    since_best: int
    all_steps: int


@kernel
def begin(descent: Descent, extrapolation: float) -> None:
    """Start on a new λ, by continuing the last stretch of the path."""
    model, face = descent.model, descent.model.face
    descent.usual_steps += (descent.steps - descent.usual_steps) / 4
    descent.steps = descent.since_best = 0
    if not (extrapolation and model.penalty.has_norms):  # else the pairs still help
        descent.steering.stored = 0
    descent.best = descent.residual = inf
    update_pull(model)
    face_residual(model)
    for i in range(face.size):
        face.direction[i] = extrapolation * (face.beta[i] - face.before[i])
        face.before[i] = face.beta[i]
    if extrapolation:
        _take_step(descent, 0.5)


@kernel
def descend(descent: Descent) -> int:
    """Step until the residual is within tolerance, or stalls, and return why it stopped."""
    model = descent.model
    concave = model.penalty.shape != CONVEX
    while model.work < PAUSE_AFTER:
        residual = face_residual(model)
        stalled = descent.since_best > _PATIENCE or descent.steps > _MOST_STEPS
        if concave and descent.floor > 0 and descent.steps % 8 == 7 and _diverges(descent):
            return SATURATED
        # Which local solution a concave fit reaches must not depend on unsettled gradients.
        due = 0.0 if concave or descent.careful else 0.1 * descent.residual
        if stalled or residual <= max(descent.tolerance, due):
            watch_idle(model, descent.idle_known)
            descent.idle_known = model.face.n_idle
            outside = idle_residual(model)
            descent.residual = max(residual, outside)
            if stalled or descent.residual <= descent.tolerance:
                return FINISHED
            if outside > max(descent.tolerance, 0.1 * residual):
                _admit(descent, 1 + model.face.size // 32 if concave else 4 + model.face.size // 4)
                residual = face_residual(model)
        _newton_step(descent, residual)
    return PAUSED


@kernel
def _diverges(descent: Descent) -> bool:
    """Whether a fit that a concave penalty has let go of is on its way to infinity."""
    loss = descent.model.loss
    return dot(loss.eta, loss.eta) > loss.n * _RUNAWAY**2 or deviance(loss) < descent.floor


@kernel
def _admit(descent: Descent, most: int) -> None:
    model, first = descent.model, descent.model.face.size
    opening = enter(model, most)
    descent.idle_known, descent.best = 0, inf
    if descent.pre.mode == DIAGONAL:
        follow_face(descent.steering, model, first)
    else:
        descent.steering.stored = 0
    update_pull(model)
    if opening:
        _step_small_blocks(descent)


@kernel
def _step_small_blocks(descent: Descent) -> None:
    face_residual(descent.model)
    if small_block_direction(descent.pre, descent.model):
        careful = descent.careful
        _take_step(descent, 0.2)
        descent.careful, descent.steering.stored = careful, 0


@kernel
def _newton_step(descent: Descent, residual: float) -> None:
    model, pre, steering = descent.model, descent.pre, descent.steering
    if choose_mode(pre, model, max(descent.usual_steps, descent.steps / 3)):
        steering.scale = 1.0
        # The pairs are stale too, unless they hold curvature that no preconditioner has.
        if model.penalty.shape == CONVEX and model.coupling.kind != OVERLAP:
            steering.stored = 0
    prepare(pre, model)
    size, careful = model.face.size, descent.careful > 0
    exact = pre.mode == PRIMAL or (pre.mode == DUAL and model.coupling.kind == QUADRATIC)
    pins = MOST_PINS if exact or careful else 0 if pre.mode == DIAGONAL else 2
    if descent.careful > 1:
        pins = 0
    newton_direction(steering, pre, model, pins, careful or exact)
    length = _take_step(descent, 0.1)

    if length and model.face.size == size:
        remember_step(steering, model, length)
        if pre.mode == DIAGONAL:
            steering.scale = min(max(steering.scale * sqrt(length), 1e-4), 10.0)
    if (length < _POOR or descent.careful) and model.penalty.has_norms:
        _step_small_blocks(descent)
    after = face_residual(model)
    if after > max(0.03 * residual, descent.tolerance):
        pre.waste += step_cost(model) * (1 if pre.mode == DIAGONAL else 2)
    if length < _POOR:
        pre.waste += 5 * step_cost(model)
    if not length and model.face.size == size:
        steering.stored = 0
        descent.since_best += _PATIENCE // 8
    descent.steps += 1
    descent.since_best += 1
    if after < descent.best or model.face.size < size:
        descent.best, descent.since_best = min(after, descent.best), 0


@kernel
def _take_step(descent: Descent, precision: float) -> float:
    """Search along the direction, drop what has reached zero, and return the step's length."""
    model, face, penalty = descent.model, descent.model.face, descent.model.penalty
    bounded = clip(model)
    strict = descent.steps > 30 and descent.steps % 4 == 0
    # A step may cross a hump of a concave penalty unseen, and so cycle. A held one cannot.
    held = penalty.shape != CONVEX and descent.steps // 50 % 4 > 0
    # Nor can it overshoot a shallow minimum of the bridge, which loses a group for good.
    held = penalty.held = held or (penalty.shape == BRIDGE and (bounded or descent.steps < 4))
    damped = held and model.rescales > 0 and not bounded and descent.steps >= 50
    if damped:  # grpreg's v follows the fit, and whole steps can make the two swing forever
        assign(face.direction[: face.size], 0.3, face.direction)
    length = search(descent.line, model, bounded or damped, precision, strict)
    penalty.held = 0
    descent.careful = descent.careful + 1 if bounded and length < 1 else 0
    gone = 0
    for i in range(face.size):
        closed = penalty.norm[face.block[i]] > 0 and not penalty.length[face.block[i]]
        face.leaving[i] = face.beta[i] == 0 and (face.leaving[i] > 0 or closed)
        gone += face.leaving[i]
    if gone:
        forget_leaving(descent.pre, model)
        if descent.pre.mode == DIAGONAL:
            follow_face(descent.steering, model, face.size)
        else:
            descent.steering.stored = 0
        drop_leaving(face)
    if gone or held:
        update_pull(model)
    if length or gone:
        update_gradient(model)
        descent.idle_known = 0
    model.work += step_cost(model)
    descent.all_steps += 1
    return length
