"""What all plots share. matplotlib is slow to import, so nothing imports it before it draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..arrays import Floats


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """Return the caller's axes, or those of a new figure of this size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def lambda_axis(ax: Axes, lambdas: Floats) -> None:
    """Run λ from large to small, so that models grow to the right."""
    ax.set(xscale="log" if lambdas.min() > 0 else "linear", xlabel="λ")
    ax.xaxis.set_inverted(True)


def literal(name: object) -> str:
    """Keep a user's name from being read as a formula, which matplotlib does between $ signs."""
    return str(name).replace("$", r"\$")
