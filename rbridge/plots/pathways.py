"""The plot of a fit's pathways."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..pathways import pathway_table
from .canvas import get_axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..path import Path

_NAME_LENGTH = 45
_GENES_SHOWN = 3


def plot_pathways(path: Path, i: int, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw the norms of the `top` pathways at the i-th λ, each with its leading genes."""
    table = pathway_table(path, i)
    shown = table.head(top)
    ax = get_axes(ax, (9, 1.5 + 0.3 * len(shown)))
    bars = ax.barh(range(len(shown)), shown["norm"])
    ax.set_yticks(range(len(shown)), map(_shorten, shown.index), size=8)
    notes = [_leading_genes(genes) for genes in shown["genes"]]
    ax.bar_label(bars, notes, padding=3, size=8)
    ax.margins(x=0.6, y=0.02)  # room for the genes
    ax.invert_yaxis()
    count = {0: "No pathway", 1: "1 pathway"}.get(len(table), f"{len(table)} pathways")
    cut = f" (the top {top})" if len(table) > top else ""
    ax.set(
        xlabel="norm of the pathway's standardised coefficients",
        title=f"{count} at λ = {path.lambdas[i]:.3g}{cut}",
    )
    return ax


def _shorten(name: object) -> str:
    text = str(name)
    return literal(text if len(text) <= _NAME_LENGTH else text[: _NAME_LENGTH - 1] + "…")


def _leading_genes(genes: list[object]) -> str:
    more = len(genes) - _GENES_SHOWN
    return ", ".join(map(literal, genes[:_GENES_SHOWN])) + (f" +{more}" if more > 0 else "")
