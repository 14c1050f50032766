"""Products with the standardised columns of the coordinates in use.

A coordinate is one coefficient: a column and an output (a multinomial class). A vector over the
rows holds each output in turn, ``stride`` apart. Column p is the intercept's.
"""

from ..constants import (
    BATCH,
    COPIED_CELL,
    SHARED_READ,
    SHARED_STRETCH,
    TILE_ELEMENT,
    TILE_ROWS,
    WORTH_LANES,
)
from ..machine import WIDTH, FloatVector, IntVector, Struct, Team, kernel, load, share, splat, store
from .algebra import clear
from .shared_algebra import (
    count_stretches,
    share_deep_products,
    share_dots,
    share_rows,
    share_wide_products,
    stretch_cells,
)
from .storage import BY_ROW, SPARSE, Storage, copy_column, sparse_add, sparse_dot


class StandardColumns(Struct):
    storage: Storage
    team: Team
    outputs: int
    stride: int
    column: IntVector  # of each coordinate
    output: IntVector
    center: FloatVector  # of each column; the intercept's is −1, on a column of zeros
    inverse_scale: FloatVector
    length: FloatVector  # the root mean square, once standardised
    product_cost: float  # nanoseconds for one product with one column
    by_row_cost: float  # and for its products with all, if a sparse X is also stored by row; or 0
    pool: FloatVector  # copies of dense columns, standardised and padded
    pool_used: int  # how many of its cells are taken
    slot: IntVector  # where each column lies in the pool, or −1
    one: FloatVector  # the number 1
    picked: IntVector  # scratch: see `_pick`
    places: IntVector
    ends: IntVector
    cursors: IntVector  # scratch: how far each picked column of a sparse X has been read
    values: FloatVector
    batch_rows: IntVector  # multiples of BATCH
    tile: FloatVector  # some rows of several vectors, side by side
    table: FloatVector  # scratch: a number for each output and each column in the pool
    starts: IntVector  # scratch: where WIDTH outputs start
    slots: IntVector  # multiples of the stride


@kernel
def output_of(columns: StandardColumns, coordinate: int) -> int:
    return columns.output[coordinate] if columns.outputs > 1 else 0


@kernel
def load_columns(columns: StandardColumns, coordinates: IntVector) -> bool:
    """Copy into the pool the columns that it lacks. Returns False if it fills up."""
    if columns.storage.order == SPARSE:  # which is read where it lies
        return True
    count, fits = 0, True
    for i in range(len(coordinates)):
        column = columns.column[coordinates[i]]
        if columns.slot[column] >= 0:
            continue
        if columns.pool_used == len(columns.pool):
            fits = False
            break
        columns.slot[column], columns.picked[count] = columns.pool_used, column
        columns.pool_used += columns.stride
        count += 1
    n, listed = columns.storage.n, columns.picked[:count]
    share(columns.team, COPIED_CELL * n * count, count_stretches(n), _copy_rows, (columns, listed))
    return fits


@kernel
def _copy_rows(first: int, end: int, columns: StandardColumns, listed: IntVector) -> None:
    """Standardise some stretches of rows into the listed columns' slots."""
    storage = columns.storage
    start, stop = stretch_cells(first, end, storage.n)
    # If X is stored by row, neighbouring columns share cache lines.
    stretch = SHARED_STRETCH if storage.order == BY_ROW else storage.n
    for top in range(start, stop, stretch):
        for i in range(len(listed)):
            column = listed[i]
            out = columns.pool[columns.slot[column] :][top : min(top + stretch, stop)]
            center, factor = columns.center[column], columns.inverse_scale[column]
            if column < storage.p:
                copy_column(out, storage, top, column, center, factor)
            else:
                for row in range(len(out)):
                    out[row] = factor


@kernel
def empty_pool(columns: StandardColumns) -> None:
    """Forget every copied column."""
    columns.pool_used = 0
    for column in range(len(columns.slot)):
        columns.slot[column] = -1


@kernel
def sort_by_output(
    places: IntVector, ends: IntVector, columns: StandardColumns, coordinates: IntVector
) -> None:
    """List the coordinates' places. Output k's are from ``ends[k]`` up to ``ends[k + 1]``."""
    if columns.outputs == 1:
        for i in range(len(coordinates)):
            places[i] = i
        ends[1] = len(coordinates)
        return
    after = ends[1:]
    for output in range(columns.outputs):
        after[output] = 0
    for i in range(len(coordinates)):
        after[columns.output[coordinates[i]]] += 1
    start = 0
    for output in range(columns.outputs):
        start, after[output] = start + after[output], start
    for i in range(len(coordinates)):
        output = columns.output[coordinates[i]]
        places[after[output]] = i
        after[output] += 1


