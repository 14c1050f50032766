"""How far a fit is from optimal, in plain numpy. It shares no code with any solver."""

from .objective import objective
from .residual import kkt_residual

__all__ = ["kkt_residual", "objective"]
