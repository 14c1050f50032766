"""The inverse of D, the penalty's Hessian plus a diagonal: a form in itself, and part of DUAL."""

from __future__ import annotations

from math import sqrt

from rbridge.arrays import Floats

from ...compilation import kernel
from ..algebra import add, assign
from ..couplings import UNCOUPLED, coupling_curvature
from ..face import block_products
from ..model import Model
from .group_factors import divide_groups
from .state import DUAL, DUAL_JITTER, Preconditioner, block_stiffness, own_curvature


@kernel
def split_penalty(pre: Preconditioner, model: Model) -> None:
    """Find D's inverse. Along a block's own direction, its norm has no curvature."""
    face, share = model.face, DUAL_JITTER if pre.mode == DUAL else 1.0
    for i in range(0 if model.penalty.has_norms else pre.covered, face.size):
        coordinate = face.coordinate[i]
        along = share * own_curvature(pre, model, coordinate)
        along += model.penalty.lam * model.penalty.ridge[coordinate]
        if model.coupling.kind != UNCOUPLED:
            along += coupling_curvature(model.coupling, coordinate, coordinate)
        if i >= pre.covered:
            pre.diagonal[i] = along + block_stiffness(model, face.block[i])
        pre.radial[i], pre.correction[i] = face.unit[i] * along, face.unit[i] / pre.diagonal[i]
    if model.penalty.has_norms:
        curvature, present = model.penalty.sums, model.penalty.more_sums
        block_products(curvature, face, face.unit, pre.radial)
        block_products(present, face, face.unit, pre.correction)
        for run in range(face.n_runs):
            start, stop = face.runs[run], face.runs[run + 1]
            k = face.block[start]
            missing = max(1 / curvature[k] - present[k], 0.0) if curvature[k] else 0.0
            assign(pre.radial[start:stop], sqrt(missing), face.unit[start:])


@kernel
def divide(out: Floats, pre: Preconditioner, model: Model, vector: Floats) -> None:
    """Set ``out = D⁻¹ vector``."""
    face, along = model.face, model.penalty.sums
    for i in range(face.size):
        out[i] = vector[i] / pre.diagonal[i]
    if pre.mode == DUAL:
        divide_groups(out, pre.groups, vector)
    if model.penalty.has_norms:
        block_products(along, face, pre.radial, vector)
        for run in range(face.n_runs):
            start, stop = face.runs[run], face.runs[run + 1]
            add(out[start:stop], along[face.block[start]], pre.radial[start:])