@kernel
def _pick(columns: StandardColumns, coordinates: IntVector) -> None:
    """Set ``places`` and ``ends``, and ``picked`` to where each lies in the pool or a sparse X."""
    sort_by_output(columns.places, columns.ends, columns, coordinates)
    for i in range(len(coordinates)):
        column = columns.column[coordinates[columns.places[i]]]
        columns.picked[i] = column if columns.storage.order == SPARSE else columns.slot[column]


@kernel
def _count_nonzero(factors: FloatVector) -> int:
    """Return how many of the factors are not zero."""
    count = 0
    for i in range(len(factors)):
        count += factors[i] != 0
    return count


@kernel
def _share_columns(columns: StandardColumns, n_coordinates: int) -> bool:
    """Return whether the outputs share so many columns that one read of the pool serves best."""
    reads = (columns.outputs + WIDTH - 1) // WIDTH * (columns.pool_used // columns.stride)
    return columns.outputs > 1 and 0 < SHARED_READ * reads < n_coordinates


@kernel
def _combine_outputs(
    out: FloatVector, columns: StandardColumns, coordinates: IntVector, factors: FloatVector
) -> None:
    """Add to ``out`` for WIDTH outputs at once, from a table of factors that is mostly full."""
    stride, table = columns.stride, columns.table
    used, rows = columns.pool_used // stride, columns.picked
    for first in range(0, columns.outputs, WIDTH):
        count = min(columns.outputs - first, WIDTH)
        clear(table[: count * used])
        for i in range(len(coordinates)):
            lane = columns.output[coordinates[i]] - first
            if 0 <= lane < count:
                place = columns.slot[columns.column[coordinates[i]]] // stride
                table[lane * used + place] += factors[i]
        for lane in range(count):
            columns.starts[lane], rows[lane] = (first + lane) * stride, lane * used
        starts, pool, team = columns.starts, columns.pool, columns.team
        share_wide_products(out, starts, table, rows[:count], pool, used, stride, team)


