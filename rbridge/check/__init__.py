"""Checking a fit against R, and checking R itself."""

from .agreement import Agreement
from .diagnosis import Diagnosis, doctor
from .run import check_against_r

__all__ = ["Agreement", "Diagnosis", "check_against_r", "doctor"]
