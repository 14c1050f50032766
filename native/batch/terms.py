"""The penalty on a batch. Arrays have a row for each entry, and a lane for each λ."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Flags, Floats, Ints

from ..constants import SMALL
from ..machine import (
    LANES,
    Lanes,
    entry,
    kernel,
    larger,
    largest,
    read,
    smaller,
    square_root,
    where_zero,
    with_sign,
    write,
    zeros_for,
)
from ..setup.program import Program
from .products import Array


class Terms(NamedTuple):
    """The weights of a convex penalty. An entry that is under no norm is a block of its own."""

    l1: Floats  # by entry
    ridge: Floats
    starts: Ints  # of the blocks
    norm: Floats  # by block
    scale: Floats  # what a block's residual is divided by

    @classmethod
    def of(cls, program: Program) -> Terms:
        free = program.n_entries - program.n_penalized
        l1, ridge = (np.append(each, np.zeros(free)) for each in (program.l1, program.ridge))
        if not program.norm.any():
            return cls(l1, ridge, np.arange(len(l1) + 1), np.zeros(len(l1)), np.ones(len(l1)))
        starts = np.append(program.starts, program.n_penalized + 1 + np.arange(free))
        scale = np.append(np.sqrt(program.sizes), np.ones(free))
        return cls(l1, ridge, starts, np.append(program.norm, np.zeros(free)), scale)

    def take(self, blocks: Ints) -> tuple[Terms, Ints]:
        """Return the terms of some blocks in the given order, and which entries those hold."""
        sizes = self.starts[blocks + 1] - self.starts[blocks]
        starts = np.append(0, np.cumsum(sizes))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[blocks] - starts[:-1], sizes)
        terms = self.l1[entries], self.ridge[entries], starts, self.norm[blocks], self.scale[blocks]
        return Terms(*terms), entries

    def block_means(self, values: Floats) -> Floats:
        """Give each entry the mean of its block."""
        sizes = np.diff(self.starts)
        return np.repeat(np.add.reduceat(values, self.starts[:-1]) / sizes, sizes)

    def any_in_block(self, flags: Flags) -> Flags:
        return np.asarray(np.logical_or.reduceat(flags, self.starts[:-1]))

    def nearest_slopes(self, beta: Floats, gradient: Floats, lambdas: Floats) -> Floats:
        """Return the penalty's subgradient that comes nearest to cancelling the gradient."""
        limits = self.l1[:, None] * lambdas
        slopes = np.where(beta == 0, np.clip(-gradient, -limits, limits), np.sign(beta) * limits)
        if self.norm.any():
            firsts, sizes = self.starts[:-1], np.diff(self.starts)
            nonzero = self.any_in_block(beta != 0)
            along = np.where(nonzero.repeat(sizes, axis=0), beta, -gradient - slopes)
            lengths = np.sqrt(np.add.reduceat(along**2, firsts))
            factors = self.norm[:, None] * lambdas / np.maximum(lengths, SMALL)
            slopes += along * np.where(nonzero, factors, np.minimum(factors, 1)).repeat(sizes, 0)
        return np.asarray(slopes + self.ridge[:, None] * lambdas * beta)

    def violations(self, gradient: Floats, lam: float) -> Floats:
        """Return each block's residual at one λ, if the block were zero."""
        left = np.maximum(np.abs(gradient) - lam * self.l1, 0)
        if not self.norm.any():
            return left
        lengths = np.sqrt(np.add.reduceat(left**2, self.starts[:-1]))
        return np.asarray(np.maximum(lengths - lam * self.norm, 0) / self.scale)

    def residuals(self, beta: Floats, gradient: Floats, lambdas: Floats) -> Residuals:
        """Measure the distance from optimal. The fits and their gradients must be finite."""
        found = Residuals(np.empty(len(self.norm)), np.empty(LANES))
        _measure(found, self, beta, gradient, lambdas)
        return found


class Residuals(NamedTuple):
    """The largest residual of each block over the λ values, and of each λ over the blocks."""

    by_block: Floats
    by_lane: Floats


@entry
def _measure(out: Residuals, terms: Terms, beta: Floats, gradient: Floats, lambdas: Floats) -> None:
    lam, worst = read(lambdas, 0), zeros_for(beta)
    for k in range(len(terms.norm)):
        start, stop, radius = terms.starts[k], terms.starts[k + 1], lam * terms.norm[k]
        squares, radial, summed = zeros_for(beta), zeros_for(beta), zeros_for(beta)
        if terms.norm[k]:
            for j in range(start, stop):
                squares += read(beta, j) * read(beta, j)
            radial = where_zero(squares, 0.0, radius / square_root(squares))
        left = summed
        for j in range(start, stop):
            b, slope = read(beta, j), lam * terms.l1[j]
            smooth = read(gradient, j) + (lam * terms.ridge[j] + radial) * b
            at_zero = larger(abs(smooth) - slope, 0.0)
            left = where_zero(b, at_zero, abs(smooth + with_sign(slope, b)))
            summed += left * left
        if terms.norm[k] or stop > start + 1:
            left = larger(square_root(summed) - where_zero(squares, radius, 0.0), 0.0)
        left = left * (1 / terms.scale[k])
        out.by_block[k], worst = largest(left), larger(left, worst)
    write(out.by_lane, 0, worst)


@kernel
def shrink(value: Lanes, step: Lanes, l1: float, ridge: float) -> Lanes:
    """Return the proximal point of one entry's own terms, for ``step`` times λ."""
    value -= smaller(larger(value, step * -l1), step * l1)
    return value / (1.0 + step * ridge) if ridge else value


@kernel
def proximal_map(values: Floats, first: int, terms: Terms, k: int, step: Lanes) -> None:
    """Shrink block k, which is in the rows of ``values`` from ``first`` on, by ``step`` times λ."""
    start, size = terms.starts[k], terms.starts[k + 1] - terms.starts[k]
    squares = zeros_for(values)
    for i in range(size):
        value = shrink(read(values, first + i), step, terms.l1[start + i], terms.ridge[start + i])
        write(values, first + i, value)
        squares += value * value
    if terms.norm[k]:
        kept = larger(1.0 - step * terms.norm[k] / square_root(squares), 0.0)
        for i in range(first, first + size):
            write(values, i, kept * read(values, i))


@kernel
def proximal_step(
    beta: Floats, trial: Floats, change: Array, terms: Terms, k: int, bound: float, levels: Floats
) -> Lanes:
    """Move block k by a proximal-gradient step, given a bound on its curvature.

    ``trial`` holds its gradient, and is overwritten. The move is left in ``change``. Returns the
    square of the residual that the move amounts to.
    """
    start, size = terms.starts[k], terms.starts[k + 1] - terms.starts[k]
    step, squares = 1 / bound, zeros_for(beta)
    for i in range(size):
        write(trial, i, read(beta, start + i) - read(trial, i) * step)
    proximal_map(trial, 0, terms, k, read(levels, 0) * step)
    for i in range(size):
        move = read(trial, i) - read(beta, start + i)
        write(beta, start + i, read(trial, i))
        write(change, i, move)
        squares += move * move
    in_gradient: float = bound / terms.scale[k]
    return squares * in_gradient**2
