"""Smooth terms that tie coordinates together: pcLasso's quadratic, and overlapping norms."""

from __future__ import annotations

from math import sqrt

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Struct
from .algebra import add, clear, dot
from .face import Face

UNCOUPLED, QUADRATIC, OVERLAP = range(3)


class Coupling(Struct):
    kind: int
    own: Floats  # by coordinate: the Hessian's diagonal
    # QUADRATIC is ½‖R b‖². A coordinate's column of R is zero outside its group's rows.
    roots: Floats
    root_start: Ints  # by coordinate
    group: Ints  # −1 if it is free
    group_rows: Ints  # where each group's rows start
    rows: Floats  # R b
    # OVERLAP is the augmented Lagrangian of Σ radius·‖b_G‖: see intersection.py.
    members: Ints
    starts: Ints
    radius: Floats
    multiplier: Floats  # by member
    stiffness: float
    coef: Floats  # by coordinate
    gradient: Floats


@kernel
def apply_coupling(coupling: Coupling, face: Face) -> None:
    """Bring the term up to date with beta, and add its gradient to ``face.pull``."""
    if coupling.kind == UNCOUPLED:
        return
    clear(coupling.rows)
    for i in range(face.size):
        coordinate = face.coordinate[i]
        if coupling.kind == OVERLAP:
            coupling.coef[coordinate] = face.beta[i]
        elif coupling.group[coordinate] >= 0:
            group = coupling.group[coordinate]
            rows = coupling.rows[coupling.group_rows[group] : coupling.group_rows[group + 1]]
            add(rows, face.beta[i], coupling.roots[coupling.root_start[coordinate] :])
    if coupling.kind == OVERLAP:
        _project_groups(coupling)
    for i in range(face.size):
        face.pull[i] += coupling_gradient(coupling, face.coordinate[i])


@kernel
def _project_groups(coupling: Coupling) -> None:
    members, stiffness = coupling.members, coupling.stiffness
    clear(coupling.gradient)
    clear(coupling.own)
    for k in range(len(coupling.radius)):
        squared = 0.0
        for i in range(coupling.starts[k], coupling.starts[k + 1]):
            pushed = coupling.multiplier[i] + stiffness * coupling.coef[members[i]]
            squared += pushed * pushed
        shrink = min(coupling.radius[k] / max(sqrt(squared), 1e-300), 1.0)
        for i in range(coupling.starts[k], coupling.starts[k + 1]):
            pushed = coupling.multiplier[i] + stiffness * coupling.coef[members[i]]
            coupling.gradient[members[i]] += shrink * pushed
            coupling.own[members[i]] += shrink * stiffness


@kernel
def coupling_gradient(coupling: Coupling, coordinate: int) -> float:
    if coupling.kind == OVERLAP:
        return float(coupling.gradient[coordinate])
    group = coupling.group[coordinate]
    if group < 0:
        return 0.0
    rows = coupling.rows[coupling.group_rows[group] : coupling.group_rows[group + 1]]
    return dot(rows, coupling.roots[coupling.root_start[coordinate] :])


@kernel
def coupling_curvature(coupling: Coupling, one: int, other: int) -> float:
    """Return an entry of the term's Hessian; for OVERLAP, of a diagonal bound on it."""
    if one == other:
        return float(coupling.own[one])
    if coupling.kind == OVERLAP or not 0 <= coupling.group[one] == coupling.group[other]:
        return 0.0
    group = coupling.group[one]
    height = coupling.group_rows[group + 1] - coupling.group_rows[group]
    root = coupling.roots[coupling.root_start[one] :][:height]
    return dot(root, coupling.roots[coupling.root_start[other] :])
