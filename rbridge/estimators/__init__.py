"""scikit-learn estimators over ``cv_path`` and ``fit_path``."""

from .classifier import SparseClassifier
from .cox import SparseCox
from .regressor import SparseRegressor

__all__ = ["SparseClassifier", "SparseCox", "SparseRegressor"]
