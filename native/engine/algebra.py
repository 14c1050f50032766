"""Dense linear algebra on short vectors, where a BLAS call would cost more than its work.

A matrix is a flat vector, with the offsets of the rows that are meant.
"""

from ..machine import (
    TILE,
    WIDTH,
    FloatVector,
    IntVector,
    Lanes,
    add_tile,
    add_totals,
    any_above,
    exponential,
    kernel,
    load,
    splat,
    store,
    total,
)


@kernel
def clear(out: FloatVector) -> None:
    """Set ``out = 0``."""
    for i in range(len(out)):
        out[i] = 0.0


@kernel
def assign(out: FloatVector, factor: float, vector: FloatVector) -> None:
    """Set ``out = factor * vector``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        store(out, j, n, splat(factor) * load(vector, j, n))


@kernel
def add(out: FloatVector, factor: float, vector: FloatVector) -> None:
    """Set ``out += factor * vector``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        store(out, j, n, load(out, j, n) + splat(factor) * load(vector, j, n))


@kernel
def exponentiate(out: FloatVector, factor: float, vector: FloatVector) -> None:
    """Set ``out = exp(factor * vector)``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        store(out, j, n, exponential(splat(factor) * load(vector, j, n)))


@kernel
def dot(left: FloatVector, right: FloatVector) -> float:
    """Return the inner product, over the length of ``left``."""
    n, sums = len(left), splat(0.0)
    for j in range(0, n, WIDTH):
        sums += load(left, j, n) * load(right, j, n)
    return total(sums)


@kernel
def add_dots(out: FloatVector, matrix: FloatVector, rows: IntVector, vector: FloatVector) -> None:
    """Set ``out[i] += row_i · vector``, four rows at a time."""
    n, zeros = len(vector), load(vector, 0, 0)  # in the vector's precision
    in_fours, whole = len(rows) - len(rows) % 4, n - n % WIDTH
    for i in range(0, in_fours, 4):
        four = (
            matrix[rows[i] :],
            matrix[rows[i + 1] :],
            matrix[rows[i + 2] :],
            matrix[rows[i + 3] :],
        )
        sums = zeros, zeros, zeros, zeros
        for j in range(0, whole, WIDTH):  # apart from the last lanes, so that it tests nothing
            sums = _add_lanes(sums, four, vector, j, j + WIDTH)
        add_totals(out, i, _add_lanes(sums, four, vector, whole, n) if whole < n else sums)
    for i in range(in_fours, len(rows)):
        out[i] += dot(vector, matrix[rows[i] :])


@kernel
def _add_lanes(
    sums: tuple[Lanes, ...],
    four: tuple[FloatVector, ...],
    vector: FloatVector,
    start: int,
    stop: int,
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    lanes = load(vector, start, stop)
    return (
        sums[0] + lanes * load(four[0], start, stop),
        sums[1] + lanes * load(four[1], start, stop),
        sums[2] + lanes * load(four[2], start, stop),
        sums[3] + lanes * load(four[3], start, stop),
    )


@kernel
def add_rows(out: FloatVector, matrix: FloatVector, rows: IntVector, factors: FloatVector) -> None:
    """Set ``out += Σ factors[i] * row_i``, four rows at a time.

    It runs backwards and `add_dots` forwards, so each starts on rows that the other left in cache.
    """
    n, last, zeros = len(out), len(rows) - 1, load(out, 0, 0)  # in the precision of `out`
    for i in range(last // 4 * 4, -1, -4):
        a, b = matrix[rows[i] :], matrix[rows[min(i + 1, last)] :]
        c, d = matrix[rows[min(i + 2, last)] :], matrix[rows[min(i + 3, last)] :]
        of_a = zeros + factors[i]
        of_b = zeros + (factors[i + 1] if i + 1 <= last else 0.0)
        of_c = zeros + (factors[i + 2] if i + 2 <= last else 0.0)
        of_d = zeros + (factors[i + 3] if i + 3 <= last else 0.0)
        for j in range(0, n, WIDTH):
            pair = of_a * load(a, j, n) + of_b * load(b, j, n)
            store(out, j, n, load(out, j, n) + pair + of_c * load(c, j, n) + of_d * load(d, j, n))


@kernel
def add_products(
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    step: int,
    depth: int,
    width: int,
) -> None:
    """Set ``out += left @ right``. Right has ``depth`` rows of whole lanes, ``step`` apart."""
    for i in range(0, len(left_rows), TILE):
        add_tile(out, out_rows[i:], left, left_rows[i:], right, step, depth, width)


@kernel
def any_beyond(vector: FloatVector, limit: float) -> bool:
    """Return whether any element is larger than the limit in size."""
    n = len(vector)
    for j in range(0, n, WIDTH):  # noqa: SIM110
        if any_above(abs(load(vector, j, n)), splat(limit)):
            return True
    return False
