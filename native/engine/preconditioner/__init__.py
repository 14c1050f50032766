"""An approximate inverse of the Hessian ``Z'WZ + D`` on the active set, in the form that pays best.

W is the loss's Hessian in eta, and D the penalty's. DIAGONAL costs nothing to keep. PRIMAL factors
the whole matrix. DUAL factors the n x n matrix of Woodbury's identity, for more than n active
coordinates. BY_CLASS factors each class's part of a large multinomial model. A factor is updated as
coordinates come and go, and is built anew once the steps lost to its age have cost as much.
"""

from .shared import BY_CLASS, DIAGONAL, DUAL, PRIMAL, Preconditioner, loss_curvature
from .upkeep import choose_form, forget_leaving, precondition, prepare

__all__ = [
    "BY_CLASS",
    "DIAGONAL",
    "DUAL",
    "PRIMAL",
    "Preconditioner",
    "choose_form",
    "forget_leaving",
    "loss_curvature",
    "precondition",
    "prepare",
]
