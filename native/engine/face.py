"""The working set: the face, whose coordinates move, and idle zeros whose gradients are watched."""

from __future__ import annotations

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Bytes, Struct

OUTSIDE, IDLE, ON_FACE = range(3)


class Face(Struct):
    """Arrays by place on the face. The objective is smooth there while no sign changes."""

    size: int
    coordinate: Ints
    block: Ints
    leaving: Ints  # the present step ends with this one at zero
    beta: Floats
    before: Floats  # beta at the previous λ
    origin: Floats  # beta where the present step began
    sign: Floats  # 0 where there is no ℓ1 term
    unit: Floats  # beta over its block's norm
    rescaling: Floats  # grpreg's 1 / v
    gradient: Floats  # of the loss
    pull: Floats  # the gradient of all else
    total: Floats
    direction: Floats
    n_runs: int
    runs: Ints  # where each stretch of one block's coordinates starts
    n_idle: int
    idle: Ints
    idle_gradient: Floats
    idle_score: Floats
    state: Bytes  # of each coordinate
    was_active: Bytes


@kernel
def find_runs(face: Face) -> None:
    count = 0
    for i in range(face.size):
        if i == 0 or face.block[i] != face.block[i - 1]:
            face.runs[count] = i
            count += 1
    face.runs[count], face.n_runs = face.size, count


@kernel
def block_products(out: Floats, face: Face, left: Floats, right: Floats) -> None:
    """Set ``out[k]`` to the inner product within block k, for the blocks on the face."""
    for run in range(face.n_runs):
        out[face.block[face.runs[run]]] = 0.0
    for run in range(face.n_runs):
        product = 0.0
        for i in range(face.runs[run], face.runs[run + 1]):
            product += left[i] * right[i]
        out[face.block[face.runs[run]]] += product


@kernel
def squeeze(values: Floats, face: Face) -> None:
    """Close the gaps that the leaving coordinates make."""
    kept = 0
    for i in range(face.size):
        values[kept] = values[i]
        kept += 1 - face.leaving[i]


@kernel
def make_idle(face: Face, coordinate: int) -> None:
    face.state[coordinate], face.idle[face.n_idle] = IDLE, coordinate
    face.n_idle += 1


@kernel
def release_idle(face: Face) -> None:
    for i in range(face.n_idle):
        face.state[face.idle[i]] = OUTSIDE
    face.n_idle = 0


@kernel
def drop_leaving(face: Face) -> None:
    """Make the leaving coordinates idle."""
    for values in (face.beta, face.before, face.sign, face.unit, face.rescaling, face.gradient):
        squeeze(values, face)
    kept = 0
    for i in range(face.size):
        coordinate = face.coordinate[i]
        if face.leaving[i]:
            make_idle(face, coordinate)
        else:
            face.coordinate[kept], face.block[kept] = coordinate, face.block[i]
            kept += 1
        face.leaving[i] = 0
    face.size = kept
    find_runs(face)
