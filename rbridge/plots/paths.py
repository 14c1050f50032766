"""Plots against λ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .canvas import get_axes, lambda_axis, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..cv import CVPath
    from ..path import Path

_NAMED = 8  # curves with a colour and a place in the legend


def plot_path(path: Path, ax: Axes | None = None) -> Axes:
    """Draw each coefficient against λ, and name the first to enter the model.

    A multinomial path shows each column's norm over the classes.
    """
    from matplotlib.collections import LineCollection

    ax = get_axes(ax)
    pooled = path.family == "multinomial"
    coef = np.linalg.norm(path.coef, axis=1) if pooled else path.coef
    used = np.flatnonzero(coef.any(axis=0))
    size = np.abs(coef[:, used])
    ranked = used[np.lexsort((-size.max(axis=0), (size > 0).argmax(axis=0)))]
    others = [np.column_stack([path.lambdas, coef[:, j]]) for j in ranked[_NAMED:]]
    ax.add_collection(LineCollection(others, colors="0.75", linewidths=0.6, rasterized=True))
    ax.plot(path.lambdas, np.zeros_like(path.lambdas), color="0.3", linewidth=0.6)
    if len(named := ranked[:_NAMED]):
        lines = ax.plot(path.lambdas, coef[:, named], marker="o" if len(coef) == 1 else "")
        names = [path.feature_names[j] if path.feature_names else f"column {j}" for j in named]
        ax.legend(lines, map(literal, names), frameon=False, fontsize="small", ncols=2)
    lambda_axis(ax, path.lambdas)
    ax.set(ylabel="norm over classes" if pooled else "coefficient", title=repr(path.penalty))
    return ax


def plot_cv(result: CVPath, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score ± one standard error, with any other candidates in grey."""
    ax = get_axes(ax)
    lambdas, mean, se = result.lambdas, result.mean, result.se
    others = [each for each in result.candidates if each.path is not result.path]
    for k, other in enumerate(others):
        label = None if k else "other candidates"
        ax.plot(other.lambdas, other.mean, color="0.7", linewidth=0.8, label=label)
    ax.fill_between(lambdas, mean - se, mean + se, color="C0", alpha=0.2, linewidth=0)
    ax.plot(lambdas, mean, color="C0", marker=".", markersize=3)
    for name, at, style in (("min", result.index_min, "--"), ("1se", result.index_1se, ":")):
        label = f"λ {name} = {lambdas[at]:.3g}: {result.path.n_nonzero[at]} nonzero"
        ax.axvline(lambdas[at], color="0.3", linestyle=style, linewidth=1, label=label)
    lambda_axis(ax, lambdas)
    ax.set(ylabel=f"cross-validated {result.measure}", title=repr(result.penalty))
    ax.legend(fontsize="small")
    return ax
