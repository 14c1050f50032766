"""A line search on slopes alone, which stay accurate where differences of the objective do not."""

from __future__ import annotations

from math import inf

from rbridge.arrays import Floats

from ..compilation import kernel
from ..machine import Struct
from .algebra import assign, clear, dot
from .design import combine
from .direction import first_crossing
from .families import GAUSSIAN, evaluate
from .model import Model, update_pull

_LONGEST_SHIFT = 10.0  # of a linear predictor in one trial, beyond which curvature says nothing


class Line(Struct):
    origin: Floats  # eta where the step began
    shift: Floats  # the change in eta over a whole step


@kernel
def _move_to(line: Line, model: Model, length: float) -> float:
    """Go to a point on the line, and return the objective's slope there."""
    face, loss = model.face, model.loss
    for i in range(face.size):
        face.beta[i] = face.origin[i] + length * face.direction[i]
    for row in range(len(loss.eta)):
        loss.eta[row] = line.origin[row] + length * line.shift[row]
    evaluate(loss)
    update_pull(model)
    return dot(line.shift, loss.gradient) + dot(face.direction[: face.size], face.pull)


@kernel
def search(line: Line, model: Model, bounded: bool, precision: float, strict: bool) -> float:
    """Move along the direction until the slope is within ``precision`` of flat; return how far.

    A ``bounded`` step ends on a kink, so it goes no further, and is taken whole if it can be. A
    ``strict`` one never ends on a rising slope, which guarantees descent.
    """
    face, loss = model.face, model.loss
    start_slope = dot(face.total[: face.size], face.direction)
    if not start_slope < 0:
        return 0.0
    combine(line.shift, model.design, face.coordinate[: face.size], face.direction)
    clear(face.origin[: face.size])
    limit = 1.0 if bounded else max(1.0, 0.99 * first_crossing(model, face.origin)[0])
    assign(face.origin[: face.size], 1.0, face.beta)
    assign(line.origin, 1.0, loss.eta)
    widest = 1e-300
    for row in range(len(line.shift) if loss.family != GAUSSIAN else 0):
        widest = max(widest, abs(line.shift[row]))
    limit = min(limit, 8.0, _LONGEST_SHIFT / widest)

    low, low_slope, high, high_slope, length = 0.0, start_slope, inf, inf, min(1.0, limit)
    for trial in range(40):
        slope = _move_to(line, model, length)
        rise = 0.5 if bounded and length == 1 else precision
        if strict or length * widest > 2:
            rise = 1e-6
        if slope <= -rise * start_slope and (slope >= precision * start_slope or length == limit):
            return length
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == inf:
            guess = length * start_slope / min(start_slope - slope, 1e-3 * start_slope)
            length = min(guess, 3 * length, limit)
        else:
            aim = low_slope - (0.1 * precision * start_slope if rise < precision else 0.0)
            share = aim / (low_slope - high_slope) if high_slope < inf else 0.1
            # The secant can creep along one end; bisection then takes every other turn.
            length = low + (high - low) * (0.5 if trial > 2 and trial % 2 else max(share, 1e-3))
    _move_to(line, model, low)
    return low
