"""The factor of ``I + F'Z D⁻¹ Z'F``, from which Woodbury's identity gives the inverse Hessian."""

from __future__ import annotations

from math import inf

from rbridge.arrays import Floats

from ...compilation import kernel
from ...machine import WIDTH
from ..algebra import add, add_products, assign, clear
from ..couplings import QUADRATIC
from ..design import combine
from ..families import whiten
from ..model import Model
from .factor import extend
from .group_factors import insert, remove
from .state import BATCH, DUAL_JITTER, Preconditioner, own_curvature


@kernel
def _add_squares(matrix: Floats, pre: Preconditioner, model: Model, count: int) -> None:
    """Add the weighted outer products of the first ``count`` vectors, whitened."""
    span, rows = len(model.loss.eta), pre.factor.rows
    for v in range(count):
        vector = pre.vectors[v * span : (v + 1) * span]
        whiten(vector, model.loss)
        for row in range(span):
            pre.weighted[row * BATCH + v] = pre.vector_weights[v] * vector[row]
    for top in range(0, span if count else 0, WIDTH):  # a strip of the triangle, from its diagonal
        starts, strip = pre.weighted_rows[top:span], pre.vectors[top:]
        add_products(matrix[top:], rows[top:], pre.weighted, starts, strip, span, count)


@kernel
def _gram_term(out: Floats, pre: Preconditioner, model: Model, i: int) -> float:
    """Find the vector whose outer product a coordinate brings or takes, and return its weight."""
    face = model.face
    if pre.diagonal[i] == inf:
        remove(out, pre.groups, model, i)
        return 1.0
    if model.coupling.kind == QUADRATIC and not face.leaving[i]:
        jitter = DUAL_JITTER * own_curvature(pre, model, face.coordinate[i])
        if insert(out, pre.groups, model, i, jitter):
            pre.diagonal[i] = inf
            return 1.0
    combine(out, model.design, face.coordinate[i : i + 1], model.one)
    return float(1 / pre.diagonal[i])


@kernel
def update_gram(pre: Preconditioner, model: Model, first: int, end: int, leaving: int) -> None:
    """Add the coordinates in a range to the Gram matrix, or take the leaving ones out."""
    face, span, count = model.face, len(model.loss.eta), 0
    for i in range(first, end):
        if face.leaving[i] == leaving:
            vector = pre.vectors[count * span : (count + 1) * span]
            weight = _gram_term(vector, pre, model, i)
            pre.vector_weights[count] = -weight if leaving else weight
            count += 1
        if count == BATCH or i == end - 1:
            _add_squares(pre.gram, pre, model, count)
            count = 0


@kernel
def factor_dual(pre: Preconditioner, model: Model) -> None:
    face, span, rows = model.face, len(model.loss.eta), pre.factor.rows
    if not pre.covered:
        clear(pre.gram[: rows[span]])
        for group in range(len(pre.groups.sizes)):
            pre.groups.sizes[group] = 0
    update_gram(pre, model, pre.covered, face.size, 0)
    assign(pre.system[: rows[span]], 1.0, pre.gram)
    if model.penalty.has_norms:
        _add_radial_terms(pre, model)
    pre.factor.size = 0
    for row in range(span):
        pre.system[rows[row] + row] += 1.0
        extend(pre.factor, pre.system[rows[row] :], 1.0)


@kernel
def _add_radial_terms(pre: Preconditioner, model: Model) -> None:
    face, span, count, seen = model.face, len(model.loss.eta), 0, model.penalty.sums
    for run in range(face.n_runs):
        seen[face.block[face.runs[run]]] = 0.0
    for run in range(face.n_runs):
        k = face.block[face.runs[run]]
        if model.penalty.length[k] and not seen[k]:
            vector = pre.vectors[count * span : (count + 1) * span]
            clear(vector)
            for other in range(run, face.n_runs):
                start, stop = face.runs[other], face.runs[other + 1]
                if face.block[start] == k:
                    coordinates = face.coordinate[start:stop]
                    combine(model.scratch, model.design, coordinates, pre.radial[start:])
                    add(vector, 1.0, model.scratch)
            seen[k] = pre.vector_weights[count] = 1.0
            count += 1
        if count == BATCH or run == face.n_runs - 1:
            _add_squares(pre.system, pre, model, count)
            count = 0
