"""A fold's path whose solver is kept between two visits, since setting one up takes time."""

from collections.abc import Callable
from typing import Any

from ..arrays import Floats
from ..problem import Problem
from ..solving import Continuation, Fit


class KeptPath:
    """A solver cannot go to another process, so there its work is repeated, to the same bits."""

    def __init__(self, tol: float, bookmark: object) -> None:
        self._tol, self._bookmark = tol, bookmark
        self._stretches: list[Floats] = []
        self._path: Continuation | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_path": None}

    def extend(self, lambdas: Floats, pose: Callable[[], Problem]) -> Fit:
        """Fit further λ values. The problem is posed only if there is no solver yet."""
        if self._path is None:
            self._path = Continuation(pose(), self._tol, bookmark=self._bookmark)
            for stretch in self._stretches:
                self._path.extend(stretch)
        self._stretches.append(lambdas)
        return self._path.extend(lambdas)
