"""The problem and the present fit, which every part of the engine reads."""

from __future__ import annotations

from rbridge.arrays import Floats

from ..compilation import kernel
from ..machine import Struct
from .couplings import Coupling, apply_coupling
from .design import Design, combine, correlate
from .face import Face
from .families import POISSON, Loss
from .slopes import Penalty, apply_penalty


class Model(Struct):
    design: Design
    loss: Loss
    penalty: Penalty
    coupling: Coupling
    face: Face
    rescales: int  # grpreg's v follows the fit: Poisson's largest mean, or Cox's curvatures
    scratch: Floats  # over the rows
    one: Floats
    work: float  # estimated nanoseconds since Python last had control


@kernel
def update_pull(model: Model) -> None:
    apply_penalty(model.penalty, model.face)
    apply_coupling(model.coupling, model.face)


@kernel
def update_gradient(model: Model) -> None:
    face = model.face
    correlate(face.gradient, model.design, face.coordinate[: face.size], model.loss.gradient)
    if model.rescales:
        _update_rescaling(model)
        update_pull(model)


@kernel
def _update_rescaling(model: Model) -> None:
    face, loss, column, curvature = model.face, model.loss, model.scratch, 1e-300
    if loss.family == POISSON:
        for row in range(loss.n):
            curvature = max(curvature, loss.mean[row])
        model.penalty.rescaling = 1 / curvature
    for i in range(face.size):
        if loss.family != POISSON:
            combine(column, model.design, face.coordinate[i : i + 1], model.one)
            curvature = 1e-300
            for row in range(loss.n):
                curvature += column[row] * column[row] * loss.weights[row] * loss.mean[row]
        face.rescaling[i] = 1 / curvature
