"""The change in the rows' gradient as eta shifts, for the families that have it in closed form.

That is several times quicker than evaluating the loss anew. Like all in single precision, it only
steers.
"""

from rbridge.arrays import Floats

from ..constants import LANE_CHANGE, SMALL_SINGLE
from ..engine.links import GAUSSIAN, POISSON
from ..engine.loss import Loss
from ..engine.shared_algebra import count_stretches, stretch_cells
from ..machine import Lanes, Team, entry, kernel, larger, read, share, single, smaller, write
from .products import Array

CLOSED_FORMS = ("gaussian", "binomial", "poisson")

# With so many halvings and terms, the series is exact to a single's rounding up to that shift.
_HALVINGS, _TERMS, _LONGEST_SHIFT = 6, 7, 30.0


@entry
def shift_to_change(shift: Array, gradient: Floats, loss: Loss, team: Team) -> None:
    """Replace a shift by the change that it makes in a gradient. Both have a lane to a row."""
    share(
        team, LANE_CHANGE * loss.n, count_stretches(loss.n), _change_rows, (shift, gradient, loss)
    )


@kernel
def _change_rows(first: int, end: int, shift: Array, gradient: Floats, loss: Loss) -> None:
    start, stop = stretch_cells(first, end, loss.n)
    if loss.family == GAUSSIAN:
        for i in range(start, stop):
            write(shift, i, read(shift, i) * loss.weights[i])
        return
    for i in range(start, stop):  # a loop of its own, so that the processor can overlap its turns
        write(shift, i, _expm1(read(shift, i)))
    for i in range(start, stop):
        events, growth = loss.weights[i] * loss.y[i], read(shift, i)
        mean = single(read(gradient, i) + events)
        if loss.family == POISSON:
            write(shift, i, mean * growth)
        else:  # it is the odds that grow. Both chances are times the weight.
            rest = single(loss.weights[i] - events - read(gradient, i))
            total = larger(rest + mean * (1.0 + growth), SMALL_SINGLE)
            write(shift, i, mean * growth * (rest / total))


@kernel
def _expm1(x: Lanes) -> Lanes:
    """Return exp(x) − 1: sum the series at a fraction of x, and double that again and again."""
    small = smaller(larger(x, -_LONGEST_SHIFT), _LONGEST_SHIFT) * 0.5**_HALVINGS
    result = small * (1 / _TERMS)
    for term in range(_TERMS - 1, 0, -1):
        result = (result + 1.0) * (small * (1 / term))
    for _ in range(_HALVINGS):
        result = result * (result + 2.0)
    return result
