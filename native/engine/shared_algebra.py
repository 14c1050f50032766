"""The products of algebra.py, for matrices that are large enough to share among threads.

Each element of a result is summed by one thread, in the same order however many there are.
"""

from ..constants import DENSE_CELL, MIXED_COLUMNS, ROW_STRETCH, SHARED_STRETCH
from ..machine import TILE, FloatVector, IntVector, Team, kernel, share
from .algebra import add_dots, add_products, add_rows


@kernel
def count_stretches(length: int) -> int:
    """Return into how many stretches a vector divides."""
    return (length + SHARED_STRETCH - 1) // SHARED_STRETCH


@kernel
def stretch_cells(first: int, end: int, length: int) -> tuple[int, int]:
    """Return where a range of those stretches starts and stops."""
    return first * SHARED_STRETCH, min(end * SHARED_STRETCH, length)


@kernel
def share_dots(
    out: FloatVector, matrix: FloatVector, rows: IntVector, vector: FloatVector, team: Team
) -> None:
    """Do `add_dots`."""
    cost = DENSE_CELL * len(rows) * len(vector)
    share(team, cost, (len(rows) + TILE - 1) // TILE, _dots, (out, matrix, rows, vector))


@kernel
def _dots(
    first: int,
    end: int,
    out: FloatVector,
    matrix: FloatVector,
    rows: IntVector,
    vector: FloatVector,
) -> None:
    start, stop = first * TILE, min(end * TILE, len(rows))
    add_dots(out[start:], matrix, rows[start:stop], vector)


@kernel
def share_rows(
    out: FloatVector, matrix: FloatVector, rows: IntVector, factors: FloatVector, team: Team
) -> None:
    """Do `add_rows`."""
    cost = DENSE_CELL * len(rows) * len(out)
    share(team, cost, count_stretches(len(out)), _rows, (out, matrix, rows, factors))


@kernel
def _rows(
    first: int,
    end: int,
    out: FloatVector,
    matrix: FloatVector,
    rows: IntVector,
    factors: FloatVector,
) -> None:
    start, stop = stretch_cells(first, end, len(out))
    add_rows(out[start:stop], matrix[start:], rows, factors)


@kernel
def share_deep_products(
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    depth: int,
    width: int,
    team: Team,
) -> None:
    """Do `add_products` for a narrow ``right``, whose rows lie end to end."""
    cost, tiles = DENSE_CELL * len(left_rows) * depth * width, (len(left_rows) + TILE - 1) // TILE
    share(team, cost, tiles, _deep, (out, out_rows, left, left_rows, right, depth, width))


@kernel
def _deep(
    first: int,
    end: int,
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    depth: int,
    width: int,
) -> None:
    start, stop = first * TILE, min(end * TILE, len(left_rows))
    add_products(out, out_rows[start:], left, left_rows[start:stop], right, width, depth, width)


@kernel
def share_wide_products(
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    depth: int,
    width: int,
    team: Team,
) -> None:
    """Do `add_products` for a few rows and a wide ``right``, whose rows lie end to end."""
    cost = DENSE_CELL * len(left_rows) * depth * width
    arguments = out, out_rows, left, left_rows, right, depth, width
    share(team, cost, count_stretches(width), _wide, arguments)


@kernel
def _wide(
    first: int,
    end: int,
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    depth: int,
    width: int,
) -> None:
    start, stop = stretch_cells(first, end, width)
    for top in range(0, depth, MIXED_COLUMNS):
        count = min(depth - top, MIXED_COLUMNS)
        for at in range(start, stop, ROW_STRETCH):  # which stays in cache for every tile
            terms, length = right[top * width + at :], min(stop - at, ROW_STRETCH)
            add_products(out[at:], out_rows, left[top:], left_rows, terms, width, count, length)
