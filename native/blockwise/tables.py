"""Each group's columns in the basis of its principal components. No θ changes these tables."""

from functools import partial
from typing import Any

import numpy as np

from rbridge.arrays import Floats
from rbridge.problem import Problem

from ..constants import PROXIMAL_SHARE
from ..machine import FloatVector, IntVector, Struct, as_array, padded


class Tables(Struct):
    """A group's columns are C'R'. RR' is pcLasso's A, plus a proximal term on the first component.

    A alone leaves that component almost free, and a block's fit would swing with every change.
    """

    roots: FloatVector  # R, with a row for each entry
    root_rows: IntVector
    inverse_lengths: FloatVector  # of those rows
    scores: FloatVector  # C, with a row for each component
    score_rows: IntVector
    # By group:
    first_entries: IntVector
    first_axes: IntVector
    proximal_share: FloatVector  # of the first component's curvature in RR'

    def __reduce__(self) -> tuple[Any, ...]:
        """A task remembers its tables, and may then be sent to another process."""
        return partial(Tables, **{name: getattr(self, name) for name in self._layout}), ()


def tables_for(problem: Problem) -> Tables:
    """Return the tables, which all the ratios that are fitted to one task share."""
    return problem.task.remember("pc tables", lambda: _tables(problem))


def _tables(problem: Problem) -> Tables:
    assert problem.quadratic is not None
    parts, layout, n = problem.quadratic.components, problem.layout, len(problem.outcome.weights)
    ranks = np.array([len(part.axes) for part in parts])
    widths, first_axes = np.repeat(padded(ranks), layout.sizes), np.append(0, np.cumsum(ranks))
    tables = Tables(
        root_rows=np.cumsum(widths) - widths,
        score_rows=padded(n) * np.arange(first_axes[-1]),
        first_entries=layout.starts,
        first_axes=first_axes,
    )
    tables.allocate(widths.sum(), "roots")
    tables.allocate(first_axes[-1] * padded(n), "scores")
    tables.allocate(len(widths), "inverse_lengths")
    tables.allocate(len(parts), "proximal_share")
    scores = as_array(tables.scores).reshape(-1, padded(n))
    for k, part in enumerate(parts):
        entries = layout.block(k)
        rows = problem.design.rows(layout.columns[entries])
        curvatures: Floats = part.eigenvalues
        proximal = PROXIMAL_SHARE * part.variances[0]
        curvatures[0] += proximal
        tables.proximal_share[k], lengths = proximal / curvatures[0], np.sqrt(curvatures)
        scores[first_axes[k] : first_axes[k + 1], :n] = part.axes @ rows / lengths[:, None]
        roots = as_array(tables.roots)[tables.root_rows[entries.start] :]
        roots = roots[: len(rows) * widths[entries.start]].reshape(len(rows), -1)
        np.multiply(part.axes.T, lengths, out=roots[:, : len(lengths)])
        as_array(tables.inverse_lengths)[entries] = np.einsum("ij,ij->i", roots, roots) ** -0.5
    return tables
