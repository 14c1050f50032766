"""Sums of outer products of vectors over the rows: one square matrix for each output."""

from ..constants import BATCH
from ..engine.algebra import add, add_products, assign, clear
from ..machine import FloatVector, IntVector, Struct, kernel


class Gram(Struct):
    """Terms wait until a batch of them can be added in one pass over a matrix."""

    cells: FloatVector
    rows: IntVector  # where each row of one matrix starts
    output: int  # of the waiting terms
    n_waiting: int
    vectors: FloatVector
    weighted: FloatVector  # their weighted transpose
    weighted_rows: IntVector


@kernel
def add_term(gram: Gram, output: int, weight: float, vector: FloatVector) -> None:
    """Add ``weight · vector vector'`` to an output's matrix, by the next `flush`."""
    if output != gram.output or gram.n_waiting == BATCH:
        flush(gram)
    size, place = len(gram.rows), gram.n_waiting
    assign(gram.vectors[place * size :][:size], 1.0, vector)
    for row in range(size):
        gram.weighted[row * BATCH + place] = weight * vector[row]
    gram.output, gram.n_waiting = output, place + 1


@kernel
def flush(gram: Gram) -> None:
    """Add the waiting terms."""
    size, count, starts = len(gram.rows), gram.n_waiting, gram.weighted_rows
    if count:
        matrix = gram.cells[gram.output * size * size :]
        add_products(matrix, gram.rows, gram.weighted, starts, gram.vectors, size, count, size)
    gram.n_waiting = 0


@kernel
def multiply(out: FloatVector, gram: Gram, vector: FloatVector) -> None:
    """Set each output's part of ``out`` to its matrix times its part of the vector."""
    size = len(gram.rows)
    clear(out)
    for top in range(0, len(out), size):
        for row in range(top, top + size):
            if vector[row]:
                add(out[top : top + size], vector[row], gram.cells[row * size :])
