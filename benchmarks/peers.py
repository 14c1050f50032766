"""Runs a peer on a problem, and measures its answer with the same check as ours."""

from __future__ import annotations

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rbridge_r import session

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.inputs import is_sparse
from rbridge.optimality import kkt_residual
from rbridge.problem import Problem

ROOT = Path(__file__).parents[1]
PYTHON_PEERS = ("adelie", "skglm", "celer")
TIME_LIMIT = 30.0  # seconds
_GRPREG = {"mcp": "grMCP", "scad": "grSCAD", "cmcp": "cMCP", "gel": "gel", "bridge": "gBridge"}

in_r = partial(session.call, str(Path(__file__).with_name("r_peers")))


class Answer(NamedTuple):
    """A peer's time, and its residual at each λ that it reached."""

    seconds: float
    kkt: Floats


def _measured(problem: Problem, lambdas: Floats, seconds: Any, b: Floats, b0: Floats) -> Answer:
    b = np.where(np.abs(b) < 1e-14, 0, b)  # grpreg leaves dust in groups that are out
    entries = np.flatnonzero(b.any(axis=(0, 1)))
    return Answer(
        float(seconds), kkt_residual(problem, lambdas, Solution(entries, b[..., entries], b0))
    )


def run_in_r(package: str, problem: Problem, y: Floats, lambdas: Floats) -> Answer:
    """Fit on the raw columns, in group order and copied where groups overlap."""
    layout, form, design = problem.layout, problem.form, problem.design
    X = design.X[:, layout.columns]
    if is_sparse(X):
        X = {"rows": X.indices, "starts": X.indptr, "values": X.data, "shape": np.array(X.shape)}
    found = in_r(
        package,
        x=X,
        y=y,
        family=problem.outcome.family,
        lambdas=lambdas,
        group=layout.owner + 1,
        alpha=form.l1,
        penalty=_GRPREG.get(form.shape, "grLasso"),
        gamma=form.parameter or 3.0,
        ratio=getattr(problem.penalty, "ratio", None),
    )
    coef = np.transpose(found["coef"], (2, 0, 1))
    intercept = 0 if found["intercept"] is None else found["intercept"].T.reshape(coef.shape[:2])
    b, b0 = coef * design.scale[layout.columns], intercept + coef @ design.center[layout.columns]
    first = int(found.get("first", [0])[0])
    return _measured(problem, lambdas[first:], found["seconds"][0], b, b0)


class PythonPeers:
    """adelie, skglm and celer in another interpreter, since adelie needs an old numpy."""

    def __init__(self, python: str) -> None:
        self.python = python
        command, pipe = [python, "-m", "benchmarks.python_peers"], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)

    def versions(self) -> str:
        """Name the peers' versions."""
        code = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
        found = subprocess.check_output([self.python, "-c", code, *PYTHON_PEERS], text=True).split()
        return ", ".join(map(" ".join, zip(PYTHON_PEERS, found, strict=True)))

    def run(self, peer: str, problem: Problem, y: Floats, lambdas: Floats, limit: float) -> Answer:
        """Fit one path. skglm and celer are stopped once they have taken ``limit`` seconds."""
        layout, (orders, replies) = problem.layout, (self._process.stdin, self._process.stdout)
        assert orders and replies  # noqa: PT018
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "exchange.npz")
            Z = np.asfortranarray(problem.design.rows(layout.columns).T)
            given: dict[str, Any] = {"family": problem.outcome.family, "alpha": problem.form.l1}
            np.savez(file, Z=Z, y=y, lambdas=lambdas, starts=layout.starts, limit=limit, **given)
            print(peer, file, file=orders, flush=True)
            replies.readline()
            found = dict(np.load(file))
        b, b0 = found["coef"][:, None], found["intercept"].reshape(-1, 1)
        return _measured(problem, lambdas, found["seconds"], b, b0)
