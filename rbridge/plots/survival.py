"""The plot of predicted survival."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .canvas import get_axes, literal

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_NAMES = 10


def plot_survival(curves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the rows of a frame from ``SparseCox.predict_survival``; up to ten are named."""
    ax = get_axes(ax)
    curves = curves.sort_index(axis=1)
    times = np.append(0.0, curves.columns.to_numpy(float))
    chances = np.vstack([np.ones(len(curves)), curves.to_numpy().T])
    if len(curves) <= _MOST_NAMES:
        lines = ax.step(times, chances, where="post")
        ax.legend(lines, map(literal, curves.index), frameon=False, fontsize="small")
    else:
        ax.step(times, chances, where="post", color="C0", alpha=0.3, linewidth=0.7)
    ax.set(xlabel="time", ylabel="chance of survival", xlim=(0, None), ylim=(0, 1.02))
    return ax
