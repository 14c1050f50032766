"""The state of one batch, and what a way of minimising it must offer."""

from dataclasses import dataclass
from typing import Protocol

from rbridge.arrays import Floats

from .rows import Anchor
from .working_columns import WorkingColumns


@dataclass
class Batch:
    """Each λ's Hessian in the rows is taken to be the shared weights, times its own ``scales``."""

    working: WorkingColumns
    anchor: Anchor
    lambdas: Floats
    tolerances: Floats
    scales: Floats
    beta: Floats  # by working entry

    @property
    def levels(self) -> Floats:
        """The penalty's factors, if each loss is divided by its scale."""
        return self.lambdas / self.scales

    def at_anchor(self) -> tuple[Floats, Floats]:
        """Return the anchor's working coefficients, and their gradients over the scales."""
        entries = self.working.entries
        return self.anchor.beta[entries], self.anchor.gradient[entries] / self.scales

    def gradient(self) -> Floats:
        """Return the working entries' gradient at ``beta``."""
        return self.working.gradient(self.anchor, self.working.shift(self.anchor, self.beta))

    def excess(self, gradient: Floats, aims: Floats) -> float:
        """Return the largest residual over its aim."""
        residuals = self.working.terms.residuals(self.beta, gradient, self.lambdas)
        return float((residuals.by_lane / aims).max())


class Minimiser(Protocol):
    def run(self, batch: Batch, aims: Floats) -> bool:
        """Improve the batch's ``beta`` for a while. Return whether it is worth going on."""
