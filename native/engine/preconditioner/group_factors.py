"""pcLasso's Hessian on the face, inverted group by group, for the dual preconditioner.

A coordinate that comes or goes changes the inverse by one outer product. `insert` and `remove`
return that product's vector, times Z.
"""

from __future__ import annotations

from rbridge.arrays import Floats, Ints

from ...compilation import kernel
from ...machine import Struct
from ..couplings import coupling_curvature
from ..design import combine
from ..model import Model
from .factor import Factor, delete, extend, solve


class GroupFactors(Struct):
    factor: Factor  # points at one group's at a time
    cell_starts: Ints
    sizes: Ints
    starts: Ints  # of each group's stretch of the next two
    places: Ints  # on the face
    coordinates: Ints
    given: Floats  # scratch
    solved: Floats


@kernel
def _select(groups: GroupFactors, group: int) -> Factor:
    groups.factor.start, groups.factor.size = groups.cell_starts[group], groups.sizes[group]
    return groups.factor


@kernel
def insert(out: Floats, groups: GroupFactors, model: Model, place: int, jitter: float) -> bool:
    """Add a coordinate to its group's factor. Returns False if there is none, or it is full."""
    coordinate = model.face.coordinate[place]
    group = model.coupling.group[coordinate]
    if group < 0 or groups.sizes[group] == groups.starts[group + 1] - groups.starts[group]:
        return False
    factor, first, size = _select(groups, group), groups.starts[group], groups.sizes[group]
    groups.places[first + size], groups.coordinates[first + size] = place, coordinate
    members = groups.coordinates[first : first + size + 1]
    for j in range(size + 1):
        groups.given[j] = coupling_curvature(model.coupling, coordinate, members[j])
    groups.given[size] += jitter
    extend(factor, groups.given, jitter)
    groups.sizes[group] += 1
    combine(out, model.design, members, factor.cells[factor.start + factor.rows[size] :])
    return True


@kernel
def remove(out: Floats, groups: GroupFactors, model: Model, place: int) -> None:
    """Take a coordinate out of its group's factor."""
    coordinate = model.face.coordinate[place]
    group = model.coupling.group[coordinate]
    first, size, index = groups.starts[group], groups.sizes[group], 0
    places, members = groups.places[first:], groups.coordinates[first : first + size]
    while places[index] != place:
        index += 1
    delete(_select(groups, group), index)
    for j in range(index, size - 1):
        places[j], members[j] = places[j + 1], members[j + 1]
    members[size - 1], groups.sizes[group] = coordinate, size - 1
    combine(out, model.design, members, groups.factor.carry)


@kernel
def renumber(groups: GroupFactors, model: Model, scratch: Floats) -> None:
    """Follow the face, which is about to close the gaps of its leaving coordinates."""
    kept = 0
    for i in range(model.face.size):
        scratch[i] = kept
        kept += 1 - model.face.leaving[i]
    for group in range(len(groups.sizes)):
        for j in range(groups.starts[group], groups.starts[group] + groups.sizes[group]):
            groups.places[j] = int(scratch[groups.places[j]])


@kernel
def divide_groups(out: Floats, groups: GroupFactors, vector: Floats) -> None:
    """Apply the inverse, at the places that it covers."""
    for group in range(len(groups.sizes)):
        places = groups.places[groups.starts[group] :][: groups.sizes[group]]
        for j in range(len(places)):
            groups.given[j] = vector[places[j]]
        solve(groups.solved, _select(groups, group), groups.given)
        for j in range(len(places)):
            out[places[j]] = groups.solved[j]
