"""The clustered-predictor study: cluster the genes, tune each model, and test it on new rows."""

from .compare import compare
from .inputs import infer_family
from .result import Study

__all__ = ["Study", "compare", "infer_family"]
