"""pcLasso's Hessian on the active set, inverted group by group, for the dual preconditioner.

A coordinate that comes or goes changes the inverse by one outer product. `insert` and `remove`
return that product's vector, times Z, and bring the divided columns up to date.
"""

from ...machine import FloatVector, IntVector, Struct, kernel
from ..algebra import any_beyond
from ..columns import combine
from ..couplings import coupling_curvature
from ..state import State
from ..working_set import squeeze
from .divided_columns import DividedColumns, add_to_line
from .factor import Factor, delete, extend, solve


class GroupFactors(Struct):
    divided: DividedColumns
    factor: Factor  # points at one group's at a time
    cell_starts: IntVector
    sizes: IntVector
    starts: IntVector  # of each group's stretch of the next two
    places: IntVector  # in the active set
    coordinates: IntVector
    new_places: IntVector  # scratch
    given: FloatVector
    solved: FloatVector


@kernel
def select(groups: GroupFactors, group: int) -> Factor:
    """Point ``groups.factor`` at one group's cells, and return it."""
    groups.factor.start, groups.factor.size = groups.cell_starts[group], groups.sizes[group]
    return groups.factor


@kernel
def insert(out: FloatVector, groups: GroupFactors, state: State, place: int, jitter: float) -> bool:
    """Add a coordinate to its group's factor. Returns False if there is none, or it is full."""
    coordinate = state.active.coordinate[place]
    group = state.coupling.group[coordinate]
    if group < 0 or groups.sizes[group] == groups.starts[group + 1] - groups.starts[group]:
        return False
    factor, first, size = select(groups, group), groups.starts[group], groups.sizes[group]
    groups.places[first + size], groups.coordinates[first + size] = place, coordinate
    members = groups.coordinates[first : first + size + 1]
    for j in range(size + 1):
        groups.given[j] = coupling_curvature(state.coupling, coordinate, members[j])
    groups.given[size] += jitter
    extend(factor, groups.given, jitter)
    groups.sizes[group] += 1
    new_row = factor.cells[factor.start + factor.rows[size] :]
    combine(out, state.columns, members, new_row)
    for j in range(size + 1):
        add_to_line(groups.divided, state, groups.places[first + j], new_row[j], out)
    return True


@kernel
def remove(out: FloatVector, groups: GroupFactors, state: State, place: int) -> None:
    """Take a coordinate out of its group's factor."""
    coordinate = state.active.coordinate[place]
    group = state.coupling.group[coordinate]
    first, size = groups.starts[group], groups.sizes[group]
    places, members = groups.places[first:], groups.coordinates[first : first + size]
    take_out(groups, group, place)
    members[size - 1] = coordinate
    combine(out, state.columns, members, groups.factor.carry)
    for j in range(size - 1):
        add_to_line(groups.divided, state, places[j], -groups.factor.carry[j], out)


@kernel
def take_out(groups: GroupFactors, group: int, place: int) -> None:
    """Delete the coordinate at a place of the active set from a group's factor and lists."""
    first, size, index = groups.starts[group], groups.sizes[group], 0
    places, members = groups.places[first:], groups.coordinates[first:]
    while places[index] != place:
        index += 1
    delete(select(groups, group), index)
    for j in range(index, size - 1):
        places[j], members[j] = places[j + 1], members[j + 1]
    groups.sizes[group] = size - 1


@kernel
def renumber(groups: GroupFactors, state: State) -> None:
    """Set the places and lines to what they will be once the leaving coordinates are dropped."""
    if not len(groups.sizes):
        return
    kept = 0
    for i in range(state.active.size):
        groups.new_places[i] = kept
        if not state.active.leaving[i]:
            kept += 1
    for group in range(len(groups.sizes)):
        for j in range(groups.starts[group], groups.starts[group] + groups.sizes[group]):
            groups.places[j] = groups.new_places[groups.places[j]]
    if len(groups.divided.line):
        squeeze(groups.divided.line, state.active)


@kernel
def divide_groups(out: FloatVector, groups: GroupFactors, vector: FloatVector) -> None:
    """Set ``out = D⁻¹ vector``, at the places that the groups' factors cover.

    Where a group's part of the vector is zero, ``out`` must be zero already.
    """
    for group in range(len(groups.sizes)):
        places = groups.places[groups.starts[group] :][: groups.sizes[group]]
        for j in range(len(places)):
            groups.given[j] = vector[places[j]]
        if not any_beyond(groups.given[: len(places)], 0.0):  # as a pin's is in all groups but one
            continue
        solve(groups.solved, select(groups, group), groups.given)
        for j in range(len(places)):
            out[places[j]] = groups.solved[j]
