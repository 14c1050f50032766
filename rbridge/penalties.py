"""The penalties. Each is one stated estimator, on the same λ scale in both backends.

In the objectives, L is half the mean deviance, b the coefficients of the standardised columns Z,
b_k those of group k, and f the penalty factors. ``group_weights`` replaces a group's weight m_k.
v is grpreg's curvature constant: 1 for gaussian, 1/4 for binomial, the largest mean for poisson,
and for cox 1 or, in the bi-level penalties, each column's own curvature. ``rescale=False`` sets it
to 1.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

from .errors import read_flag, require_choice
from .parameters import Parameters

Shape = Literal["convex", "mcp", "scad", "cmcp", "gel", "bridge", "h-group", "h-product"]


class Form(NamedTuple):
    """A penalty in the few terms that the solvers know."""

    l1: float = 0.0  # the share of λ on absolute values,
    ridge: float = 0.0  # on half their squares,
    norm: float = 0.0  # and on each group's ℓ2 norm
    grouped: bool = True
    orthonormal: bool = False  # the norm is that of the group's fitted values
    shape: Shape = "convex"  # how a concave penalty reweights the ℓ1 or the norm term
    parameter: float = 0.0  # that shape's γ, τ or θ
    rescale: bool = False
    min_ratio: tuple[float, float] = (0.05, 1e-4)  # the default grid's end, for wide and tall X


@dataclass
class Penalty(Parameters, ABC):
    """What all penalties share: a name, tunable parameters and a form."""

    name: ClassVar[str]

    @abstractmethod
    def form(self, overlapping: bool = False) -> Form:
        """Check the parameters, and reduce the penalty to the solvers' terms."""

    def _number(self, name: str, low: float, high: float, ends: str = "[]") -> float:
        value: Any = getattr(self, name)
        inside = isinstance(value, Real) and low <= float(value) <= high
        if not inside or (value, ends[0]) == (low, "(") or (value, ends[1]) == (high, ")"):
            interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
            raise ValueError(f"{type(self).__name__}'s {name} must be in {interval}; got {value!r}")
        return float(value)

    def _flag(self, name: str) -> bool:
        return read_flag(f"{type(self).__name__}'s {name}", getattr(self, name))


def _elastic_net(l1_ratio: float) -> Form:
    return Form(l1=l1_ratio, ridge=1 - l1_ratio, grouped=False, min_ratio=(0.01, 1e-4))


@dataclass
class Lasso(Penalty):
    """Minimises ``L + λ Σ f_j |b_j|``, as glmnet does."""

    name = "lasso"

    def form(self, overlapping: bool = False) -> Form:
        return _elastic_net(1.0)


@dataclass
class Ridge(Penalty):
    """Minimises ``L + λ Σ f_j b_j² / 2c``, as glmnet does: c is sd(y) for gaussian, else 1."""

    name = "ridge"

    def form(self, overlapping: bool = False) -> Form:
        return _elastic_net(0.0)


@dataclass
class ElasticNet(Penalty):
    """Minimises ``L + λ Σ f_j [l1_ratio |b_j| + (1 − l1_ratio) b_j² / 2c]``, with Ridge's c."""

    name = "elastic-net"
    l1_ratio: float = 0.5

    def form(self, overlapping: bool = False) -> Form:
        return _elastic_net(self._number("l1_ratio", 0, 1))


@dataclass
class GroupLasso(Penalty):
    """Minimises ``L + λ Σ m_k t_k``, which keeps or drops whole groups.

    With ``orthonormalize=True``, as in grpreg, ``t_k = ‖Z_k b_k‖ / √n`` and ``m_k = √rank``.
    With ``False``, ``t_k = ‖b_k‖`` and ``m_k = √size``. ``None`` means True for disjoint groups
    and False for overlapping ones.
    """

    name = "group-lasso"
    orthonormalize: bool | None = None

    def form(self, overlapping: bool = False) -> Form:
        if not overlapping if self.orthonormalize is None else self._flag("orthonormalize"):
            return Form(norm=1.0, orthonormal=True)
        return Form(norm=1.0, min_ratio=(0.05, 0.05))


@dataclass
class SparseGroupLasso(Penalty):
    """Minimises ``L + λ [l1_ratio Σ f_j |b_j| + (1 − l1_ratio) Σ m_k ‖b_k‖]``, ``m_k = √size``.

    λ is √n times SGL's, whose columns have unit length.
    """

    name = "sparse-group-lasso"
    l1_ratio: float = 0.95

    def form(self, overlapping: bool = False) -> Form:
        l1_ratio = self._number("l1_ratio", 0, 1)
        return Form(l1=l1_ratio, norm=1 - l1_ratio, min_ratio=(0.05, 0.05))


@dataclass
class GroupMCP(Penalty):
    """Minimises ``L + Σ MCP(v t_k) / v``, with the orthonormalised group lasso's t_k and m_k.

    MCP's slope at t is ``max(λ m_k − t / gamma, 0)``, so large groups are not shrunk.
    """

    name = "group-mcp"
    gamma: float = 3
    rescale: bool = True

    def form(self, overlapping: bool = False) -> Form:
        gamma, rescale = self._number("gamma", 1, math.inf, "()"), self._flag("rescale")
        return Form(norm=1.0, orthonormal=True, shape="mcp", parameter=gamma, rescale=rescale)


@dataclass
class GroupSCAD(Penalty):
    """Minimises ``L + Σ SCAD(v t_k) / v``, with the orthonormalised group lasso's t_k and m_k.

    SCAD's slope at t is ``λ m_k`` up to ``t = λ m_k``, then falls to 0 at gamma times that.
    """

    name = "group-scad"
    gamma: float = 4
    rescale: bool = True

    def form(self, overlapping: bool = False) -> Form:
        gamma, rescale = self._number("gamma", 2, math.inf, "()"), self._flag("rescale")
        return Form(norm=1.0, orthonormal=True, shape="scad", parameter=gamma, rescale=rescale)