@kernel
def _correlate_outputs(
    out: FloatVector, columns: StandardColumns, coordinates: IntVector, vector: FloatVector
) -> None:
    """Set ``out`` from the products of every column in the pool with WIDTH outputs at once."""
    stride = columns.stride
    slots = columns.slots[: columns.pool_used // stride]
    for first in range(0, columns.outputs, WIDTH):
        count = min(columns.outputs - first, WIDTH)
        _lane_products(columns.table, columns, slots, vector[first * stride :], stride, count)
        for i in range(len(coordinates)):
            lane = columns.output[coordinates[i]] - first
            if 0 <= lane < count:
                place = columns.slot[columns.column[coordinates[i]]] // stride
                out[i] = columns.table[place * BATCH + lane]


@kernel
def combine(
    out: FloatVector, columns: StandardColumns, coordinates: IntVector, factors: FloatVector
) -> None:
    """Set ``out = Z[:, coordinates] @ factors``."""
    clear(out)
    if columns.outputs > 1 and _share_columns(columns, _count_nonzero(factors[: len(coordinates)])):
        _combine_outputs(out, columns, coordinates, factors)
        return
    _pick(columns, coordinates)
    for output in range(columns.outputs):
        rows, count = out[output * columns.stride : (output + 1) * columns.stride], 0
        for i in range(columns.ends[output], columns.ends[output + 1]):
            factor = factors[columns.places[i]]
            columns.picked[count], columns.values[count] = columns.picked[i], factor
            count += factor != 0  # zeros are skipped
        if not count:
            continue
        if columns.storage.order != SPARSE:
            share_rows(rows, columns.pool, columns.picked[:count], columns.values, columns.team)
            continue
        shift = 0.0
        for i in range(count):
            column = columns.picked[i]
            factor = columns.values[i] * columns.inverse_scale[column]
            shift += factor * columns.center[column]
            if column < columns.storage.p:
                sparse_add(rows, factor, columns.storage, column)
        for row in range(columns.storage.n):
            rows[row] -= shift


@kernel
def get_column(out: FloatVector, columns: StandardColumns, coordinate: IntVector) -> None:
    """Set ``out`` to the column of one coordinate, which is given as a vector of length 1."""
    combine(out, columns, coordinate, columns.one)


@kernel
def correlate(
    out: FloatVector, columns: StandardColumns, coordinates: IntVector, vectors: FloatVector
) -> None:
    """Set ``out = vectors @ Z[:, coordinates]``, for one vector or several laid end to end."""
    height, dense = columns.outputs * columns.stride, columns.storage.order != SPARSE
    if len(vectors) == height and _share_columns(columns, len(coordinates)):
        _correlate_outputs(out, columns, coordinates, vectors)
        return
    _pick(columns, coordinates)
    if dense and len(vectors) == columns.stride:  # the commonest case, whose order is the set's
        clear(out[: len(coordinates)])
        share_dots(out, columns.pool, columns.picked[: len(coordinates)], vectors, columns.team)
        return
    for output in range(columns.outputs):
        picked = columns.picked[columns.ends[output] : columns.ends[output + 1]]
        places, done, n_vectors = columns.places[columns.ends[output] :], 0, len(vectors) // height
        filled = dense or len(picked) * columns.product_cost > TILE_ELEMENT * columns.stride
        while len(picked) and done < n_vectors:
            rows, together, step = vectors[done * height + output * columns.stride :], 1, 1
            if filled and n_vectors - done >= WORTH_LANES:
                together, step = min(n_vectors - done, BATCH if dense else WIDTH), BATCH
                _lane_products(columns.values, columns, picked, rows, height, together)
            elif dense:
                clear(columns.values[: len(picked)])
                share_dots(
                    columns.values, columns.pool, picked, rows[: columns.stride], columns.team
                )
            else:
                _sparse_products(columns.values, columns, picked, rows)
            for v in range(together):
                for i in range(len(picked)):
                    out[done * len(coordinates) + places[i]] = columns.values[i * step + v]
                done += 1


@kernel
def _lane_products(
    out: FloatVector,
    columns: StandardColumns,
    picked: IntVector,
    vectors: FloatVector,
    height: int,
    count: int,
) -> None:
    """Give each column BATCH cells of ``out``, for its products with vectors ``height`` apart."""
    tile, width = columns.tile, (count + WIDTH - 1) // WIDTH * WIDTH
    clear(out[: BATCH * len(picked)])
    for top in range(0, columns.storage.n, TILE_ROWS):
        n_rows = min(columns.storage.n - top, TILE_ROWS)
        for first in range(0, n_rows, SHARED_STRETCH):
            for v in range(count):
                for row in range(first, min(first + SHARED_STRETCH, n_rows)):
                    tile[row * width + v] = vectors[v * height + top + row]
        if columns.storage.order == SPARSE:
            _add_sparse_lanes(out, columns, picked, top, n_rows)
        else:
            rows, pool = columns.batch_rows, columns.pool[top:]
            share_deep_products(out, rows, pool, picked, tile, n_rows, width, columns.team)


@kernel
def _add_sparse_lanes(
    out: FloatVector, columns: StandardColumns, picked: IntVector, top: int, n_rows: int
) -> None:
    """Add each sparse column's products with the tile, whose rows follow the last tile's."""
    storage, tile, summed = columns.storage, columns.tile, splat(0.0)
    for at in range(0, n_rows * WIDTH, WIDTH):
        summed += load(tile, at, at + WIDTH)
    for i in range(len(picked)):
        column, raw = picked[i], summed * -columns.center[picked[i]]
        if column < storage.p:
            cell = columns.cursors[i] if top else storage.lines[column]
            while cell < storage.lines[column + 1] and storage.rows[cell] < top + n_rows:
                at = (storage.rows[cell] - top) * WIDTH
                raw += load(tile, at, at + WIDTH) * storage.doubles[cell]
                cell += 1
            columns.cursors[i] = cell
        at = i * BATCH
        store(out, at, at + WIDTH, load(out, at, at + WIDTH) + raw * columns.inverse_scale[column])


@kernel
def _sparse_products(
    out: FloatVector, columns: StandardColumns, picked: IntVector, vector: FloatVector
) -> None:
    """Set ``out`` to the products of a vector with some standardised columns of a sparse X."""
    storage, summed = columns.storage, 0.0
    for row in range(storage.n):
        summed += vector[row]
    for i in range(len(picked)):
        column = picked[i]
        raw = sparse_dot(storage, column, vector) if column < storage.p else 0.0
        out[i] = (raw - summed * columns.center[column]) * columns.inverse_scale[column]
