"""Changes of variables that leave the engine a smaller or a plainer problem."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.problem import Design, Problem

from .program import Program

Restore: TypeAlias = Callable[[Solution], Solution]
Expand: TypeAlias = Callable[[int, Floats], Floats]


def substitute(problem: Problem) -> tuple[Program, Restore]:
    """Return the program to solve, and the way back from its solution to the problem's."""
    program, layout, spans = Program.of(problem), problem.layout, problem.spans
    if not spans:
        return program, lambda solution: solution

    def expand(k: int, coordinates: Floats) -> Floats:
        return spans[k].coefficients(coordinates, problem.design, layout.columns[layout.block(k)])

    program = _on_new_columns(program, [span.basis for span in spans])
    program = replace(program, sizes=np.diff(program.starts))
    return program, lambda solution: _expanded(solution, program, problem, expand)


def _plain(X: Floats, mean_square: Floats) -> Design:
    p = X.shape[1]
    return Design(X, np.zeros(p), np.ones(p), mean_square, np.ones(p, bool))


def _on_new_columns(program: Program, blocks: list[Floats]) -> Program:
    """Give each block other columns, which come as rows."""
    rows = np.concatenate([*blocks, program.design.rows(program.columns[program.n_penalized :])])
    starts = np.cumsum([0, *map(len, blocks)])
    mean_square = np.einsum("ij,ij,j->i", rows, rows, program.outcome.weights)
    return replace(
        program,
        design=_plain(rows.T, mean_square),
        columns=np.arange(len(rows)),
        starts=starts,
        l1=np.zeros(starts[-1]),
        ridge=np.zeros(starts[-1]),
        known_gradient=None,
    )


def _expanded(solution: Solution, program: Program, problem: Problem, expand: Expand) -> Solution:
    """Turn coefficients of new columns into those of each block's own."""
    layout, (length, outputs, _) = problem.layout, solution.values.shape
    order = np.argsort(solution.entries)
    found, values = solution.entries[order], solution.values.take(order, axis=-1)
    edges = np.searchsorted(found, program.starts)
    active = edges[1:] > edges[:-1]
    entries = layout.entries_of(active)
    expanded, filled = np.empty((length * outputs, len(entries))), 0
    values = values.reshape(length * outputs, len(found))
    for k in np.flatnonzero(active).tolist():
        coordinates = np.zeros((len(values), program.starts[k + 1] - program.starts[k]))
        part = slice(edges[k], edges[k + 1])
        coordinates[:, found[part] - program.starts[k]] = values[:, part]
        expanded[:, filled : filled + layout.sizes[k]] = expand(k, coordinates)
        filled += layout.sizes[k]
    expanded[:, filled:] = values[:, edges[-1] :] if len(values) else 0
    return replace(
        solution, entries=entries, values=expanded.reshape(length, outputs, len(entries))
    )
