"""Solves a convex path a batch of λ values at a time. docs/algorithm.md describes the method."""

import numpy as np

from rbridge.arrays import Flags, Floats
from rbridge.inputs import is_sparse

from ..constants import (
    BATCH_GROWTH,
    BATCH_MARGIN,
    DEAD_WEIGHT,
    FIRST_LOOK,
    LEAST_ROW_WEIGHT,
    LOOK_MARGIN,
    MOST_LOOKS,
    PANEL,
    SLOPE_SPAN,
    STALE_WEIGHTS,
)
from ..machine import LANES, Team
from ..setup.program import Program, Record
from .batch import Batch, Minimiser
from .dense import DenseColumns
from .metric import Metric
from .rows import Rows
from .sparse import SparseColumns
from .splitting import Splitting
from .sweeps import Sweeps
from .terms import Terms
from .working_columns import WorkingColumns


class Batches:
    """Continues a path from two fits, of shape (entries, 2), at two λ values."""

    def __init__(self, program: Program, lambdas: Floats, fits: Floats, team: Team) -> None:
        rows, terms = self._rows, self._terms = Rows(program.outcome, team), Terms.of(program)
        self._working: WorkingColumns = (
            SparseColumns(program, rows, terms)
            if is_sparse(program.design.X)
            else DenseColumns(program, rows, terms)
        )
        self._metric = Metric(team)
        self._lambdas, beta = (each.repeat([LANES - 1, 1], axis=-1) for each in (lambdas, fits))
        self._anchor = self._working.anchor(beta, self._working.predictor(beta))

    def solve(self, lambdas: Floats, tolerances: Floats, sweeps: Sweeps | None) -> Record | None:
        """Return the fits at up to LANES further λ values, or None if any misses its tolerance.

        They are found by the sweeps, or else by splitting. One can be tried after the other.
        """
        spare = LANES - len(lambdas)  # lanes, which repeat the first λ
        lambdas, tolerances = (np.pad(each, (spare, 0), "edge") for each in (lambdas, tolerances))
        try:
            with np.errstate(all="ignore"):
                batch, minimiser = self._begin(lambdas, tolerances, spare, sweeps)
                residuals = self._converge(batch, minimiser)
        except np.linalg.LinAlgError, FloatingPointError:
            return None
        if residuals is None:
            return None
        self._lambdas, self._anchor, beta = lambdas, batch.anchor, batch.anchor.beta
        used = self._working.entries[beta[self._working.entries].any(axis=1)]
        record = Record(used, beta[used].T, residuals, self._rows.deviances(self._anchor.eta))
        return record.take(slice(spare, None))

    def _converge(self, batch: Batch, minimiser: Minimiser) -> Floats | None:
        """Descend and look at all of X in turn, until the exact residuals are within tolerance."""
        working, terms = self._working, self._terms
        lambdas, tolerances = batch.lambdas, batch.tolerances
        rough = len(working.blocks) < len(terms.norm)
        for _ in range(MOST_LOOKS):
            aims = np.maximum(FIRST_LOOK * lambdas, tolerances) if rough else tolerances
            if not minimiser.run(batch, aims):
                return None
            beta = np.zeros(batch.anchor.beta.shape)
            beta[working.entries] = batch.beta
            if rough:  # which only finds the missing columns, and so saves a pass
                eta = np.add(batch.anchor.eta, working.shift(batch.anchor, batch.beta).T, order="C")
            else:
                eta = working.predictor(beta)
            anchor = batch.anchor = working.anchor(beta, eta)
            residuals = terms.residuals(beta, anchor.gradient, lambdas)
            if not rough and (residuals.by_lane <= tolerances).all():
                return residuals.by_lane
            residuals.by_block[working.blocks], rough = 0, False
            if residuals.by_block.max() > tolerances.min():
                near = terms.residuals(beta, anchor.gradient, LOOK_MARGIN * lambdas).by_block
                near[working.blocks] = 0
                working.add(np.flatnonzero(self._strongest(near, len(working.blocks))))
            batch.beta = beta[working.entries]
        return None

    def _begin(
        self, lambdas: Floats, tolerances: Floats, spare: int, sweeps: Sweeps | None
    ) -> tuple[Batch, Minimiser]:
        """Extend the line through two of the last fits, and choose the columns."""
        terms, working, old, back = self._terms, self._working, self._anchor, -1 - SLOPE_SPAN
        span = self._lambdas[-1] - self._lambdas[back]
        ratios = (lambdas - self._lambdas[-1]) / span if span else np.zeros(LANES)
        ahead = old.gradient[:, -1] + ratios[-1] * (old.gradient[:, -1] - old.gradient[:, back])
        near = terms.violations(ahead, BATCH_MARGIN * lambdas[-1])
        dropped = self._choose_columns(terms.any_in_block(old.beta[:, -1] != 0), near)

        last, earlier = old.beta[working.entries, -1:], old.beta[working.entries, back, None]
        beta = last + ratios * (last - earlier)
        beta[(beta * last <= 0) & (working.terms.l1[:, None] > 0)] = 0
        anchor = old.last()
        curvature = self._rows.curvature(anchor, working.shift(anchor, beta))
        scales = self._refresh_weights(curvature, spare, for_free=dropped or bool(sweeps))
        batch = Batch(working, anchor, lambdas, tolerances, scales, beta)
        if sweeps:
            return batch, sweeps
        assert isinstance(working, DenseColumns)
        entering = working.terms.violations(ahead[working.entries], lambdas[-1]) > 0
        entering = entering.repeat(np.diff(working.terms.starts)) & (last[:, 0] == 0)
        level = float(np.median((lambdas / scales)[spare:]))
        return batch, Splitting(working, self._metric, beta[:, -1] != 0, entering, level)

    def _choose_columns(self, nonzero: Flags, near: Floats) -> bool:
        """Add the blocks that are nonzero, free or likely to enter. Return whether any left."""
        terms, working = self._terms, self._working
        wanted = nonzero | (terms.any_in_block(terms.l1 == 0) & (terms.norm == 0))
        wanted |= self._strongest(np.where(wanted, 0, near), int(wanted.sum()))
        if wanted.mean() > 1 - DEAD_WEIGHT and len(terms.l1) < self._rows.n:
            wanted[:] = True
        kept = wanted[working.blocks]
        dropping = bool(np.sum(~kept) > DEAD_WEIGHT * len(kept))
        if dropping:
            working.keep(kept)
        wanted[working.blocks] = False
        working.add(np.flatnonzero(wanted))
        return dropping

    def _strongest(self, violations: Floats, size: int) -> Flags:
        """Mark the violators, but no more than may join a set of this size."""
        most = int(BATCH_GROWTH * size) + PANEL
        if np.count_nonzero(violations) <= most:
            return violations > 0
        return np.asarray(violations >= np.partition(violations, -most)[-most])

    def _refresh_weights(self, curvature: Floats, spare: int, for_free: bool) -> Floats:
        """Share the rows' mean curvature, if that is free or due, and return each λ's total."""
        totals, held = np.ones(len(curvature)) @ curvature, self._working.row_weights
        weights = curvature[:, spare:] @ (1 / totals[spare:]) / (LANES - spare)
        weights += LEAST_ROW_WEIGHT / len(weights)
        if for_free or not len(held) or not np.abs(weights - held).sum() <= STALE_WEIGHTS:
            self._working.row_weights = weights
            self._metric.forget()
        return np.asarray(totals)
