"""Dense linear algebra on short vectors, where a BLAS call would cost more than its work.

A matrix is a flat vector, with the offsets of the rows that are meant.
"""

from ..machine import (
    TILE,
    WIDTH,
    FloatVector,
    IntVector,
    add_tile,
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
    n, last, zeros = len(vector), len(rows) - 1, load(vector, 0, 0)  # in the vector's precision
    for i in range(0, len(rows), 4):
        a, b = matrix[rows[i] :], matrix[rows[min(i + 1, last)] :]
        c, d = matrix[rows[min(i + 2, last)] :], matrix[rows[min(i + 3, last)] :]
        sum_a, sum_b, sum_c, sum_d = zeros, zeros, zeros, zeros
        for j in range(0, n, WIDTH):
            lanes = load(vector, j, n)
            sum_a = sum_a + lanes * load(a, j, n)
            sum_b = sum_b + lanes * load(b, j, n)
            sum_c = sum_c + lanes * load(c, j, n)
            sum_d = sum_d + lanes * load(d, j, n)
        out[i] += total(sum_a)
        if i + 1 <= last:
            out[i + 1] += total(sum_b)
        if i + 2 <= last:
            out[i + 2] += total(sum_c)
        if i + 3 <= last:
            out[i + 3] += total(sum_d)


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
