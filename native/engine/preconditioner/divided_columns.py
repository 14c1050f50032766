"""``D⁻¹ Z'`` under pcLasso, kept as coordinates come and go.

There D⁻¹ is a solve with every group's factor. With this matrix at hand, a use of the dual form
needs one such division and not two, and a pin needs it in one group alone.
"""

from ...machine import FloatVector, IntVector, Struct, kernel
from ..algebra import add, add_dots, add_rows, clear
from ..columns import sort_by_output
from ..state import State


class DividedColumns(Struct):
    """Each active coordinate has a line of the matrix: a vector over the rows of its output."""

    cells: FloatVector
    line: IntVector  # by place in the active set: where its line starts
    n_lines: int  # that have been handed out
    spare: IntVector  # lines that were given back
    n_spare: int
    # The active coordinates, sorted by output:
    ends: IntVector
    places: IntVector
    lines: IntVector
    picked: IntVector  # scratch
    values: FloatVector


@kernel
def open_line(divided: DividedColumns, place: int, stride: int) -> None:
    """Give a coordinate a line of zeros."""
    if divided.n_spare:
        divided.n_spare -= 1
        divided.line[place] = divided.spare[divided.n_spare]
    else:
        divided.line[place] = divided.n_lines * stride
        divided.n_lines += 1
    clear(divided.cells[divided.line[place] :][:stride])


@kernel
def close_line(divided: DividedColumns, place: int) -> None:
    """Take back the line of a coordinate that leaves."""
    divided.spare[divided.n_spare] = divided.line[place]
    divided.n_spare += 1


@kernel
def add_to_line(
    divided: DividedColumns, state: State, place: int, factor: float, vector: FloatVector
) -> None:
    """Add to a coordinate's line its own output's part of a vector over the rows."""
    stride = state.columns.stride
    top = stride * state.columns.output[state.active.coordinate[place]]
    add(divided.cells[divided.line[place] :][:stride], factor, vector[top:])


@kernel
def sort_lines(divided: DividedColumns, state: State) -> None:
    """Set ``ends``, ``places`` and ``lines`` from the active set."""
    coordinates = state.active.coordinate[: state.active.size]
    sort_by_output(divided.places, divided.ends, state.columns, coordinates)
    for i in range(len(coordinates)):
        divided.lines[i] = divided.line[divided.places[i]]


@kernel
def combine_lines(out: FloatVector, divided: DividedColumns, vector: FloatVector) -> None:
    """Set ``out = Z D⁻¹ vector``."""
    clear(out)
    outputs = len(divided.ends) - 1
    stride = len(out) // outputs
    for output in range(outputs):
        count = 0
        for i in range(divided.ends[output], divided.ends[output + 1]):
            if vector[divided.places[i]]:  # a pin's is zero but in one place
                divided.picked[count] = divided.lines[i]
                divided.values[count] = vector[divided.places[i]]
                count += 1
        rows = out[output * stride :][:stride]
        add_rows(rows, divided.cells, divided.picked[:count], divided.values)


@kernel
def subtract_products(out: FloatVector, divided: DividedColumns, vector: FloatVector) -> None:
    """Set ``out -= D⁻¹ Z' vector``."""
    outputs = len(divided.ends) - 1
    stride = len(vector) // outputs
    for output in range(outputs):
        start = divided.ends[output]
        lines = divided.lines[start : divided.ends[output + 1]]
        clear(divided.values[: len(lines)])
        add_dots(divided.values, divided.cells, lines, vector[output * stride :][:stride])
        for i in range(len(lines)):
            out[divided.places[start + i]] -= divided.values[i]
