"""The factor of the whole Hessian on the face."""

from __future__ import annotations

from ...compilation import kernel
from ..couplings import UNCOUPLED, coupling_curvature
from ..design import combine, correlate
from ..families import unwhiten, whiten
from ..model import Model
from .factor import extend
from .state import BATCH, PRIMAL_JITTER, Preconditioner, block_stiffness, own_curvature


@kernel
def extend_primal(pre: Preconditioner, model: Model) -> None:
    face, span = model.face, len(model.loss.eta)
    pre.factor.size = pre.covered
    for first in range(pre.covered, face.size, BATCH):
        end = min(first + BATCH, face.size)
        for i in range(first, end):
            vector = pre.vectors[(i - first) * span : (i - first + 1) * span]
            combine(vector, model.design, face.coordinate[i : i + 1], model.one)
            whiten(vector, model.loss)
            unwhiten(vector, model.loss)
        batch = pre.vectors[: (end - first) * span]
        correlate(pre.products, model.design, face.coordinate[:end], batch)
        for i in range(first, end):
            row, coordinate = pre.products[(i - first) * end :], face.coordinate[i]
            stiffness = block_stiffness(model, face.block[i])
            for j in range(i + 1 if stiffness else 0):
                if face.block[j] == face.block[i]:
                    row[j] -= stiffness * face.unit[i] * face.unit[j]
            for j in range(i + 1 if model.coupling.kind != UNCOUPLED else 0):
                row[j] += coupling_curvature(model.coupling, coordinate, face.coordinate[j])
            jitter = PRIMAL_JITTER * own_curvature(pre, model, coordinate) + 1e-13 * stiffness
            row[i] += stiffness + model.penalty.lam * model.penalty.ridge[coordinate] + jitter
            extend(pre.factor, row, jitter)
