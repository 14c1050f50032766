"""A copy of a large X in 16-bit integers, for the screening passes, which wait on memory."""

import numpy as np
from numpy.typing import NDArray

from rbridge.arrays import Floats
from rbridge.inputs import is_sparse
from rbridge.problem import Design

from ..constants import COARSE_AFTER, COARSE_CELLS, COARSE_RANGE, COSINE_ROUNDING, TALL
from ..engine.columns import StandardColumns
from ..engine.screening import Screen
from ..engine.storage import wrap
from ..machine import entry, padded
from .program import Program

_LARGEST = np.iinfo(np.int16).max


def suits_coarse_copy(design: Design) -> bool:
    """Tall data take few passes, since their columns soon enter."""
    X, (n, p), (fewest, most) = design.X, design.X.shape, COARSE_CELLS
    return n < TALL * p and fewest <= n * p <= most and X.dtype == np.float64 and not is_sparse(X)


def screen_on_original(screen: Screen, columns: StandardColumns, program: Program) -> None:
    """Let the passes read X itself, until so many more have been made that a coarse copy pays."""
    screen.storage, screen.center = columns.storage, columns.center
    screen.factor, screen.coarse = columns.inverse_scale, False
    if suits_coarse_copy(program.design):
        screen.pause_at = max(screen.passes, program.outputs) + COARSE_AFTER * program.outputs


def screen_on_coarse_copy(screen: Screen, design: Design, outputs: int) -> None:
    """Let the passes read the copy. No cell is off by more than half a step, so no cosine is."""
    X, lengths = design.X, np.sqrt(design.mean_square)
    by_column, copy = X.flags.f_contiguous, np.empty_like(X, np.int16)
    lines, out = (X.T, copy.T) if by_column else (X.view(), copy)
    lines.flags.writeable = False  # so that one compilation serves
    to_unit = np.divide(1, design.scale * lengths, out=np.zeros(len(lengths)), where=design.varies)
    step = COARSE_RANGE / _LARGEST
    while not _round(out, lines, design.center, to_unit / step, by_column):
        step *= COARSE_RANGE
    screen.storage, screen.center = wrap(copy), np.zeros(len(lengths))
    screen.factor, screen.coarse, screen.pause_at = step * lengths, True, 0
    screen.reserve(outputs * padded(len(X)), "single_vectors")
    screen.reserve(outputs * len(lengths), "single_products")
    # Each term of a sum in single precision may round it once more.
    screen.rounding = COSINE_ROUNDING * (len(X) + 1) + step / 2


@entry
def _round(
    out: NDArray[np.int16], lines: Floats, center: Floats, factor: Floats, by_column: bool
) -> bool:
    """Standardise and round each column, or each row. Returns False if a cell does not fit."""
    for line in range(len(lines)):
        beyond = 0
        for i in range(lines.shape[1]):
            if by_column:
                value = (lines[line, i] - center[line]) * factor[line]
            else:
                value = (lines[line, i] - center[i]) * factor[i]
            beyond += abs(value) > _LARGEST
            out[line, i] = np.int32(np.rint(value))
        if beyond:
            return False
    return True
