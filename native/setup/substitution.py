"""Changes of variables that leave the engine a smaller or a plainer problem."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.backend import Solution
from rbridge.problem import Design, Problem

from ..constants import FARTHEST_CENTER, GRAM_LEAST_ROWS, GRAM_MOST_COLUMNS, GRAM_RANK_CUTOFF, TALL
from .gram import unit_gram
from .program import Program

type Restore = Callable[[Solution], Solution]


def substitute(problem: Problem) -> tuple[Program, Restore]:
    """Return the program to solve, and the way back from its solution to the problem's."""
    program = _on_bases(problem) if problem.spans else Program.of(problem)
    n, width = len(problem.outcome.weights), len(program.columns)
    tall = n > max(TALL * width, GRAM_LEAST_ROWS) and width <= GRAM_MOST_COLUMNS
    on_gram_root = tall and problem.outcome.traits.least_squares

    def restore(solution: Solution) -> Solution:
        if on_gram_root:  # the columns are centred, so the intercept never moves
            solution = replace(solution, intercept=solution.intercept + problem.null.intercept)
        return _from_bases(solution, program, problem) if problem.spans else solution

    return _on_gram_root(program, problem) if on_gram_root else program, restore


def plain_design(X: Floats, mean_square: Floats) -> Design:
    """Return a design whose columns are used as they stand."""
    p = X.shape[1]
    return Design(X, np.zeros(p), np.ones(p), mean_square, np.ones(p, bool))


def _on_gram_root(program: Program, problem: Problem) -> Program:
    """Squared error sees only the Gram matrix of the columns and y, so its root can stand in."""
    from scipy.linalg.lapack import dpstrf

    outcome, width = program.outcome, len(program.columns)
    gram, sizes = unit_gram(program)
    factor, pivots, rank, _ = dpstrf(gram, tol=GRAM_RANK_CUTOFF, overwrite_a=True)
    root = np.triu(factor)[:rank, np.argsort(pivots)] * sizes * np.sqrt(rank)
    return replace(
        program,
        design=plain_design(np.asfortranarray(root[:, :width]), sizes[:width] ** 2),
        outcome=replace(outcome, y=root[:, width:].T, sample_weight=np.ones(rank), offset=None),
        columns=np.arange(width),
        start=problem.null.coef,
        known_gradient=None,
    )


def is_near_center(problem: Problem) -> bool:
    """Return whether products with X keep their digits if they are centred only afterwards."""
    return centers_within(FARTHEST_CENTER, problem.design, problem.layout.columns)


def centers_within(limit: float, design: Design, columns: Ints) -> bool:
    """Return whether no column's centre is more than so many standard deviations from zero."""
    spread = design.scale[columns] * np.sqrt(design.mean_square[columns])
    return bool(np.all(np.abs(design.center[columns]) <= limit * spread))


def _on_bases(problem: Problem) -> Program:
    """Give each block the columns of its orthonormal basis."""
    program, blocks = Program.of(problem), [span.basis for span in problem.spans or ()]
    rows = np.concatenate([*blocks, program.design.rows(program.columns[program.n_penalized :])])
    starts = np.cumsum([0, *map(len, blocks)])
    free = program.design.mean_square[program.columns[program.n_penalized :]]
    mean_square = np.append(np.ones(starts[-1]), free)
    return replace(
        program,
        design=plain_design(rows.T, mean_square),
        columns=np.arange(len(rows)),
        starts=starts,
        sizes=np.diff(starts),
        l1=np.zeros(starts[-1]),
        ridge=np.repeat(problem.ridge[problem.layout.starts[:-1]], np.diff(starts)),
        known_gradient=None,
    )


def _from_bases(solution: Solution, program: Program, problem: Problem) -> Solution:
    """Turn coordinates in the bases into coefficients of each block's own columns."""
    assert problem.spans is not None
    layout, (length, outputs, _) = problem.layout, solution.values.shape
    order = np.argsort(solution.entries)
    found, values = solution.entries[order], solution.values.take(order, axis=-1)
    edges = np.searchsorted(found, program.starts)
    active = edges[1:] > edges[:-1]
    entries = layout.entries_of(active)
    expanded, filled = np.zeros((length * outputs, len(entries))), 0
    values = values.reshape(length * outputs, len(found))
    for k in np.flatnonzero(active).tolist():
        coordinates = np.zeros((len(values), program.starts[k + 1] - program.starts[k]))
        part = slice(edges[k], edges[k + 1])
        coordinates[:, found[part] - program.starts[k]] = values[:, part]
        columns = layout.columns[layout.block(k)]
        coef = problem.spans[k].coefficients(coordinates, problem.design, columns)
        expanded[:, filled : filled + len(columns)] = coef
        filled += layout.sizes[k]
    expanded[:, filled + found[edges[-1] :] - program.starts[-1]] = values[:, edges[-1] :]
    return replace(
        solution, entries=entries, values=expanded.reshape(length, outputs, len(entries))
    )
