"""``fit_path`` beside the fastest peer, for each penalty, family and size."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import rbridge as rb
from rbridge import penalties as pen
from rbridge.problem import pose, read_task

from .data import Data
from .peers import PYTHON_PEERS, TIME_LIMIT, Answer, PythonPeers, run_in_r
from .timing import Row, timed

_PAPER = ("colon", "leukemia")
_FAMILIES = (
    ("breast_gse1992", "gaussian"),
    ("breast_gse3143", "poisson"),
    ("breast_gse3143", "cox"),
    ("breast_gse1992", "cox"),
)


class Case(NamedTuple):
    """One fit, its peers, and the ratio aimed for against the fastest of them."""

    penalty: pen.Penalty
    data: str
    family: str
    peers: tuple[str, ...]
    due: float
    groups: str | None = None
    min_ratio: float | None = None

    @property
    def work(self) -> str:
        name = type(self.penalty).__name__
        changed = self.penalty.get_params().items() - type(self.penalty)().get_params().items()
        shown = f"{name}({', '.join(f'{key}={value}' for key, value in changed)})"
        grid = self.min_ratio and f"down to {self.min_ratio} λ_max"
        return ", ".join(filter(None, [shown, self.family, self.groups, grid]))


def _elastic_net_cases() -> Iterator[Case]:
    small = [(name, "binomial") for name in (*_PAPER, "separable 200x5000", "blocks 300x20000")]
    small += [*_FAMILIES, ("breast_gse1992", "multinomial")]
    sizes = ("blocks 1000x20000", "blocks 50000x500")
    large = [(name, family) for name in sizes for family in ("gaussian", "binomial")]
    for penalty in (pen.Lasso(), pen.ElasticNet()):
        for name, family in small + large:
            peers = ("glmnet", "adelie", "skglm", "celer")
            peers = peers[: {"gaussian": 4, "multinomial": 1}.get(family, 3)]
            yield Case(penalty, name, family, peers, 2.5 if name in sizes else 5)
    yield Case(pen.Ridge(), "leukemia", "binomial", ("glmnet",), 5)
    yield Case(pen.Lasso(), "blocks 40x10", "gaussian", ("glmnet",), 1)
    yield Case(pen.Lasso(), "sparse 20000x20000", "gaussian", ("glmnet",), 2, None, 0.01)
    yield Case(pen.Lasso(), "sparse 20000x20000", "gaussian", ("glmnet",), 2)


def _grpreg_cases() -> Iterator[Case]:
    concave = pen.GroupMCP(), pen.GroupSCAD(), pen.CompositeMCP(), pen.GroupExponential()
    for penalty in (pen.GroupLasso(), *concave):
        for name in _PAPER:
            yield Case(penalty, name, "binomial", ("grpreg",), 5, "k-means")
        for name, family in _FAMILIES[:3]:
            yield Case(penalty, name, family, ("grpreg",), 5, "twenties")
    # Unless it is gaussian, gBridge stops with an error on more genes than samples.
    narrow = [("breast_gse3143:60", family) for family in ("binomial", "poisson")]
    for name, family in (_FAMILIES[0], *narrow):
        yield Case(pen.GroupBridge(), name, family, ("grpreg",), 5, "twenties")
    yield Case(pen.GroupLasso(), "separable 200x5000", "binomial", ("grpreg",), 5, "twenties")
    for name in ("p53", "breast_gse3143"):
        yield Case(pen.GroupLasso(True), name, "binomial", ("grpreg",), 5, "pathways")


def _plain_norm_cases() -> Iterator[Case]:
    plain = pen.GroupLasso(False)
    for name in (*_PAPER, "separable 200x5000", "blocks 1000x20000"):
        yield Case(plain, name, "binomial", ("adelie",), 3, "twenties")
    for name in _PAPER:
        yield Case(plain, name, "binomial", ("adelie",), 200, "k-means")


def _sparse_group_cases() -> Iterator[Case]:
    for name in _PAPER:
        for l1_ratio in (0.95, 0.8, 0.6, 0.4, 0.2, 0.05):
            yield Case(pen.SparseGroupLasso(l1_ratio), name, "binomial", ("SGL",), 50, "k-means")
    # skglm's solver for this penalty fails with an intercept, which a centred y does not need.
    for name in ("breast_gse1992", "blocks 100x2000"):
        yield Case(pen.SparseGroupLasso(0.4), name, "gaussian", ("skglm",), 5, "twenties")


def _pc_lasso_cases() -> Iterator[Case]:
    for name in _PAPER:
        for ratio in (0.9, 0.25):
            yield Case(pen.PCLasso(ratio), name, "binomial", ("pcLasso",), 50)
            yield Case(pen.PCLasso(ratio), name, "binomial", ("pcLasso",), 10, "k-means")


CASES = {
    "Lasso, elastic net and ridge": list(_elastic_net_cases()),
    "grpreg's penalties": list(_grpreg_cases()),
    "Group lasso on plain norms": list(_plain_norm_cases()),
    "Sparse group lasso": list(_sparse_group_cases()),
    "pcLasso": list(_pc_lasso_cases()),
}


def arguments(case: Case, data: Data) -> tuple[Any, Any, dict[str, Any]]:
    """Return X, y and the options of a case's ``fit_path`` call."""
    X, y = data.load(case.data, case.family)
    groups = data.groups(case.data, case.groups)
    return X, y, {"family": case.family, "groups": groups}


def _residual(kkt: Any, length: int) -> str:
    return f"{np.max(kkt):.0e}" + (f" ({len(kkt)} of {length} λ)" if len(kkt) < length else "")


def measure(case: Case, data: Data, others: PythonPeers | None) -> Iterator[Row]:
    """Time our whole call, and each peer on the grid that it gave."""
    X, y, options = arguments(case, data)
    call = partial(rb.fit_path, X, y, case.penalty, lambda_min_ratio=case.min_ratio, **options)
    seconds, path = timed(call)
    problem = pose(read_task(X, y, **options), case.penalty)
    answers: dict[str, Answer] = {}
    for peer in case.peers:
        if peer not in PYTHON_PEERS:
            answers[peer] = run_in_r(peer, problem, y, path.lambdas)
        elif others:
            best = min((answer.seconds for answer in answers.values()), default=TIME_LIMIT)
            answers[peer] = others.run(peer, problem, y, path.lambdas, best)
    if not answers:
        return
    peer = min(answers, key=lambda name: answers[name].seconds)
    length = len(path.lambdas)
    accuracy = f"{_residual(path.kkt, length)} / {_residual(answers[peer].kkt, length)}"
    yield Row(case.work, case.data, peer, seconds, answers[peer].seconds, accuracy, case.due)