@dataclass
class CompositeMCP(Penalty):
    """Selects groups, and columns within them: ``L + Σ_k MCP_{q,Γ}(Σ_j MCP_{q,gamma}(|b_j|))``.

    ``Γ = size · gamma · q / 2``. With ``rescale=False`` that is the objective, and ``q = λ m_k``
    with ``m_k = 1``. With ``True``, as in grpreg, ``q = √(λ m_k)`` and the outer slope sees
    ``|b_j| / v``; the fit is then a fixed point, which minimises nothing unless it is gaussian.
    """

    name = "composite-mcp"
    gamma: float = 3
    rescale: bool = True

    def form(self, overlapping: bool = False) -> Form:
        gamma, rescale = self._number("gamma", 1, math.inf, "()"), self._flag("rescale")
        # The slope at zero is λ² without rescaling, so the same span of fits takes the root.
        ends = (0.05, 1e-4) if rescale else (math.sqrt(0.05), 1e-2)
        return Form(l1=1.0, shape="cmcp", parameter=gamma, rescale=rescale, min_ratio=ends)


@dataclass
class GroupExponential(Penalty):
    """Minimises ``L + Σ (v λ_k² / tau) [1 − exp(−tau ‖b_k‖₁ / v λ_k)]``, ``λ_k = λ m_k``.

    ``m_k = 1``. The more of a group is in the model, the more easily the rest of it enters.
    """

    name = "group-exponential"
    tau: float = 1 / 3
    rescale: bool = True

    def form(self, overlapping: bool = False) -> Form:
        tau, rescale = self._number("tau", 0, math.inf, "()"), self._flag("rescale")
        return Form(l1=1.0, shape="gel", parameter=tau, rescale=rescale)


@dataclass
class GroupBridge(Penalty):
    """Minimises ``L + λ Σ m_k v (‖b_k‖₁ / v)^gamma``, ``m_k = 1``.

    Zero is always a local minimum, so the path runs upward from its smallest λ, and a group that
    has left stays out.
    """

    name = "group-bridge"
    gamma: float = 0.5
    rescale: bool = True

    def form(self, overlapping: bool = False) -> Form:
        gamma, rescale = self._number("gamma", 0, 1, "()"), self._flag("rescale")
        ends = (0.05, 1e-3)
        return Form(l1=1.0, shape="bridge", parameter=gamma, rescale=rescale, min_ratio=ends)


@dataclass
class PCLasso(Penalty):
    """Minimises ``L + λ Σ f_j |b_j| + θ/(2cn) Σ m_k b_k' A_k b_k``, as pcLasso does.

    With ``Z_k = U D V'``, ``A_k = V diag(d_1² − d_j² + 0.01) V'`` shrinks a group toward its first
    principal component. c is 4 for binomial, else 1. Without groups, all columns form one.

    Parameters
    ----------
    ratio
        How much the second component is kept, relative to the first. It sets θ; 1 is the lasso.
    theta
        θ itself, in place of ``ratio``.
    weight_by_size
        ``m_k = √size`` in place of 1.
    """

    name = "pc-lasso"
    ratio: float = 0.9
    theta: float | None = None
    weight_by_size: bool = False

    def form(self, overlapping: bool = False) -> Form:
        self._number("ratio", 0, 1, "(]")
        self._flag("weight_by_size")
        if self.theta is not None:
            self._number("theta", 0, math.inf, "[)")
        return Form(l1=1.0, min_ratio=(0.01, 1e-4))


@dataclass
class HLikelihood(Penalty):
    """Selects groups by the h-likelihood of a gamma scale mixture, starting from the convex fit.

    It finds a local minimum of ``L + Σ p(‖b_k‖)``, where ``p′(t) = (κ + √(κ² + Λ²t²)) / t``,
    ``Λ = τ √(1 − θ)``, ``κ = τ²θ² / 2v(2 − θ)`` and ``τ = λ m_k``, ``m_k = √size``. v is 1/4 for
    binomial, else 1.

    Parameters
    ----------
    shape
        θ, from 0 (the group lasso on plain norms) to 1 (a log penalty).
    bilevel
        Also select within groups. The slope on ``|b_j|`` is then ``λ m_k / s``, ``m_k = 1``, where
        s solves ``(1 − θ)s³ + θs = v ‖b_k‖₁ / (0.3 λ m_k size)``.
    """

    name = "h-likelihood"
    shape: float = 0.5
    bilevel: bool = False

    def form(self, overlapping: bool = False) -> Form:
        theta, ends = self._number("shape", 0, 1), (0.05, 0.05)
        if self._flag("bilevel"):
            return Form(l1=1.0, shape="h-product", parameter=theta, min_ratio=ends)
        shape: Shape = "h-group" if theta else "convex"
        return Form(norm=1.0, shape=shape, parameter=theta, min_ratio=ends)


PENALTIES: dict[str, type[Penalty]] = {kind.name: kind for kind in Penalty.__subclasses__()}


def read_penalty(penalty: Penalty | str) -> Penalty:
    """Return a penalty given as itself or by its kebab-case name."""
    if isinstance(penalty, Penalty):
        return penalty
    if isinstance(penalty, type) and issubclass(penalty, Penalty):
        raise ValueError(f"penalty must be an instance: write {penalty.__name__}()")
    require_choice("penalty", penalty, PENALTIES)
    return PENALTIES[penalty]()
