"""A sweep of coordinate descent over dense columns, which are read a panel at a time."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints

from ..constants import ACROSS_DEPTH, BLOCK_STEPS, LANE_CELL, ROW_SECTIONS, SWEEP_PANEL, SWEPT_ROWS
from ..machine import (
    LANES,
    Team,
    aligned_zeros,
    any_above,
    entry,
    kernel,
    larger,
    read,
    share,
    write,
    zeros_for,
)
from .batch import Batch
from .dense import DenseColumns
from .products import ROWS, Array, add_rows
from .terms import Terms, proximal_step


class Panels(NamedTuple):
    """Runs of blocks that a sweep reads together, and their weighted Gram matrices."""

    starts: Ints  # by panel: its first block
    gram: Array  # by entry: its products with the entries of its panel
    bounds: Floats  # by block: no eigenvalue of its Gram matrix is larger


class Sections(NamedTuple):
    """What a sweep needs in the rows. They are cut into sections, which threads can take apart."""

    weights: Array
    rows: Ints  # 0 to n − 1
    weighted: Array  # the shift times the weights
    products: Array  # of that, by section and by entry of a panel
    moved: Ints  # where in Z those entries of a panel start that have moved,
    moves: Array  # and by how much

    @classmethod
    def of(cls, weights: Array, width: int) -> Sections:
        n, count = len(weights), min(-(-len(weights) // SWEPT_ROWS), ROW_SECTIONS)
        shapes = (n, LANES), (count, width, LANES), (width, LANES)
        weighted, products, moves = (aligned_zeros(shape, np.float32) for shape in shapes)
        return cls(weights, np.arange(n), weighted, products, np.empty(width, np.int64), moves)


class DenseSweep:
    def __init__(self, batch: Batch, working: DenseColumns) -> None:
        weights = working.row_weights.astype(np.float32)
        panels = _panels(working.Z, weights, working.terms.starts)
        sections = Sections.of(weights, panels.gram.shape[1])
        self._origin, base = batch.at_anchor()
        self._beta = np.empty(base.shape)
        self._fixed = base, batch.levels, working.terms, working.Z, panels, sections
        self._team = working.rows.team

    def run(self, after: Array, before: Array, shift: Array) -> Floats:
        met = np.zeros(LANES)
        np.add(self._origin, before, out=self._beta)
        _sweep(met, self._beta, shift, *self._fixed, self._team)
        np.subtract(self._beta, self._origin, out=after, casting="same_kind")
        return np.sqrt(met)


def _panels(Z: Array, weights: Array, starts: Ints) -> Panels:
    firsts = np.flatnonzero(np.diff(starts[:-1] // SWEEP_PANEL, prepend=-1, append=-1))
    edges = starts[firsts]
    width, roots = int(np.diff(edges).max()), np.sqrt(weights)
    gram = np.zeros((len(Z), width), np.float32)
    for top, end in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        whitened = Z[top:end] * roots
        gram[top:end, : end - top] = whitened @ whitened.T
    # Gershgorin's bound: the largest sum of a row's sizes, within the block.
    sizes, places = np.diff(starts), np.arange(width)
    low = starts[:-1] - edges[:-1].repeat(np.diff(firsts))
    low, high = low.repeat(sizes)[:, None], (low + sizes).repeat(sizes)[:, None]
    sums = np.abs(gram).sum(axis=1, where=(low <= places) & (places < high), dtype=float)
    return Panels(firsts, gram, np.maximum.reduceat(sums, starts[:-1]))


@kernel
def _move_and_multiply(
    first: int,
    end: int,
    Z: Array,
    sections: Sections,
    shift: Array,
    n_moved: int,
    top: int,
    bottom: int,
) -> None:
    """Shift some sections by the moves, and take their products with a range of entries."""
    n = len(shift)
    length = ROWS * (n // (ROWS * len(sections.products)) + 1)
    for section in range(first, end):
        start, stop = section * length, min((section + 1) * length, n)
        for begin in range(0, n_moved, ACROSS_DEPTH):
            finish = min(begin + ACROSS_DEPTH, n_moved)
            for row in range(start, stop, ROWS):
                add_rows(shift, Z, 1, sections.moved, sections.moves, row, begin, finish)
        for i in range(start, stop):
            write(sections.weighted, i, read(shift, i) * sections.weights[i])
        products = sections.products[section][: bottom - top]
        for i in range(len(products)):
            write(products, i, 0.0)
        for row in range(0, len(products), ROWS):
            add_rows(products, Z[top:], n, sections.rows, sections.weighted, row, start, stop)


@entry
def _sweep(
    met: Floats,
    beta: Floats,
    shift: Array,
    base: Floats,
    levels: Floats,
    terms: Terms,
    Z: Array,
    panels: Panels,
    sections: Sections,
    team: Team,
) -> None:
    """Within a panel the gradients follow from its Gram matrix, so its columns are read twice."""
    (n_sections, width, _), moved = sections.products.shape, sections.moves
    products, change = np.empty((width, LANES), np.float32), np.empty((width, LANES), np.float32)
    trial, n_moved = np.empty((width, LANES)), 0
    cost = 2 * LANE_CELL * width * len(shift)
    for panel in range(len(panels.starts) - 1):
        blocks = range(panels.starts[panel], panels.starts[panel + 1])
        top = terms.starts[panels.starts[panel]]
        count = terms.starts[panels.starts[panel + 1]] - top
        arguments = Z, sections, shift, n_moved, top, top + count
        share(team, cost, n_sections, _move_and_multiply, arguments)
        for i in range(count):
            summed = zeros_for(products)
            for section in range(n_sections):
                summed += read(sections.products, section * width + i)
            write(products, i, summed)
            write(moved, i, 0.0)
        for k in blocks:
            first, size = terms.starts[k] - top, terms.starts[k + 1] - terms.starts[k]
            for repeat in range(BLOCK_STEPS if size > 1 else 1):
                for i in range(size):
                    write(trial, i, read(base, top + first + i) + read(products, first + i))
                squared = proximal_step(beta, trial, change, terms, k, panels.bounds[k], levels)
                if not repeat:
                    write(met, 0, larger(squared, read(met, 0)))
                for i in range(size):
                    write(moved, first + i, read(moved, first + i) + read(change, i))
                for later in range(first, count):
                    summed = zeros_for(change)
                    for i in range(size):
                        summed += read(change, i) * panels.gram[top + later, first + i]
                    write(products, later, read(products, later) + summed)
        n_moved = 0
        for i in range(count):  # zeros that stay so are left out
            write(moved, n_moved, read(moved, i))
            sections.moved[n_moved] = (top + i) * len(shift)
            n_moved += any_above(abs(read(moved, i)), 0.0)
    share(team, cost, n_sections, _move_and_multiply, (Z, sections, shift, n_moved, len(Z), len(Z)))
