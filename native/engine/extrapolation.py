"""Continues the path through its last fits, by a polynomial of the degree that predicted best.

Each active coordinate has a history of Krogh's modified divided differences: its last value, and
then the term that each further degree adds to the prediction. Where coordinates come and go, the
higher terms do not shrink, and the polynomial is a line.
"""

from ..constants import EXTRAPOLATION_GAIN, MOST_DEGREE
from ..machine import WIDTH, FloatVector, Struct, kernel
from .algebra import clear
from .working_set import ActiveSet


class Extrapolation(Struct):
    """Vectors are by degree."""

    known: int  # the highest degree that the histories hold
    spans: FloatVector  # back to each earlier λ, in lengths of the last step of the grid
    factors: FloatVector  # scratch: what turns a difference into a term of the next prediction
    squares: FloatVector  # scratch: of each term, summed over the coordinates


@kernel
def start_history(active: ActiveSet, i: int, value: float) -> None:
    """Take a coordinate to have had one value at every earlier λ."""
    clear(active.history[WIDTH * i :][:WIDTH])
    active.history[WIDTH * i] = value


@kernel
def extrapolate(past: Extrapolation, active: ActiveSet, ratio: float, curved: bool) -> None:
    """Add beta to the history, and aim at the next λ, which is ``ratio`` steps further on."""
    terms = min(past.known + 1, MOST_DEGREE + 1) if curved and ratio else 1
    past.known, past.factors[1] = terms if ratio else 0, ratio
    for degree in range(2, terms + 1):
        further = (ratio + past.spans[degree - 1]) / past.spans[degree]
        past.factors[degree] = past.factors[degree - 1] * further
    for degree in range(terms + 1, 1, -1):
        past.spans[degree] = 1 + past.spans[degree - 1] / ratio if ratio else 0.0
    past.spans[1] = 1.0
    clear(past.squares)
    for i in range(active.size):
        history = active.history[WIDTH * i :]
        difference, history[0] = active.beta[i] - history[0], active.beta[i]
        for degree in range(1, terms + 1):
            term = past.factors[degree] * difference
            difference, history[degree] = difference - history[degree], term
            past.squares[degree] += term * term
    best = 1  # a term is about the error of the degree before it
    while (
        best + 1 < terms and past.squares[best + 2] < EXTRAPOLATION_GAIN**2 * past.squares[best + 1]
    ):
        best += 1
    for i in range(active.size):
        active.direction[i] = 0.0
        for degree in range(1, best + 1):
            active.direction[i] += active.history[WIDTH * i + degree]
