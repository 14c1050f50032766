"""The loss at each λ of a batch."""

from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats
from rbridge.families import Outcome

from ..constants import LANE_ELEMENT, ROW_SECTIONS, ROW_STRETCH
from ..engine.algebra import assign
from ..engine.cox import Risks
from ..engine.links import COX
from ..engine.loss import Loss, deviance, evaluate, freeze_curvature
from ..machine import LANES, Team, aligned_zeros, as_array, entry, kernel, share
from ..setup.losses import assemble_loss
from .changes import CLOSED_FORMS, shift_to_change
from .products import Array

GRADIENT, CHANGE, CURVATURE, DEVIANCE = range(4)
_NO_SHIFT = np.empty((0, LANES), np.float32)


def require_finite(*arrays: Floats) -> None:
    """End a batch that has diverged, or has left the range of single precision."""
    if not np.isfinite(sum(array.sum() for array in arrays)):
        raise FloatingPointError("the batch has diverged")


class Anchor(NamedTuple):
    """Fits whose gradients were taken in double precision. Near them, single precision will do."""

    beta: Floats  # (entries, lanes)
    gradient: Floats
    eta: Floats  # (lanes, n), without the offset
    in_rows: Floats  # (n, lanes): the gradient in eta

    def last(self) -> Anchor:
        """Return the last fit in every lane."""
        by_lane = self.beta, self.gradient, self.in_rows
        beta, gradient, in_rows = (each[:, -1:].repeat(LANES, axis=1) for each in by_lane)
        return Anchor(beta, gradient, self.eta[-1:].repeat(LANES, axis=0), in_rows)


class Rows:
    """The loss of an outcome with one output.

    It is evaluated a stretch of rows at a time, which stays in cache for every λ, and which threads
    can share. Cox's rows depend on each other, so they are one stretch.
    """

    def __init__(self, outcome: Outcome, team: Team) -> None:
        whole = self._whole = assemble_loss(outcome)
        self._offset, self.n, self.team = as_array(whole.eta).copy(), whole.n, team
        self._in_closed_form = outcome.family in CLOSED_FORMS
        in_stretches = whole.family != COX and self.n > ROW_STRETCH
        self._losses = tuple(
            _stretch_of(whole) if in_stretches else whole for _ in range(ROW_SECTIONS)
        )

    def gradient(self, eta: Floats) -> Floats:
        """Return the gradient in eta, with shape (n, lanes)."""
        out = aligned_zeros((self.n, LANES), np.float64)
        self._visit(GRADIENT, eta, _NO_SHIFT, out)
        require_finite(out, eta)
        return out

    def change_in_rows(self, anchor: Anchor, shift: Array) -> None:
        """Replace a shift of eta from the anchor by the change that it makes in the gradient."""
        if self._in_closed_form:
            shift_to_change(shift, anchor.in_rows, self._whole, self.team)
        else:
            self._visit(CHANGE, anchor.eta, shift, anchor.in_rows)

    def curvature(self, anchor: Anchor, shift: Array) -> Floats:
        """Return the curvature of each row, with shape (n, lanes)."""
        out = np.empty((self.n, LANES))
        self._visit(CURVATURE, anchor.eta, shift, out)
        return out

    def deviances(self, eta: Floats) -> Floats:
        by_stretch = np.empty((-(-self.n // self._losses[0].stride), LANES))
        self._visit(DEVIANCE, eta, _NO_SHIFT, by_stretch)
        return np.asarray(by_stretch.sum(axis=0) + self._whole.constant)

    def _visit(self, job: int, eta: Floats, shift: Array, values: Floats) -> None:
        _visit(self._losses, self._whole, self._offset, job, eta, shift, values, self.team)


def _stretch_of(whole: Loss) -> Loss:
    """Return a loss of the same family, with room for a stretch of rows."""
    loss = Loss(family=whole.family, stride=ROW_STRETCH, dispersion=whole.dispersion, risks=Risks())
    loss.allocate(ROW_STRETCH, "y weights eta mean gradient root share")
    return loss


@entry
def _visit(
    losses: tuple[Loss, ...],
    whole: Loss,
    offset: Floats,
    job: int,
    eta: Floats,
    shift: Array,
    values: Floats,
    team: Team,
) -> None:
    """Evaluate the rows at ``eta + shift``, and do a job with each λ. Each section has a loss."""
    cost = LANE_ELEMENT * whole.n if whole.stride > losses[0].stride else 0.0
    arguments = losses, whole, offset, job, eta, shift, values
    share(team, cost, len(losses), _visit_sections, arguments)


@kernel
def _visit_sections(
    first: int,
    end: int,
    losses: tuple[Loss, ...],
    whole: Loss,
    offset: Floats,
    job: int,
    eta: Floats,
    shift: Array,
    values: Floats,
) -> None:
    loss = losses[first]
    count = (whole.n + loss.stride - 1) // loss.stride
    for stretch in range(count * first // len(losses), count * end // len(losses)):
        top = stretch * loss.stride
        n = loss.n = min(loss.stride, whole.n - top)
        if count > 1:
            assign(loss.y[:n], 1.0, whole.y[top:])
            assign(loss.weights[:n], 1.0, whole.weights[top:])
        offsets, shifts = offset[top:], shift[top : top + n]
        for lane in range(LANES):
            etas = eta[lane, top:]
            for i in range(n):
                loss.eta[i] = offsets[i] + etas[i]
            for i in range(len(shifts)):
                loss.eta[i] += shifts[i, lane]
            evaluate(loss)
            if job == DEVIANCE:
                values[stretch, lane] = deviance(loss) - loss.constant
                continue
            by_row = values[top:]
            if job == GRADIENT:
                for i in range(n):
                    by_row[i, lane] = loss.gradient[i]
            elif job == CHANGE:
                for i in range(n):
                    shifts[i, lane] = loss.gradient[i] - by_row[i, lane]
            elif loss.family == COX:  # a bound on the Hessian, which is dense
                for i in range(n):
                    by_row[i, lane] = loss.weights[i] * loss.mean[i]
            else:
                freeze_curvature(loss)
                for i in range(n):
                    by_row[i, lane] = loss.root[i] * loss.root[i]
