"""The inverse T of a Cholesky factor, so that ``M⁻¹ = T'T``, kept as rows come and go.

Unlike the factor itself, it is applied without a chain of dependent steps.
"""

from math import sqrt

import numpy as np

from ...constants import LARGEST_CLASS_FACTOR, WORTH_LANES
from ...machine import WIDTH, FloatVector, IntVector, Struct, kernel, load, splat, store
from ..algebra import add_dots, add_products, add_rows, assign, clear, dot

ROW_STARTS = np.cumsum(np.append(0, np.arange(LARGEST_CLASS_FACTOR) // WIDTH * WIDTH + WIDTH))
LANE_STARTS = WIDTH * np.arange(LARGEST_CLASS_FACTOR)


class Factor(Struct):
    size: int
    start: int  # in the cells, which may hold other factors
    cells: FloatVector  # lower triangular, each row padded with zeros to whole lanes
    rows: IntVector  # ROW_STARTS
    panel: FloatVector  # scratch
    carry: FloatVector
    # Scratch for `extend_by_panel`:
    new_rows: FloatVector  # transposed, a lane to a column
    halves: FloatVector  # WIDTH x WIDTH: their products with a panel of T; then that transposed
    lanes: IntVector  # LANE_STARTS


@kernel
def solve(out: FloatVector, factor: Factor, vector: FloatVector) -> float:
    """Set ``out = M⁻¹ vector``, and return ``vector' M⁻¹ vector``."""
    clear(out[: factor.size])
    return _add_solution(out, factor, vector, 0)


@kernel
def _add_solution(out: FloatVector, factor: Factor, vector: FloatVector, first: int) -> float:
    """Add to ``out`` what T's rows from ``first`` on give to `solve`, and return their share."""
    squared, cells, top = 0.0, factor.cells[factor.start :], first
    while top < factor.size:
        end = min(top - top % WIDTH + WIDTH, factor.size)
        clear(factor.panel[:WIDTH])
        add_dots(factor.panel, cells, factor.rows[top:end], vector[:end])
        add_rows(out[:end], cells, factor.rows[top:end], factor.panel)
        for i in range(WIDTH):
            squared += factor.panel[i] * factor.panel[i]
        top = end
    return squared


@kernel
def _cells_of_row(factor: Factor, index: int) -> FloatVector:
    """Return a row of T, with its padding."""
    return factor.cells[factor.start :][factor.rows[index] : factor.rows[index + 1]]


@kernel
def extend(factor: Factor, row: FloatVector, least_pivot: float) -> None:
    """Give M a last row. A pivot that rounding has spoilt is raised to ``least_pivot``."""
    clear(_cells_of_row(factor, factor.size))
    _finish_row(factor, row, least_pivot, 0)


@kernel
def _finish_row(factor: Factor, row: FloatVector, least_pivot: float, first: int) -> None:
    """Do what is left of `extend`, once T's rows before ``first`` have been taken in."""
    size, new = factor.size, _cells_of_row(factor, factor.size)
    pivot = row[size] - _add_solution(new, factor, row, first)
    inverse = 1 / sqrt(max(pivot, least_pivot))
    assign(new, -inverse, new)
    new[size] = inverse
    factor.size += 1


@kernel
def extend_by_panel(
    factor: Factor, matrix: FloatVector, rows: IntVector, least_pivots: FloatVector
) -> None:
    """Give M up to WIDTH last rows, with one read of T for all. Their diagonal cells are spoilt."""
    size, count = factor.size, len(rows)
    for v in range(count):
        clear(_cells_of_row(factor, size + v))
    shared = size if count >= WORTH_LANES else 0
    clear(factor.new_rows[: shared * WIDTH])
    for v in range(count):
        for j in range(shared):
            factor.new_rows[j * WIDTH + v] = matrix[rows[v] + j]
    cells, halves = factor.cells[factor.start :], factor.halves
    turned, lanes = halves[WIDTH * WIDTH :], factor.lanes[:count]
    for top in range(0, shared, WIDTH):
        end, length = min(top + WIDTH, shared), top + WIDTH
        clear(halves[: WIDTH * WIDTH])
        old_rows = factor.rows[top:end]
        add_products(halves, factor.lanes, cells, old_rows, factor.new_rows, WIDTH, end, WIDTH)
        for v in range(count):
            for i in range(WIDTH):
                half = turned[v * WIDTH + i] = halves[i * WIDTH + v]
                matrix[rows[v] + size + v] -= half * half
        panel = cells[old_rows[0] :]
        add_products(cells, factor.rows[size:], turned, lanes, panel, length, end - top, length)
    for v in range(count):
        _finish_row(factor, matrix[rows[v] :], least_pivots[v], shared)


@kernel
def add_outer_product(factor: Factor, weight: float, vector: FloatVector) -> bool:
    """Add ``weight · vector vector'`` to M. Returns False, with T spoilt, if rounding forbids it.

    T's size must be whole lanes. The recurrence is that of Gill, Golub, Murray and Saunders (1974).
    """
    clear(factor.carry[: factor.size])
    before = 1 / weight
    for i in range(factor.size):
        row = _cells_of_row(factor, i)  # whose padding stays zero, as `carry` is there
        along = dot(row, vector)
        after = before + along * along
        if not after * weight > 0:
            return False
        scale, share = sqrt(before / after), along / before
        for j in range(0, len(row), WIDTH):
            mine, carried = load(row, j, j + WIDTH), load(factor.carry, j, j + WIDTH)
            store(row, j, j + WIDTH, scale * (mine - share * carried))
            store(factor.carry, j, j + WIDTH, carried + along * mine)
        before = after
    return True


@kernel
def delete(factor: Factor, index: int) -> None:
    """Take a row and its column out of M: rotate that column of T into one row, and drop it.

    The dropped row is left in ``carry``, with that column last.
    """
    cells = factor.cells[factor.start :]
    carry, row = factor.carry, cells[factor.rows[index] :]
    pivot = row[index]
    clear(carry[: factor.size])
    assign(carry[:index], 1.0, row)
    for i in range(index + 1, factor.size):
        row, above = cells[factor.rows[i] :], cells[factor.rows[i - 1] :]
        length = sqrt(pivot * pivot + row[index] * row[index])
        cosine, sine, pivot = pivot / length, row[index] / length, length
        _rotate(above[:index], row, carry, cosine, sine)
        _rotate(above[index:i], row[index + 1 :], carry[index:], cosine, sine)
    factor.size -= 1
    carry[factor.size] = pivot


@kernel
def _rotate(
    out: FloatVector, row: FloatVector, carry: FloatVector, cosine: float, sine: float
) -> None:
    """Apply a Givens rotation to ``row`` and ``carry``. The new row goes to ``out``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        mine, carried = load(row, j, n), load(carry, j, n)
        store(out, j, n, splat(cosine) * mine - splat(sine) * carried)
        store(carry, j, n, splat(sine) * mine + splat(cosine) * carried)
