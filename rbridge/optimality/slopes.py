"""The slopes of each penalty at a fit: the weights of the convex problem that it must solve."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats
from ..families import Cox
from ..problem import Problem


@dataclass(frozen=True)
class Point:
    """A fit at one λ."""

    problem: Problem
    lam: float
    values: Floats  # (outputs, penalised entries)
    eta: Floats  # (outputs, n)

    @cached_property
    def coefficients(self) -> Floats:
        """What the block norms are taken of: whole coefficients if tied, else the entries."""
        layout = self.problem.layout
        return layout.column_sums(self.values) if layout.tied else self.values

    @cached_property
    def coordinates(self) -> list[Floats]:
        """Each block's fitted values in its orthonormal basis."""
        problem, found = self.problem, []
        for k, span in enumerate(problem.spans or ()):
            block = problem.layout.block(k)
            fit = np.zeros_like(self.eta)
            if self.values[:, block].any():
                fit = self.values[:, block] @ problem.design.rows(problem.layout.columns[block])
            found.append(fit * problem.outcome.weights @ span.basis.T)
        return found

    @cached_property
    def norms(self) -> Floats:
        """Each block's norm t, of shape (outputs, blocks), or (1, blocks) if pooled."""
        if self.problem.spans:
            squares = np.column_stack([(part**2).sum(axis=1) for part in self.coordinates])
        else:
            squares = self.problem.layout.block_sums(self.coefficients**2)
        return np.sqrt(squares.sum(axis=0, keepdims=True) if self.problem.task.pooled else squares)

    @cached_property
    def curvature(self) -> Floats | float:
        """The constant v by which grpreg and the h-likelihood rescale their penalties."""
        problem, form, outcome = self.problem, self.problem.form, self.problem.outcome
        if outcome.family == "binomial" and (form.rescale or form.shape.startswith("h-")):
            return 0.25
        if outcome.family == "poisson" and form.rescale:
            return float(np.exp(self.eta.max()))
        if isinstance(outcome, Cox) and form.rescale and form.l1:
            rows = problem.design.rows(problem.layout.columns[: problem.layout.n_penalized])
            return np.asarray(rows**2 @ (outcome.weights * outcome.expected_events(self.eta)[0]))
        return 1.0


def mcp(size: Floats, level: Floats, gamma: Floats | float) -> Floats:
    """Return the minimax concave penalty."""
    capped = np.minimum(size, gamma * level)
    return np.asarray(capped * (level - capped / (2 * np.maximum(gamma, 1e-300))))


def _mcp_slope(size: Floats, level: Floats, gamma: Floats | float) -> Floats:
    return np.maximum(level - size / np.maximum(gamma, 1e-300), 0)


def h_constants(point: Point) -> tuple[Floats, Floats]:
    """Return the h-likelihood's κ and Λ for each block."""
    theta, level = point.problem.form.parameter, point.lam * point.problem.norm
    return (level * theta) ** 2 / (2 * point.curvature * (2 - theta)), level * np.sqrt(1 - theta)


def product_roots(point: Point) -> tuple[Floats, Floats]:
    """Return the bi-level h-likelihood's s and S* for each block."""
    layout, theta = point.problem.layout, point.problem.form.parameter
    typical = 0.3 * point.lam * layout.block_sums(point.problem.l1) / point.curvature
    target = layout.block_sums(np.abs(point.values[0])) / np.maximum(typical, 1e-300)
    root = np.maximum(target, 1.0) if theta == 1 else np.cbrt(target / (1 - theta))
    for _ in range(100):  # Newton's method descends to the root of a convex, rising cubic
        excess = (1 - theta) * root**2 * root + theta * root - target
        root = root - excess / np.maximum(3 * (1 - theta) * root**2 + theta, 1e-300)
    return np.where(target > 0, root, 0.0), typical


def norm_slopes(point: Point) -> Floats:
    """Return the slope on each block's norm; infinite where a block may not return."""
    form, level, t = point.problem.form, point.lam * point.problem.norm, point.norms
    if form.shape == "mcp":
        return _mcp_slope(point.curvature * t, level, form.parameter)
    if form.shape == "scad":
        gamma = form.parameter
        return np.clip((gamma * level - point.curvature * t) / (gamma - 1), 0, level)
    if form.shape == "h-group":
        kappa, tail = h_constants(point)
        return np.where(t > 0, (kappa + np.hypot(kappa, tail * t)) / np.where(t > 0, t, 1), np.inf)
    return np.broadcast_to(level, t.shape)


def l1_slopes(point: Point, was_active: Flags) -> Floats:
    """Return the slope on each entry's absolute value.

    Binomial gel and cMCP ask more of an entry that has never been active, as grpreg does.
    """
    problem, form = point.problem, point.problem.form
    slopes = _bilevel_slopes(point, point.curvature)
    if form.rescale and problem.outcome.family == "binomial" and form.shape in ("gel", "cmcp"):
        entering = _bilevel_slopes(point, 4.0 if form.shape == "gel" else 1.0)
        slopes = np.where(was_active, slopes, entering)
    return problem.layout.column_means(slopes) if problem.layout.tied else slopes


def _bilevel_slopes(point: Point, curvature: Floats | float) -> Floats:
    form, layout, level = point.problem.form, point.problem.layout, point.lam * point.problem.l1
    if form.shape == "convex" or not form.l1 or not point.lam:
        return level
    size, parameter = np.abs(point.values[0]), form.parameter
    scaled = size / np.maximum(curvature, 1e-300)
    if form.shape == "cmcp":
        level = np.sqrt(level) if form.rescale else level
        inner = layout.block_sums(mcp(scaled, level, parameter))[layout.owner]
        outer_gamma = layout.sizes[layout.owner] * parameter * level / 2
        return _mcp_slope(inner, level, outer_gamma) * _mcp_slope(size, level, parameter)
    total = layout.block_sums(scaled)[layout.owner]
    if form.shape == "gel":
        return level * np.exp(-parameter * total / level)
    with np.errstate(divide="ignore"):
        if form.shape == "bridge":
            return level * parameter * total ** (parameter - 1)
        return level / product_roots(point)[0][layout.owner]
