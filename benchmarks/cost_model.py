"""The rates behind the engine's cost model: ``python -m benchmarks.cost_model``."""

from collections.abc import Callable

import numpy as np
from rbridge_native import constants
from rbridge_native.engine.preconditioner.factor import ROW_STARTS, Factor, solve
from rbridge_native.engine.storage import Storage, multiply_transposed, wrap
from rbridge_native.machine import FloatVector, Struct, Team, entry
from scipy import sparse

from .timing import timed

_SIZE = 200  # a square of doubles this wide stays in the cache
_REPEATS = 1000


class Operands(Struct):
    vector: FloatVector
    out: FloatVector
    team: Team


@entry
def _multiply(storage: Storage, operands: Operands) -> None:
    for _ in range(_REPEATS):
        multiply_transposed(operands.out, storage, operands.vector, _SIZE, operands.team)


@entry
def _solve(factor: Factor, operands: Operands) -> None:
    for _ in range(_REPEATS):
        solve(operands.out, factor, operands.vector)


def _report(name: str, work: Callable[[], None], cells: int) -> None:
    work()  # compiles
    measured = timed(work)[0] * 1e9 / (_REPEATS * cells)
    print(f"{name}: measured {measured:.3f} ns, assumed {getattr(constants, name)}")


def main() -> None:
    """Print the time of one multiply-add in each kind of product."""
    rng, operands = np.random.default_rng(0), Operands(team=Team())
    operands.allocate(_SIZE, "vector out")
    X = np.asfortranarray(rng.normal(size=(_SIZE, _SIZE)))
    dense, thin = wrap(X), wrap(sparse.csc_array(np.where(X > 1, X, 0)))
    factor = Factor(size=_SIZE, rows=ROW_STARTS)
    factor.allocate(ROW_STARTS[_SIZE], "cells panel")
    _report("DENSE_CELL", lambda: _multiply(dense, operands), X.size)
    _report("SPARSE_CELL", lambda: _multiply(thin, operands), len(thin.doubles))
    _report("FACTOR_CELL", lambda: _solve(factor, operands), _SIZE**2)


if __name__ == "__main__":
    main()
