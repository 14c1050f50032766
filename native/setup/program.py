"""A problem restated in the engine's terms: flat coordinates, in contiguous blocks."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.backend import Solution
from rbridge.families import Outcome
from rbridge.problem import Design, Problem
from rbridge.problem.components import Quadratic
from rbridge.problem.limits import Limits

NO_CONVERGENCE = (
    "the solver could not reach an optimum there, as happens when some coefficients are on their "
    "way to infinity, or when rescale=True keeps the fit from settling"
)


class Record(NamedTuple):
    """Fits as the engine gives them."""

    coordinates: Ints
    values: Floats  # (L, coordinates)
    residuals: Floats  # absolute
    deviances: Floats
    stalled: bool = False  # they end before a λ at which the engine gave up

    def nonzero(self, point: int, program: Program) -> tuple[Ints, Floats]:
        """Return the coordinates that are nonzero or free at one λ, and their values."""
        values = self.values[point]
        kept = (values != 0) | (self.coordinates >= program.outputs * program.n_penalized)
        return self.coordinates[kept], values[kept]

    def take(self, points: slice | Ints) -> Record:
        """Return the fits at some of the λ values."""
        fits = self.values[points], self.residuals[points], self.deviances[points]
        return Record(self.coordinates, *fits, self.stalled)


@dataclass(frozen=True, eq=False)
class Program:
    """Penalised entries in blocks, then free ones. The arrays mean what they do in a Problem."""

    design: Design
    outcome: Outcome
    columns: Ints
    starts: Ints
    l1: Floats
    ridge: Floats
    norm: Floats
    sizes: Ints  # of the blocks, as their residuals count them
    pooled: bool
    start: Floats  # (outputs, free entries), then the intercepts if there are any
    known_gradient: tuple[Floats, Floats] | None = None  # in the rows and the columns, at the start
    quadratic: Quadratic | None = None
    bounds: Limits | None = None  # by entry

    @classmethod
    def of(cls, problem: Problem) -> Program:
        layout, null, quadratic = problem.layout, problem.null, problem.quadratic
        start = null.coef
        if problem.task.fit_intercept:
            start = np.concatenate([start, null.intercept[:, None]], axis=1)
        return cls(
            design=problem.design,
            outcome=problem.outcome,
            columns=layout.columns,
            starts=layout.starts,
            l1=problem.l1,
            ridge=problem.ridge,
            norm=problem.norm,
            sizes=layout.sizes,
            pooled=problem.task.pooled,
            start=start,
            known_gradient=(null.gradient, problem.task.start.gradient),
            quadratic=quadratic if quadratic and quadratic.strength.any() else None,
            bounds=problem.bounds,
        )

    def without_blocks(self) -> Program:
        """Return the program with all penalised entries in one block, and no norm."""
        whole = np.array([0, self.n_penalized])
        return replace(self, starts=whole, norm=np.zeros(1), sizes=whole[1:])

    @property
    def outputs(self) -> int:
        return len(self.start)

    @property
    def n_penalized(self) -> int:
        return len(self.l1)

    @property
    def n_entries(self) -> int:
        """How many entries there are, counting the intercept as one."""
        return self.n_penalized + len(self.start.T)

    @property
    def start_intercept(self) -> Floats:
        """Each output's intercept at the start; 0 if there is none."""
        return np.asarray(self.start[:, len(self.columns) - self.n_penalized :].sum(axis=1))

    def centered_response(self) -> Floats:
        """Return y less the starting intercepts and the offset, which squared error explains."""
        y, offset = self.outcome.y - self.start_intercept[:, None], self.outcome.offset
        return y if offset is None else y - offset

    def per_coordinate(self, values: np.ndarray[Any, Any], free: Any = 0) -> np.ndarray[Any, Any]:
        """Spread values over the coordinates: one for each penalised entry, then ``free``."""
        out = np.empty(self.outputs * self.n_entries, values.dtype)
        boundary = self.outputs * self.n_penalized
        if self.pooled:  # a block's classes lie together
            out[:boundary].reshape(-1, self.outputs).T[:] = values
        else:
            out[:boundary].reshape(self.outputs, -1)[:] = values
        out[boundary:].reshape(self.outputs, self.start.shape[1])[:] = free
        return out

    def entry_of(self) -> Ints:
        """Return each coordinate's entry."""
        free = np.arange(self.n_penalized, self.n_entries)
        return self.per_coordinate(np.arange(self.n_penalized), free)

    def output_of(self) -> Ints:
        """Return each coordinate's output."""
        outputs = np.arange(self.outputs)[:, None]
        return self.per_coordinate(outputs, outputs)

    def tabulate(self, coordinates: Ints, values: Floats, counts: Ints) -> tuple[Ints, Floats]:
        """Turn fits that are listed end to end into the coordinates in use, and a row for each."""
        used = np.zeros(self.outputs * self.n_entries, bool)
        used[coordinates] = True
        listed = np.flatnonzero(used)
        places, table = np.zeros(len(used), np.int64), np.zeros((len(counts), len(listed)))
        places[listed] = np.arange(len(listed))
        cells = np.repeat(len(listed) * np.arange(len(counts)), counts) + places.take(coordinates)
        table.ravel()[cells] = values
        return listed, table

    def solution(self, record: Record) -> Solution:
        """Arrange the coordinates by output and entry."""
        coordinates, values, kkt, deviance, stalled = record
        entries, arranged = coordinates, values[:, None, :]
        if self.outputs > 1:
            entries, places = np.unique(self.entry_of()[coordinates], return_inverse=True)
            arranged = np.zeros((len(values), self.outputs, len(entries)))
            arranged[:, self.output_of()[coordinates], places] = values
        is_intercept = entries == len(self.columns)
        intercept = arranged[..., is_intercept].sum(axis=-1)
        kept = np.flatnonzero(~is_intercept)
        reason = NO_CONVERGENCE if stalled else None
        values = arranged.take(kept, axis=-1)
        return Solution(entries[kept], values, intercept, kkt, deviance, reason)


class Fits:
    """Collects fits that come one λ at a time."""

    def __init__(self) -> None:
        self._coordinates: list[Ints] = []
        self._values: list[Floats] = []
        self._measures: list[tuple[float, float]] = []

    def append(self, coordinates: Ints, values: Floats, residual: float, deviance: float) -> None:
        self._coordinates.append(coordinates.copy())
        self._values.append(values.copy())
        self._measures.append((residual, deviance))

    def solution(self, program: Program, stalled: bool = False) -> Solution:
        counts = np.array([len(each) for each in self._coordinates], np.int64)
        coordinates = np.concatenate([np.empty(0, np.int64), *self._coordinates])
        table = program.tabulate(coordinates, np.concatenate([[], *self._values]), counts)
        residuals, deviances = np.reshape(self._measures, (-1, 2)).T
        return program.solution(Record(*table, residuals, deviances, stalled))
