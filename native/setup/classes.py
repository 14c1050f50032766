"""Builds the factors of a large multinomial model, one for each class."""

import numpy as np

from rbridge.inputs import is_sparse

from ..constants import LARGEST_FACTOR
from ..engine.couplings import UNCOUPLED
from ..engine.preconditioner.divided_columns import DividedColumns
from ..engine.preconditioner.factor import LANE_STARTS, ROW_STARTS, Factor
from ..engine.preconditioner.group_factors import GroupFactors
from ..engine.state import State
from ..machine import WIDTH
from .program import Program


def class_factors(program: Program, state: State) -> GroupFactors:
    """Return empty factors without their cells, or none if the program does not call for them."""
    factor = Factor(rows=ROW_STARTS, lanes=LANE_STARTS)
    classes = GroupFactors(divided=DividedColumns(), factor=factor)
    if not _suits_classes(program, state):
        return classes
    count, size = program.outputs, program.n_entries
    classes.starts = size * np.arange(count + 1)
    classes.cell_starts = ROW_STARTS[size] * np.arange(count + 1)
    classes.allocate(count, "sizes")
    classes.reserve(count * size, "places coordinates new_places")
    classes.reserve(size, "given solved")
    factor.reserve(size, "panel carry")
    factor.reserve(WIDTH * (size + WIDTH), "new_rows halves")
    return classes


def _suits_classes(program: Program, state: State) -> bool:
    """Each class must fit in a factor, and all together not. Sparse columns need none."""
    size = program.n_entries
    if size > min(LARGEST_FACTOR, state.loss.n) or program.outputs * size <= LARGEST_FACTOR:
        return False
    plain = state.coupling.kind == UNCOUPLED and not state.penalty.has_norms
    return plain and program.outcome.family == "multinomial" and not is_sparse(program.design.X)
