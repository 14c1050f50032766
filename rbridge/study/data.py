"""The data of a study, from a `Cohort` or from X and y, which then pass through one."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints, Matrix
from ..cohort import Cohort
from ..cv.patients import read_patients
from ..inputs import Names, column_names, is_sparse, read_matrix, require_same_row_order
from ..preprocessing import choose_normalization, normalized
from ..problem import Task, read_task
from ..problem.task import read_penalty_factor
from .inputs import infer_family

_BLOCK_ROWS = 200  # normalised at a time, which keeps a sparse X from being dense all at once


class Given(NamedTuple):
    """The arguments of ``compare`` that a cohort holds. Each may be None."""

    y: Any
    family: str | None
    patients: Any
    sample_weight: Any
    offset: Any
    penalty_factor: Any
    strata: Any = None


class Data(NamedTuple):
    """What the models are fitted to."""

    task: Task  # with 0 in the missing cells
    missing: Flags | None
    patients: Ints | None
    n_genes: int
    notes: list[str]

    @property
    def covariates(self) -> Flags:
        """The columns that are in every model."""
        return np.asarray(self.task.penalty_factor == 0)


class _Table(NamedTuple):
    """A matrix and its outcome, once a cohort's rules have been applied."""

    matrix: Matrix
    names: Names
    given: Given  # with one penalty factor for each column
    n_genes: int
    notes: list[str]


def read_data(X: Any, given: Given, normalize: str, backend: str, **options: Any) -> Data:
    """Apply a cohort's rules, normalise the genes, and set the missing cells aside."""
    if isinstance(X, Cohort):
        table = _from_cohort(X, given)
    elif given.y is None:
        raise ValueError("compare needs an outcome: give X and y, or a Cohort that has one")
    else:
        table = _from_sparse(X, given) if is_sparse(X) else _through_a_cohort(X, given)
    given, notes = table.given, table.notes
    matrix, note = _normalize_genes(table.matrix, given.penalty_factor > 0, normalize)
    missing = None
    if not is_sparse(matrix) and (blank := np.isnan(matrix)).any():
        matrix, missing = np.where(blank, 0, matrix), blank
    task = read_task(
        matrix if table.names is None else pd.DataFrame(matrix, columns=table.names, copy=False),
        given.y,
        family=str(given.family),
        sample_weight=given.sample_weight,
        offset=given.offset,
        strata=given.strata,
        penalty_factor=given.penalty_factor,
        backend=backend,
        **options,
    )
    patients = read_patients(given.patients, matrix.shape[0])
    return Data(task, missing, patients, table.n_genes, [*notes, note] if note else notes)


def _from_cohort(cohort: Cohort, given: Given) -> _Table:
    held = given._replace(penalty_factor=None)._asdict()
    if twice := [name for name, value in held.items() if value is not None]:
        raise ValueError(f"a Cohort holds its own {twice[0]}: give that to the Cohort instead")
    matrix, names = read_matrix(cohort.predictors, check=False)
    n_covariates = cohort.covariates.shape[1]
    of_genes = read_penalty_factor(given.penalty_factor, list(cohort.genes), len(cohort.genes))
    factors = np.concatenate([np.zeros(n_covariates), of_genes])
    return _Table(
        matrix, names, _held_by(cohort, factors), int(np.count_nonzero(factors)), cohort.notes
    )


def _held_by(cohort: Cohort, factors: Floats) -> Given:
    if cohort.y is None:
        raise ValueError("compare needs an outcome, and this Cohort has none")
    return Given(
        cohort.y,
        cohort.family,
        cohort.patients,
        cohort.weights,
        cohort.offset,
        factors,
        cohort.strata,
    )


def _through_a_cohort(X: Any, given: Given) -> _Table:
    """A column that the cohort leaves out becomes zeros, so that the others keep their places."""
    names = column_names(X)
    if not hasattr(X, "iloc"):
        X = pd.DataFrame(read_matrix(X, check=False)[0], columns=names, copy=False)
    labels = pd.Index(map(str, X.columns))
    factors = read_penalty_factor(given.penalty_factor, names, len(labels))
    # A cohort holds one offset a sample. Of one for each class, it is given the row numbers.
    by_class = np.ndim(given.offset) == 2
    cohort = Cohort(
        X,
        given.y,
        patients=given.patients,
        strata=given.strata,
        weights=given.sample_weight,
        offset=np.arange(len(X)) if by_class else given.offset,
        family=given.family,
        keep=labels[factors == 0].tolist(),
    )
    n_genes = len(cohort.X.columns.difference(labels[factors == 0]))
    respelt = cohort.X.columns.difference(labels, sort=False).tolist()
    matrix = cohort.X.reindex(columns=[*labels, *respelt], fill_value=0.0).to_numpy()
    factors = np.append(factors, np.ones(len(respelt)))
    names = names and [*names, *respelt]
    held = _held_by(cohort, factors)
    if by_class:
        require_same_row_order(X, offset=given.offset)
        held = held._replace(offset=np.asarray(given.offset)[held.offset.to_numpy(int)])
    return _Table(matrix, names, held, n_genes, cohort.notes)


def _from_sparse(X: Any, given: Given) -> _Table:
    """A sparse matrix has no ids or names for a cohort to judge, and must stay sparse."""
    notes, factors = [], read_penalty_factor(given.penalty_factor, None, X.shape[1])
    if given.family is None:
        family, reason = infer_family(given.y)
        given, notes = given._replace(family=family), [f"the family is {family}: {reason}"]
    given = given._replace(penalty_factor=factors)
    return _Table(read_matrix(X)[0], None, given, int(np.count_nonzero(factors)), notes)


def _normalize_genes(matrix: Matrix, genes: Flags, normalize: str) -> tuple[Matrix, str | None]:
    """Each sample is transformed by itself, so doing it before the splits leaks nothing."""

    def dense(rows: slice) -> Floats:
        block = matrix[rows]
        return np.array(block.toarray() if is_sparse(block) else block, dtype=np.float64)

    n = matrix.shape[0]
    method, note = choose_normalization(
        dense(slice(0, n, n // _BLOCK_ROWS + 1))[:, genes], normalize
    )
    if method == "none":
        return matrix, note
    from scipy.sparse import csr_array, vstack

    blocks: list[Any] = []
    for top in range(0, n, _BLOCK_ROWS):
        block = dense(slice(top, top + _BLOCK_ROWS))
        rows = pd.RangeIndex(top, top + len(block))  # so that an error names the right one
        block[:, genes] = normalized(pd.DataFrame(block[:, genes], rows), method)
        blocks.append(csr_array(block) if is_sparse(matrix) else block)
    return (vstack(blocks) if is_sparse(matrix) else np.vstack(blocks)), note
