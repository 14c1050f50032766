"""An approximate inverse of the Hessian ``Z'WZ + D`` on the face, in the form that pays best.

DIAGONAL costs nothing to keep. PRIMAL factors the whole matrix. DUAL factors the n x n matrix of
Woodbury's identity, for faces wider than n. A factor follows the face as coordinates come and go,
and is built anew once the steps lost to its age have cost as much as that would.
"""

from .state import DIAGONAL, DUAL, PRIMAL, Preconditioner, own_curvature
from .upkeep import choose_mode, forget_leaving, precondition, prepare, step_cost

__all__ = [
    "DIAGONAL",
    "DUAL",
    "PRIMAL",
    "Preconditioner",
    "choose_mode",
    "forget_leaving",
    "own_curvature",
    "precondition",
    "prepare",
    "step_cost",
]
