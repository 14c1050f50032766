"""pcLasso's quadratic term, laid out for the engine."""

import numpy as np

from rbridge.problem.components import Quadratic

from ..constants import BATCH, LARGEST_FACTOR
from ..engine.couplings import QUADRATIC, Coupling
from ..engine.preconditioner.divided_columns import DividedColumns
from ..engine.preconditioner.factor import ROW_STARTS, Factor
from ..engine.preconditioner.group_factors import GroupFactors
from ..machine import WIDTH, as_array, padded
from .program import Program


def quadratic_coupling(program: Program, quadratic: Quadratic) -> Coupling:
    """Return the term, with each group's root stored column by column."""
    parts, outputs = quadratic.components, np.arange(program.outputs)[:, None]
    ranks, sizes = np.array([part.axes.shape for part in parts]).T
    rows = padded(ranks)
    cells = np.append(0, np.cumsum(rows * sizes))
    coupling = Coupling(
        kind=QUADRATIC, group_rows=np.append(0, np.cumsum(np.tile(rows, len(outputs))))
    )
    coupling.allocate(cells[-1], "roots")
    coupling.allocate(coupling.group_rows[-1], "rows")
    diagonal = np.empty(program.n_penalized)
    for k, first in enumerate((np.cumsum(sizes) - sizes).tolist()):
        root = as_array(coupling.roots)[cells[k] : cells[k + 1]].reshape(sizes[k], rows[k])
        root[:, : ranks[k]] = quadratic.root(k).T
        diagonal[first : first + sizes[k]] = np.einsum("ij,ij->i", root, root)
    lengths = np.repeat(rows, sizes)
    groups = np.repeat(np.arange(len(parts)), sizes) + len(parts) * outputs
    coupling.root_start = program.per_coordinate(np.cumsum(lengths) - lengths)
    coupling.group = program.per_coordinate(groups, -1)
    coupling.diagonal = program.per_coordinate(diagonal)
    coupling.starts = np.append(0, np.cumsum(np.tile(sizes, len(outputs))))
    coupling.reserve(len(coupling.starts), "ends")
    coupling.reserve(coupling.starts[-1], "members member_roots")
    coupling.reserve(coupling.starts[-1], "member_values")
    coupling.allocate(len(coupling.group), "gradient")
    return coupling


def group_factors(coupling: Coupling, outputs: int) -> GroupFactors:
    """Return empty factors, one for each group."""
    group = as_array(coupling.group)
    sizes, ranks = np.bincount(group[group >= 0]), np.diff(as_array(coupling.group_rows))
    # A wide group has more active coordinates than its rank only in passing.
    capacities = np.minimum(np.minimum(sizes, ranks + 2 * BATCH), LARGEST_FACTOR)
    factors = GroupFactors(
        divided=DividedColumns(ends=np.zeros(outputs + 1, np.int64)),
        factor=Factor(rows=ROW_STARTS),
        starts=np.append(0, np.cumsum(capacities)),
        cell_starts=np.append(0, np.cumsum(ROW_STARTS[capacities])),
    )
    factors.factor.reserve(factors.cell_starts[-1], "cells")
    factors.factor.reserve(max(capacities.max(), WIDTH), "panel carry")
    factors.allocate(len(capacities), "sizes")
    factors.reserve(factors.starts[-1], "places coordinates")
    factors.reserve(capacities.max(), "given solved")
    factors.reserve(len(group), "new_places")
    return factors
