"""Working columns of a dense X, which are copied out in single precision."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Flags, Floats, Ints

from ..constants import (
    ACROSS_DEPTH,
    BLOCK_STEPS,
    COPIED_CELL,
    LANE_CELL,
    ROW_SECTIONS,
    SWEEP_PANEL,
    SWEPT_ROWS,
)
from ..engine.shared_algebra import count_stretches, stretch_cells
from ..machine import LANES, Team, any_above, entry, kernel, larger, read, share, write, zeros_for
from ..setup.program import Program
from .metric import room_for
from .products import ROWS, Array, add_rows, aligned_copy, aligned_zeros, multiply
from .rows import Rows
from .terms import Terms, proximal_step
from .working_columns import WorkingColumns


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


class DenseColumns(WorkingColumns):
    def __init__(self, program: Program, rows: Rows, all_terms: Terms) -> None:
        super().__init__(program, rows, all_terms)
        design, columns, self._team = program.design, program.columns, rows.team
        self._center, self._scale = design.center[columns], design.scale[columns]
        self._cells = np.empty((0, rows.n), np.float32)

    @property
    def Z(self) -> Array:
        """The standardised columns, as rows."""
        return self._cells[: len(self.entries)]

    def add(self, blocks: Ints) -> None:
        held = self.Z
        super().add(blocks)
        if len(self.entries) > len(self._cells):
            room = len(self._all_terms.l1)
            if room > self.rows.n:  # on tall data nearly every column enters
                room = min(room_for(len(self.entries)), room)
            self._cells = np.empty((room, self.rows.n), np.float32)
            self._cells[: len(held)] = held
        self._copy_columns(self.Z[len(held) :], self.entries[len(held) :])

    def keep(self, kept: Flags) -> None:
        places = np.flatnonzero(kept.repeat(np.diff(self.terms.starts)))
        for new, old in enumerate(places.tolist()):
            self._cells[new] = self._cells[old]
        super().keep(kept)

    def predictor(self, beta: Floats) -> Floats:
        X, columns = self._program.design.X, self._program.columns
        used = np.flatnonzero(beta[: len(columns)].any(axis=1))
        raw = aligned_copy(beta[used] / self._scale[used, None])
        eta = multiply(X, raw, self._team, columns=columns[used])
        eta += beta[len(columns) :].sum(axis=0) - (self._center[used, None] * raw).sum(axis=0)
        return np.ascontiguousarray(eta.T)

    def prepare_sweeps(self) -> None:
        starts, Z = self.terms.starts, self.Z
        firsts = np.flatnonzero(np.diff(starts[:-1] // SWEEP_PANEL, prepend=-1, append=-1))
        edges = starts[firsts]
        width, weights = int(np.diff(edges).max()), self.row_weights.astype(np.float32)
        gram = np.zeros((len(Z), width), np.float32)
        for top, end in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
            gram[top:end, : end - top] = Z[top:end] * weights @ Z[top:end].T
        # Gershgorin's bound: the largest sum of a row's sizes, within the block.
        sizes, places = np.diff(starts), np.arange(width)
        low = starts[:-1] - edges[:-1].repeat(np.diff(firsts))
        low, high = low.repeat(sizes)[:, None], (low + sizes).repeat(sizes)[:, None]
        sums = np.abs(gram).sum(axis=1, where=(low <= places) & (places < high), dtype=float)
        self._panels = Panels(firsts, gram, np.maximum.reduceat(sums, starts[:-1]))
        self._sections = Sections.of(weights, width)

    def sweep(self, beta: Floats, base: Floats, shift: Array, levels: Floats) -> Floats:
        met, columns = np.zeros(LANES), (self.Z, self._panels, self._sections)
        _sweep(met, beta, base, shift, levels, self.terms, *columns, self._team)
        return np.sqrt(met)

    def _exact_products(self, by_row: Floats) -> Floats:
        columns, summed = self._program.columns, by_row.sum(axis=0)
        products = multiply(self._program.design.X.T, by_row, self._team)
        out = np.empty((len(self._all_terms.l1), LANES))
        part = np.take(products, columns, axis=0, out=out[: len(columns)], mode="clip")
        part -= np.multiply(self._center[:, None], summed)
        part /= self._scale[:, None]
        out[len(columns) :] = summed
        return out

    def _combine(self, change: Array) -> Array:
        moved = np.flatnonzero(change.any(axis=1))
        return multiply(self.Z.T, aligned_copy(change[moved]), self._team, columns=moved)

    def _products(self, by_row: Array) -> Array:
        return multiply(self.Z, by_row, self._team)

    def _copy_columns(self, out: Array, entries: Ints) -> None:
        """Write some entries' standardised columns into the rows of ``out``."""
        columns, X = self._program.columns, self._program.design.X.view()
        listed = np.minimum(entries, len(columns) - 1)
        X.flags.writeable = False
        center, factor = self._center[listed], 1 / self._scale[listed]
        _copy_columns(out, X, columns[listed], center, factor, self._team)
        out[entries == len(columns)] = 1.0


@entry
def _copy_columns(
    out: Array, X: Array, columns: Ints, center: Floats, factor: Floats, team: Team
) -> None:
    arguments = out, X, columns, center, factor
    share(team, COPIED_CELL * out.size, count_stretches(len(X)), _copy_rows, arguments)


@kernel
def _copy_rows(
    first: int, end: int, out: Array, X: Array, columns: Ints, center: Floats, factor: Floats
) -> None:
    """Standardise a few rows at a time, which suits either memory order."""
    start, stop = stretch_cells(first, end, len(X))
    stretch = len(X) if X.strides[0] < X.strides[1] else 2 * LANES
    for top in range(start, stop, stretch):
        for k in range(len(columns)):
            for i in range(top, min(top + stretch, stop)):
                out[k, i] = (X[i, columns[k]] - center[k]) * factor[k]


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
    base: Floats,
    shift: Array,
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
