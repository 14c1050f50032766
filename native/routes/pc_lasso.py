"""pcLasso with many groups, where the model comes to hold many more columns than there are rows."""

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.problem import Problem
from rbridge.progress import report_lambdas

from ..blockwise.solver import BlockSolver
from ..constants import (
    BLOCKWISE_AT_ONCE,
    BLOCKWISE_COMPONENTS,
    BLOCKWISE_FROM,
    ENGINE_STRETCH,
    LEAST_BLOCK_RANK,
    MOST_BLOCKWISE_ROWS,
)
from ..machine import padded
from .warm_starts import Bookmark, WarmStarts


def has_many_groups(problem: Problem) -> bool:
    """Return whether a problem is a pcLasso that the blockwise method can take, and might suit."""
    quadratic, (outputs, n) = problem.quadratic, problem.outcome.y.shape
    if quadratic is None or problem.task.pooled or not quadratic.strength.all():
        return False
    if np.ptp(problem.outcome.weights):  # the columns would not be centred as the components are
        return False
    ranks = np.array([len(part.axes) for part in quadratic.components]) / n
    few, many = BLOCKWISE_COMPONENTS
    suits = few < ranks.sum() < many and ranks.mean() > LEAST_BLOCK_RANK
    return bool(suits) and outputs * padded(n) <= MOST_BLOCKWISE_ROWS


class ManyGroups:
    """The engine while the model is small, then the blockwise method for as long as that works."""

    def __init__(self, problem: Problem, floor: float) -> None:
        self._problem, self._floor = problem, floor
        self._route: WarmStarts | None = None
        self._bookmark: Bookmark | None = None
        self._blockwise = False
        self._engine_only = False  # once the blockwise method has failed, or λ is 0

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        parts = []
        while len(lambdas):
            self._engine_only |= not lambdas[0]
            route = self._choose_route()
            count = len(lambdas) if self._engine_only else np.count_nonzero(lambdas)
            if not (self._blockwise or self._engine_only):
                count = min(count, ENGINE_STRETCH)
            part = route.extend(lambdas[:count], tolerances[:count])
            reached = len(part.values)
            report_lambdas(finished=reached)
            parts.append(part)
            if isinstance(part.bookmark, Bookmark):
                self._bookmark = part.bookmark
            if self._blockwise and part.stop_reason:
                self._engine_only = True
            elif reached < count:
                break
            lambdas, tolerances = lambdas[reached:], tolerances[reached:]
        return replace(Solution.joined(parts), bookmark=self._bookmark) if parts[1:] else parts[0]

    def resume(self, bookmark: Bookmark) -> None:
        self._bookmark = bookmark

    def release(self) -> None:
        if self._route:
            self._route.release()

    def _choose_route(self) -> WarmStarts:
        (outputs, n), bookmark = self._problem.outcome.y.shape, self._bookmark
        size = len(bookmark.coordinates) if bookmark else 0
        pays = self._blockwise or n <= BLOCKWISE_AT_ONCE or size > BLOCKWISE_FROM * outputs * n
        blockwise = pays and not self._engine_only
        if self._route is None or blockwise != self._blockwise:
            self._route, self._blockwise = None, blockwise  # frees the old one first
            self._route = (
                WarmStarts(self._problem, self._floor, BlockSolver)
                if blockwise
                else WarmStarts(self._problem, self._floor)
            )
            if bookmark:
                self._route.resume(bookmark)
        return self._route
