"""The blocks on which a batch works, and the products with them and with all of X."""

from abc import ABC, abstractmethod

import numpy as np

from rbridge.arrays import Flags, Floats, Ints

from ..setup.program import Program
from .products import Array
from .rows import Anchor, Rows, require_finite
from .terms import Terms


class WorkingColumns(ABC):
    """Blocks keep the order in which they joined, so that a metric need only be extended."""

    def __init__(self, program: Program, rows: Rows, all_terms: Terms) -> None:
        self._program, self.rows, self._all_terms = program, rows, all_terms
        self._mean_square = np.append(program.design.mean_square[program.columns], 1.0)
        self.row_weights: Floats = np.empty(0)  # the rows' curvature, which all λ values share
        self._list(np.empty(0, np.int64))

    def add(self, blocks: Ints) -> None:
        self._list(np.append(self.blocks, blocks))

    def keep(self, kept: Flags) -> None:
        """Drop the blocks that are not marked. The marks are by place in this set."""
        self._list(self.blocks[kept])

    def anchor(self, beta: Floats, eta: Floats) -> Anchor:
        """Find every entry's gradient, by a pass over X."""
        require_finite(beta)  # a residual would pass over a NaN, as a sparse product does
        in_rows = self.rows.gradient(eta)
        return Anchor(beta, self._exact_products(in_rows), eta, in_rows)

    def shift(self, anchor: Anchor, beta: Floats) -> Array:
        """Return the change in eta from the anchor to these coefficients."""
        return self._combine((beta - anchor.beta[self.entries]).astype(np.float32))

    def gradient(self, anchor: Anchor, shift: Array) -> Floats:
        """Return the gradient after a shift of eta, which is overwritten."""
        self.rows.change_in_rows(anchor, shift)
        gradient = np.asarray(anchor.gradient[self.entries] + self._products(shift))
        require_finite(gradient)
        return gradient

    @abstractmethod
    def predictor(self, beta: Floats) -> Floats:
        """Return eta without the offset, in double precision and with shape (lanes, n)."""

    @abstractmethod
    def _exact_products(self, by_row: Floats) -> Floats:
        """Return every entry's product with some vectors, in double precision."""

    @abstractmethod
    def _combine(self, change: Array) -> Array:
        """Return ``Z change`` in single precision."""

    @abstractmethod
    def _products(self, by_row: Array) -> Array:
        """Return ``Z' by_row`` in single precision."""

    def _list(self, blocks: Ints) -> None:
        self.blocks = blocks
        self.terms, self.entries = self._all_terms.take(blocks)
        self.mean_square = self._mean_square[self.entries]
