"""Plots against λ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from .canvas import get_axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..path import Path

_NAMED = 8  # curves with a colour and a place in the legend


def plot_path(path: Path, ax: Axes | None = None) -> Axes:
    """Draw each coefficient against λ, and name the largest.

    A multinomial path shows each column's norm over the classes.
    """
    from matplotlib.collections import LineCollection

    ax = get_axes(ax)
    pooled = path.family == "multinomial"
    coef = np.linalg.norm(path.coef, axis=1) if pooled else path.coef
    size = np.abs(coef).max(axis=0)
    ranked = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
    others = [np.column_stack([path.lambdas, coef[:, j]]) for j in ranked[_NAMED:]]
    ax.add_collection(LineCollection(others, colors="0.75", linewidths=0.6, rasterized=True))
    ax.plot(path.lambdas, np.zeros_like(path.lambdas), color="0.3", linewidth=0.6)
    if len(named := ranked[:_NAMED]):
        lines = ax.plot(path.lambdas, coef[:, named], marker="o" if len(coef) == 1 else "")
        names = [path.feature_names[j] if path.feature_names else f"column {j}" for j in named]
        ax.legend(lines, map(literal, names), frameon=False, fontsize="small", ncols=2)
    _lambda_axis(ax, path.lambdas)
    ax.set(ylabel="norm over classes" if pooled else "coefficient", title=repr(path.penalty))
    return ax


def _lambda_axis(ax: Axes, lambdas: Floats) -> None:
    """Run λ from large to small, so that models grow to the right."""
    ax.set(xscale="log" if lambdas.min() > 0 else "linear", xlabel="λ")
    ax.xaxis.set_inverted(True)
