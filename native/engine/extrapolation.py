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
    past.known = terms if ratio else 0
    _advance_grid(past, ratio, terms)
    clear(past.squares)
    for i in range(active.size):
        history = active.history[WIDTH * i :]
        difference, history[0] = active.beta[i] - history[0], active.beta[i]
        for degree in range(1, terms + 1):
            term = past.factors[degree] * difference
            difference, history[degree] = difference - history[degree], term
            past.squares[degree] += term * term
    best = _best_degree(past, terms)
    for i in range(active.size):
        active.direction[i] = 0.0
        for degree in range(1, best + 1):
            active.direction[i] += active.history[WIDTH * i + degree]


@kernel
def _advance_grid(past: Extrapolation, ratio: float, terms: int) -> None:
    """Set ``factors`` for the next step, and then measure ``spans`` from its end."""
    past.factors[1] = ratio
    for degree in range(2, terms + 1):
        further = (ratio + past.spans[degree - 1]) / past.spans[degree]
        past.factors[degree] = past.factors[degree - 1] * further
    for degree in range(terms + 1, 1, -1):
        past.spans[degree] = 1 + past.spans[degree - 1] / ratio if ratio else 0.0
    past.spans[1] = 1.0


@kernel
def _best_degree(past: Extrapolation, terms: int) -> int:
    """Return the degree past which the error stops falling. The next term shows that error."""
    for degree in range(1, terms - 1):
        if not past.squares[degree + 2] < EXTRAPOLATION_GAIN**2 * past.squares[degree + 1]:
            return degree
    return max(terms - 1, 1)
