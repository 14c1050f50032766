"""AIC, BIC and the extended BIC along a path."""

from .scores import Criteria, criteria_path

__all__ = ["Criteria", "criteria_path"]
