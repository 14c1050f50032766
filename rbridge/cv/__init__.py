"""Cross-validation: the folds, the measures, the run and its result."""

from .result import CVPath
from .run import cross_validate, cv_path

__all__ = ["CVPath", "cross_validate", "cv_path"]
