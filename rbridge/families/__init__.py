"""Outcomes, and their losses in plain numpy."""

from .outcome import Binomial, Gaussian, Multinomial, Outcome, Poisson, inverse_link
from .reading import FAMILIES, read_offset, read_outcome, require_matching_offset
from .survival import Cox

__all__ = [
    "FAMILIES",
    "Binomial",
    "Cox",
    "Gaussian",
    "Multinomial",
    "Outcome",
    "Poisson",
    "inverse_link",
    "read_offset",
    "read_outcome",
    "require_matching_offset",
]
