"""``rbridge.ConvergenceWarning`` is scikit-learn's, so that one filter serves both."""

from sklearn.exceptions import ConvergenceWarning

__all__ = ["ConvergenceWarning"]
