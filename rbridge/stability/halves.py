"""What a penalty selects first on each of many halves of the patients."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..cv.folds import read_folds
from ..inputs import is_sparse
from ..parallel import run_jobs, workers_for_long_jobs
from ..penalties import Penalty
from ..problem import Task, pose
from ..problem.grid import default_grid
from ..problem.norms import resolve_penalty
from ..progress import counted
from ..solving import Continuation, Fit

# Only the order of entry matters, so a coarse grid and a loose fit will do.
# The grid is fitted a block at a time, until enough have entered.
_N_LAMBDAS, _BLOCK = 20, 5
_TOL = 1e-2
_HALVES_PER_JOB = 10


class Frequencies(NamedTuple):
    """The share of the halves that selected each candidate, and each column."""

    candidates: Floats  # the groups if there are any, and otherwise the columns
    columns: Floats


def count_candidates(task: Task) -> int:
    return len(task.groups) if task.groups else int(task.selectable.sum())


def selection_frequencies(
    task: Task,
    penalty: Penalty,
    q: int,
    n_pairs: int,
    patients: Ints | None,
    random_state: Any,
    n_jobs: int | None,
) -> Frequencies:
    """Split the patients in two ``n_pairs`` times, and select ``q`` candidates on each half."""
    rng = np.random.default_rng(random_state)
    pairs = [read_folds(2, task.X, task.outcome, rng, patients) for _ in range(n_pairs)]
    halves = [fold.train for pair in pairs for fold in pair]
    penalty = resolve_penalty(task, penalty, min(map(len, halves)))
    batches = [halves[k : k + _HALVES_PER_JOB] for k in range(0, len(halves), _HALVES_PER_JOB)]
    job = partial(_select_on_each, _in_single_precision(task), penalty, q)
    prefer = workers_for_long_jobs(task.backend)
    candidates = np.zeros(len(task.groups) if task.groups else task.X.shape[1])
    columns = np.zeros(task.X.shape[1])
    for batch in counted(run_jobs(job, batches, n_jobs, prefer), "stability", len(batches)):
        for chosen, their_columns in batch:
            candidates[chosen] += 1
            columns[their_columns] += 1
    return Frequencies(candidates / len(halves), columns / len(halves))


def _in_single_precision(task: Task) -> Task:
    """Halve the memory that each half copies and reads. Standardising first keeps all digits."""
    if task.backend != "native" or is_sparse(task.X) or not (task.standardize and task.centered):
        return replace(task)  # without what it remembers, which a worker process would be sent
    design, X = task.start.design, np.empty(task.X.shape, np.float32)
    for row, values in zip(X, task.X, strict=True):
        row[:] = (values - design.center) / design.scale * design.varies
    return replace(task, X=X)


def _select_on_each(
    task: Task, penalty: Penalty, q: int, halves: list[Ints]
) -> list[tuple[Ints, Ints]]:
    return [first_to_enter(task.subset(rows), penalty, q) for rows in halves]


def first_to_enter(task: Task, penalty: Penalty, q: int) -> tuple[Ints, Ints]:
    """Return the first ``q`` candidates to enter the path, and their columns that had entered.

    Of those that enter between the same two λ values, the largest come first.
    """
    try:
        task.start  # noqa: B018
    except ValueError:  # the covariates fit this half perfectly, and leave nothing to select
        return np.empty(0, np.int64), np.empty(0, np.int64)
    problem = pose(task, penalty)
    grid = default_grid(problem, _N_LAMBDAS)
    path = Continuation(problem, _TOL, automatic=True)
    block = len(grid) if problem.form.start == "smaller λ" or task.backend == "r" else _BLOCK
    entered = np.zeros(len(task.groups) if task.groups else task.X.shape[1], bool)
    found = []
    for start in range(0, len(grid), block):
        fit = path.extend(grid[start : start + block])
        if not len(fit.lambdas):
            break
        owners, columns, squares = _by_candidate(fit)
        active = squares > 0
        room, reached = q - np.count_nonzero(entered), len(squares)
        new, entries = _in_order_of_entry(owners, squares * ~entered[owners])
        entered[new[:room]] = True
        if len(new) >= room:
            reached = entries[room - 1] + 1
        found.append(columns[active[:reached].any(axis=0) & entered[owners]])
        if len(new) >= room:
            break
    return np.flatnonzero(entered), np.unique(np.concatenate([np.empty(0, np.int64), *found]))


def _in_order_of_entry(owners: Ints, squares: Floats) -> tuple[Ints, Ints]:
    """Return the candidates that are nonzero somewhere, and the row at which each first is."""
    candidates, place = np.unique(owners, return_inverse=True)
    sizes = np.zeros((len(candidates), len(squares)))
    np.add.at(sizes, place, squares.T)
    entries = (sizes > 0).argmax(axis=1)
    at_entry = sizes[np.arange(len(candidates)), entries]
    order = np.lexsort((-at_entry, entries))
    order = order[at_entry[order] > 0]
    return candidates[order], entries[order]


def _by_candidate(fit: Fit) -> tuple[Ints, Ints, Floats]:
    """Return each penalised term's candidate, its column, and its squared size at each λ."""
    task, layout, entries = fit.problem.task, fit.problem.layout, fit.solution.entries
    penalized = entries < layout.n_penalized
    entries, squares = entries[penalized], (fit.solution.values**2).sum(axis=1)[:, penalized]
    columns = layout.columns[entries]
    if task.groups is None:
        return columns, columns, squares
    if layout.groups is not None:
        return layout.groups[layout.owner[entries]], columns, squares
    # The penalty saw no groups, so a column speaks for all the groups that it lies in.
    place = np.full(task.X.shape[1], -1)
    place[columns] = np.arange(len(columns))
    used = place[task.groups.columns] >= 0
    columns = task.groups.columns[used]
    return task.groups.owner[used], columns, squares[:, place[columns]]
