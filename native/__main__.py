"""``python -m rbridge_native`` compiles every kernel, so that no later process has to wait."""

import numpy as np

import rbridge as rb
from rbridge.arrays import Floats
from rbridge.penalties import HLikelihood, Lasso, PCLasso
from rbridge.problem import pose, read_task

from .batch.path import Batches
from .batch.sweeps import Sweeps
from .clustering import dispersion, kmeans, linkage
from .engine.screening import Screen
from .machine import Team
from .machine.team import watch
from .routes.homotopy import Homotopy
from .setup.coarse_copy import screen_on_coarse_copy
from .setup.program import Program


def compile_all() -> None:
    """Make one small call that reaches each entry."""
    X = np.random.default_rng(0).normal(size=(12, 4))
    for bilevel in (False, True):
        rb.fit_path(X, X[:, 0], HLikelihood(bilevel=bilevel), n_lambdas=3)
    wide = np.random.default_rng(0).normal(size=(16, 320))
    rb.fit_path(wide, wide[:, 0], PCLasso(0.5), groups=np.arange(320) // 20, n_lambdas=3)
    _compile_batches(X)
    watch(Team(), 1)
    program = Program.of(pose(read_task(X, X[:, 0]), Lasso()))
    Homotopy(program).follow(np.ones(1), np.ones(1))
    screen_on_coarse_copy(Screen(), program.design, 1)
    labels = kmeans(X, [2], seed=0, rough=False)
    for power in (1, 2):
        dispersion(X, labels, power)
    linkage(X, "average", "euclidean")


def _compile_batches(X: Floats) -> None:
    """Only large problems reach these kernels, so they are called here for each kind of X."""
    from scipy.sparse import csc_array

    lambdas = np.array([0.5, 0.4])
    dense = [X.astype(dtype, order) for dtype in ("f4", "f8") for order in ("C", "F")]
    for given in (*dense, csc_array(X)):
        program = Program.of(pose(read_task(given, X[:, 0]), Lasso()))
        methods = [Sweeps(most=100), None] if isinstance(given, np.ndarray) else [Sweeps(most=100)]
        for sweeps in methods:
            batches = Batches(program, lambdas, np.zeros((program.n_entries, 2)), Team())
            batches.solve(lambdas, 1e-4 * lambdas, sweeps)


if __name__ == "__main__":
    compile_all()
