"""What users call above ``fit_path``: cross-validation, estimators, the study, a new process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import rbridge as rb
from rbridge.arrays import Floats, Ints

from .data import Data
from .peers import PythonPeers, in_r
from .timing import Reading, Row, timed

_TURNS = 5
_COMMAND = (sys.executable, "-m", "rbridge")
_DEMO = (*_COMMAND, "compare")
_SMALL = "import numpy as np; X = np.random.default_rng(0).normal(size=(30, 6)); y = X[:, 0]; "
_FIRST_FIT = (sys.executable, "-c", _SMALL + "import rbridge; rbridge.fit_path(X, y, 'lasso')")
_R_FIT = (
    "data <- read.csv(commandArgs(TRUE)[1]); "
    "fit <- glmnet::cv.glmnet(as.matrix(data[-(1:2)]), data$y, family = 'binomial')"
)


def process_seconds(*command: str | Path, **variables: str) -> float:
    """Time a whole process."""
    environment = os.environ | variables
    run = partial(subprocess.run, command, check=True, capture_output=True, env=environment)
    return timed(run)[0]


def _folds(y: Floats) -> Ints:
    return np.argsort(np.argsort(y, kind="stable")) % 10 + 1


def cross_validation(name: str, data: Data) -> Iterator[Row]:
    """The binomial lasso with ten given folds, through each interface."""
    X, y = data.load(name, "binomial")
    seconds, found = timed(partial(rb.cv_path, X, y, "lasso", family="binomial", cv=_folds(y)))
    theirs = in_r("cv_glmnet", x=X, y=y, lambdas=found.path.lambdas, folds=_folds(y))[0]
    yield Row("cv_path", name, "cv.glmnet", seconds, theirs, "as the paths")
    seconds = timed(lambda: rb.SparseClassifier(cv=_folds(y)).fit(X, y))[0]
    yield Row("SparseClassifier", name, "cv.glmnet", seconds, theirs, "as the paths")
    file = data.folder / f"{name}.csv.gz"
    only_tuning = "fit", file, "--response", "y", "--outer-folds", "0", "--pairs", "0"
    ours = min(process_seconds(*_COMMAND, *only_tuning) for _ in range(3))
    theirs = min(process_seconds("Rscript", "-e", _R_FIT, file) for _ in range(3))
    work = "`rbridge fit` without its assessment, whole process"
    yield Row(work, name, "Rscript, cv.glmnet", ours, theirs, "as the paths")


def paper_study(name: str, data: Data) -> Iterator[Row]:
    """The paper's 11 cross-validated models on a half split, with the groups given."""
    X, y = data.load(name, "binomial")
    kmeans = data.groups(name, "k-means")
    tree = rb.HierarchicalGroups(int(kmeans.max()) + 1).fit(X).labels_
    seconds = timed(partial(rb.compare, X, y, groupings={"k-means": kmeans, "tree": tree}))[0]
    X, _, y, _ = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    theirs = in_r("paper_study", x=X, y=y, groupings=[kmeans + 1, tree + 1], folds=_folds(y))[0]
    note = "each on its own grids: cvSGL has 20 λ, we have 100"
    yield Row("`compare`, groups given", name, "their cross-validators", seconds, theirs, note)


def new_process(others: PythonPeers | None) -> Iterator[Row | Reading]:
    """Import and a first fit, with the kernels cached and without."""
    if others:
        ours = min(process_seconds(*_FIRST_FIT) for _ in range(3))
        theirs = process_seconds(
            others.python, "-c", _SMALL + "import skglm; skglm.Lasso(0.1).fit(X, y)"
        )
        yield Row("import and first fit", "30x6", "skglm", ours, theirs, "100 λ / one λ")
    for work, command in (("lasso", _FIRST_FIT), ("demo", _DEMO)):
        with tempfile.TemporaryDirectory() as empty:
            seconds = process_seconds(*command, NUMBA_CACHE_DIR=empty)
        yield Reading(f"first {work} after installing, compiling included", seconds, "s")
    yield Reading("`make demo` once compiled, on all cores", process_seconds(*_DEMO), "s")


def workers(data: Data) -> Iterator[Row]:
    """Repeated splits on two workers and on one."""
    X, y = data.load("colon", "binomial")
    (one, alone), (two, shared) = (
        timed(partial(rb.compare, X, y, n_splits=12, n_jobs=jobs)) for jobs in (1, 2)
    )
    same = "the same table" if alone.table.equals(shared.table) else "ANOTHER TABLE"
    yield Row("`compare`, 12 splits, two workers", "colon", "one worker", two, one, same)


def _on_one_and_two_threads[Result](work: Callable[[], Result]) -> list[tuple[float, Result]]:
    """The two take turns, so that a change in the machine's speed meets both."""
    seconds: dict[int, list[float]] = {1: [], 2: []}
    results = {}
    for count in [1, 2] * _TURNS:
        with threadpool_limits(count):
            taken, results[count] = timed(work, enough=0.5)
        seconds[count].append(taken)
    return [(median(seconds[count]), results[count]) for count in seconds]


def threads(data: Data) -> Iterator[Row]:
    """One large fit on two threads and on one, beside what the machine gives to BLAS itself."""
    square = np.random.default_rng(0).random((2500, 2500))
    (one, _), (two, _) = _on_one_and_two_threads(partial(np.matmul, square, square))
    work = "for comparison, numpy's matrix product, two threads"
    yield Row(work, "2500x2500", "one thread", two, one, "")
    for name, family in [
        ("genotypes 3000x10000", "gaussian"),
        ("independent 3000x2000", "gaussian"),
        ("blocks 50000x500", "binomial"),
    ]:
        fit = partial(rb.fit_path, *data.load(name, family), "lasso", family=family)
        (one, alone), (two, shared) = _on_one_and_two_threads(fit)
        same = "the same bits" if np.array_equal(alone.coef, shared.coef) else "ANOTHER FIT"
        yield Row(f"Lasso(), {family}, two threads", name, "one thread", two, one, same)


def reading() -> Iterator[Reading]:
    """A 500 x 20,000 table in each orientation, on all cores, as pandas may use them."""
    pa.set_cpu_count(joblib.cpu_count())
    values = np.random.default_rng(0).normal(8, 2, (500, 20_000)).round(4)
    samples, genes = [f"S{i}" for i in range(500)], [f"GENE{j}" for j in range(20_000)]
    table = pd.DataFrame(values, pd.Index(samples, name="sample"), pd.Index(genes, name="gene"))
    with tempfile.TemporaryDirectory() as folder:
        for side, frame in (("columns", table), ("rows", table.T)):
            frame.to_csv(file := Path(folder, f"{side}.csv"))
            ours, theirs = (
                min(timed(partial(read, file))[0] for _ in range(3))
                for read in (rb.read_expression, pd.read_csv)
            )
            work = f"`read_expression`, 500 x 20,000, genes in {side}"
            yield Reading(work, ours / theirs, "x `pandas.read_csv`")
