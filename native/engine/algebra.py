"""Dense linear algebra on short vectors, where a BLAS call would cost more than its work.

A matrix is a flat vector, with the offsets of the rows that are meant.
"""

from __future__ import annotations

from rbridge.arrays import Floats, Ints, Matrix

from ..compilation import kernel
from ..machine import WIDTH, load, splat, store, total


@kernel
def clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@kernel
def assign(out: Floats, factor: float, vector: Floats) -> None:
    """Set ``out = factor * vector``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        store(out, j, n, splat(factor) * load(vector, j, n))


@kernel
def add(out: Floats, factor: float, vector: Floats) -> None:
    """Set ``out += factor * vector``."""
    n = len(out)
    for j in range(0, n, WIDTH):
        store(out, j, n, load(out, j, n) + splat(factor) * load(vector, j, n))


@kernel
def dot(left: Floats, right: Floats) -> float:
    """Return the inner product, over the length of ``left``."""
    n, sums = len(left), splat(0.0)
    for j in range(0, n, WIDTH):
        sums += load(left, j, n) * load(right, j, n)
    return total(sums)


@kernel
def add_dots(out: Floats, matrix: Matrix, rows: Ints, vector: Floats) -> None:
    """Set ``out[i] += row_i · vector``, four rows at a time."""
    n, last = len(vector), len(rows) - 1
    for i in range(0, len(rows), 4):
        a, b = matrix[rows[i] :], matrix[rows[min(i + 1, last)] :]
        c, d = matrix[rows[min(i + 2, last)] :], matrix[rows[min(i + 3, last)] :]
        sum_a, sum_b, sum_c, sum_d = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
        for j in range(0, n, WIDTH):
            lanes = load(vector, j, n)
            sum_a += lanes * load(a, j, n)
            sum_b += lanes * load(b, j, n)
            sum_c += lanes * load(c, j, n)
            sum_d += lanes * load(d, j, n)
        out[i] += total(sum_a)
        if i + 1 <= last:
            out[i + 1] += total(sum_b)
        if i + 2 <= last:
            out[i + 2] += total(sum_c)
        if i + 3 <= last:
            out[i + 3] += total(sum_d)


@kernel
def add_rows(out: Floats, matrix: Matrix, rows: Ints, factors: Floats) -> None:
    """Set ``out += Σ factors[i] * row_i``, four rows at a time."""
    n, last = len(out), len(rows) - 1
    for i in range(0, len(rows), 4):
        a, b = matrix[rows[i] :], matrix[rows[min(i + 1, last)] :]
        c, d = matrix[rows[min(i + 2, last)] :], matrix[rows[min(i + 3, last)] :]
        of_a = splat(factors[i])
        of_b = splat(factors[i + 1] if i + 1 <= last else 0.0)
        of_c = splat(factors[i + 2] if i + 2 <= last else 0.0)
        of_d = splat(factors[i + 3] if i + 3 <= last else 0.0)
        for j in range(0, n, WIDTH):
            pair = of_a * load(a, j, n) + of_b * load(b, j, n)
            store(out, j, n, load(out, j, n) + pair + of_c * load(c, j, n) + of_d * load(d, j, n))
