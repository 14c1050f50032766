"""A task and a penalty, reduced to what a backend solves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats
from ..backend import Solution, load_backend
from ..errors import UnsupportedError
from ..families import Outcome
from ..form import Form
from ..penalties import Penalty
from ..rescaling import BINOMIAL_CURVATURE, Curvature
from .components import Quadratic, find_components, theta_for_ratio
from .design import Design
from .layout import Layout
from .limits import Limits
from .null_fit import NullFit
from .spans import Span, find_spans
from .task import Task, is_penalized


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise ``loss + λ [Σ l1·|b| + Σ v·ridge·b²/2 + Σ norm·t] + quadratic`` over the entries b.

    t is a block's ℓ2 norm, or that of its fitted values if there are ``spans``. With tied entries
    it is taken on whole coefficients. A concave ``form`` reweights the ℓ1 or the norm term. Each
    multinomial class has its own b; if the task is pooled, |b| and t span the classes. With
    spans, the ridge term is on t too.
    """

    task: Task
    penalty: Penalty
    form: Form
    layout: Layout
    l1: Floats  # (penalised entries,)
    ridge: Floats  # (penalised entries,)
    norm: Floats  # (blocks,)
    spans: list[Span] | None = None
    quadratic: Quadratic | None = None

    @property
    def outcome(self) -> Outcome:
        return self.task.outcome

    @property
    def design(self) -> Design:
        return self.task.start.design

    @property
    def null(self) -> NullFit:
        return self.task.start.null

    @property
    def curvature(self) -> Curvature:
        """The constant v by which a concave penalty is rescaled."""
        return self.form.rescaling.curvature(self.outcome)

    @property
    def multipliers(self) -> Floats:
        """Each block's weight m_k, without the share of λ that a ridge term takes."""
        if self.form.norm:
            return self.norm / self.form.norm
        return self.l1[self.layout.starts[:-1]] / self.form.l1

    @cached_property
    def bounds(self) -> Limits | None:
        """The limits of each entry, on the standardised columns."""
        limits, columns = self.task.limits, self.layout.columns
        return limits and limits.standardized(columns, self.design.scale[columns])

    def keep(self, blocks: Flags) -> Problem:
        """Return the problem on the marked blocks. It must have no quadratic term."""
        entries = blocks[self.layout.owner]
        return replace(
            self,
            layout=self.layout.keep(blocks),
            l1=self.l1[entries],
            ridge=self.ridge[entries],
            norm=self.norm[blocks],
            spans=self.spans and [self.spans[k] for k in np.flatnonzero(blocks)],
        )

    def linear_predictor(self, solution: Solution) -> Floats:
        """Return the training rows' linear predictors, with shape (L, outputs, n)."""
        rows = self.design.rows(self.layout.columns[solution.entries])
        eta = solution.values @ rows + solution.intercept[..., None]
        return eta if self.outcome.offset is None else eta + self.outcome.offset


def pose(task: Task, penalty: Penalty) -> Problem:
    """Reduce a task and a penalty to a problem, or refuse the pair with the reason."""
    intersect = task.overlap == "intersection"
    form = penalty.form(intersect or (task.groups is not None and task.groups.overlapping))
    _require_supported(task, penalty, form)
    task = _free_weightless_groups(task.as_fitted(), form)
    if form.grouped and task.groups is not None:
        layout = task.remember("group layout", lambda: _group_layout(task))
    else:
        layout = _plain_layout(task, one_block=form.quadratic is not None)
    factors = task.penalty_factor[layout.columns[: layout.n_penalized]]
    if not (form.convex or form.grouped) and len(factors):  # grpreg counts no free columns
        factors = factors / task.penalty_factor[is_penalized(task.penalty_factor)].mean()
    l1, ridge = form.l1 * factors, form.ridge * factors
    if form.ridge and form.elastic_net:
        ridge /= ridge_scale(task.outcome, task.fit_intercept)
    problem = Problem(task, penalty, form, layout, l1, ridge, np.zeros(layout.n_blocks))
    if not (form.grouped and layout.n_blocks):
        return problem
    problem = _add_group_terms(problem)
    return _as_stacked(problem) if problem.spans and task.outcome.family == "mgaussian" else problem


def _as_stacked(problem: Problem) -> Problem:
    """Put λ on grpreg's scale. It stacks the responses, so each counts in n and in a rank."""
    task, layout, root = problem.task, problem.layout, np.sqrt(len(problem.outcome.y))
    growth = np.full(layout.n_blocks, root)  # of m_k, unless that was given
    if task.group_weights is not None:
        growth[~np.isnan(task.group_weights[layout.groups])] = 1
    ridge = problem.ridge * growth[layout.owner]
    return replace(problem, norm=problem.norm * growth * root, ridge=ridge)


def _require_supported(task: Task, penalty: Penalty, form: Form) -> None:
    family, name = task.outcome.family, type(penalty).__name__
    families = load_backend(task.backend).SUPPORT.get(penalty.name, ())
    if family not in families:
        raise UnsupportedError(
            f"{name} does not support family={family!r} on backend={task.backend!r}; "
            f"it supports {', '.join(families) or 'no family'}"
        )
    if task.overlap == "intersection" and not form.intersects:
        raise UnsupportedError(
            f"overlap='intersection' needs plain group norms and no ridge term, unlike "
            f"{penalty!r}: use "
            "GroupLasso(orthonormalize=False), SparseGroupLasso or HLikelihood"
        )
    if task.pooled and form.l1 and form.norm:
        raise UnsupportedError(f"{name} does not support multinomial='grouped'")
    if task.group_weights is not None and not form.grouped:
        raise UnsupportedError(f"{name} has no group term for group_weights: use penalty_factor")
    if task.limits is not None:
        _require_limits_supported(task, task.limits, penalty, form)
    if not form.takes_penalty_factors:
        factors = task.penalty_factor
        if np.ptp(factors[is_penalized(factors)]) > 0:
            raise UnsupportedError(
                f"{name} has no plain ℓ1 term to scale, so penalty_factor may only hold 0, 1 and "
                "inf: use group_weights"
            )


def _require_limits_supported(task: Task, limits: Limits, penalty: Penalty, form: Form) -> None:
    if np.any(task.outcome.as_fitted().unit != 1):
        raise UnsupportedError("standardize_response does not support lower_limits or upper_limits")
    if not form.takes_limits:
        raise UnsupportedError(
            f"{penalty!r} does not support lower_limits or upper_limits: use Lasso, Ridge, "
            "ElasticNet, SparseGroupLasso or GroupLasso(orthonormalize=False)"
        )
    groups = task.groups
    if groups is None or not (form.grouped and groups.overlapping):
        return
    if task.overlap == "intersection":
        raise UnsupportedError(
            "overlap='intersection' does not support lower_limits or upper_limits"
        )
    # The cheapest parts of a coefficient all have its sign, so a sign can be asked of each part.
    shared = np.flatnonzero(np.bincount(groups.columns) > 1)
    if len(wrong := shared[~limits.signs_only[shared]]):
        column = task.names[wrong[0]] if task.names else int(wrong[0])
        raise UnsupportedError(
            "lower_limits and upper_limits may only be 0 or infinite for a column that lies in "
            f"several groups, as {column!r} does"
        )


def _free_weightless_groups(task: Task, form: Form) -> Task:
    """Where the group term is the whole penalty, a group of weight 0 is unpenalised."""
    groups, weights = task.groups, task.group_weights
    if groups is None or weights is None or weights.all() or form.takes_penalty_factors:
        return task
    weightless = (weights == 0)[groups.owner]
    free = groups.columns[weightless]
    if task.overlap == "intersection":
        free = np.setdiff1d(free, groups.columns[~weightless])
    factors = task.penalty_factor.copy()
    factors[free] = 0
    return replace(task, penalty_factor=factors)


def _plain_layout(task: Task, one_block: bool) -> Layout:
    columns = np.flatnonzero(task.selectable)
    starts = np.unique([0, len(columns)]) if one_block else np.arange(len(columns) + 1)
    return Layout(np.concatenate([columns, task.start.free]), starts)


def _group_layout(task: Task) -> Layout:
    groups, weights, usable = task.groups, task.group_weights, task.selectable
    assert groups is not None
    tied = task.overlap == "intersection" and groups.overlapping
    kept = usable[groups.columns]
    if weights is not None:
        excluded = np.isinf(weights)[groups.owner]
        kept &= ~(np.isin(groups.columns, groups.columns[excluded]) if tied else excluded)
    sizes = np.bincount(groups.owner[kept], minlength=len(groups))
    filled = np.flatnonzero(sizes)
    columns = np.concatenate([groups.columns[kept], task.start.free])
    return Layout(columns, np.concatenate([[0], np.cumsum(sizes[filled])]), filled, tied)


def ridge_scale(outcome: Outcome, fit_intercept: bool) -> float:
    """glmnet scales a gaussian y to unit variance, which divides its ridge term by sd(y)."""
    if outcome.family != "gaussian":
        return 1.0
    y = outcome.y[0] if outcome.offset is None else outcome.y[0] - outcome.offset[0]
    spread = y - y @ outcome.weights * fit_intercept
    return float(np.sqrt(spread**2 @ outcome.weights)) or 1.0


def _add_group_terms(problem: Problem) -> Problem:
    task, form, layout, centered = problem.task, problem.form, problem.layout, problem.task.centered

    def weights(default: Floats) -> Floats:
        if task.group_weights is None:
            return default
        given = task.group_weights[layout.groups]
        return np.where(np.isnan(given), default, given)

    if pull := form.quadratic:
        parts = task.remember("pc", lambda: find_components(problem.design, layout, centered))
        theta = pull.theta
        if theta is None:
            theta = theta_for_ratio(pull.ratio, parts)
            if (
                task.outcome.family == "poisson"
            ):  # small counts have a flat loss, which θ would swamp
                theta *= min(float(task.outcome.mean[0]), 1.0)
        curvature = BINOMIAL_CURVATURE if task.outcome.family == "binomial" else 1.0
        default = np.sqrt(layout.sizes) if pull.weight_by_size else np.ones(layout.n_blocks)
        strength = theta * curvature / task.X.shape[0] * weights(default)
        return replace(problem, quadratic=Quadratic(theta, strength, parts))
    if form.orthonormal:
        spans = task.remember(
            "spans", lambda: find_spans(problem.design, layout, task.outcome.weights, centered)
        )
        problem, m = replace(problem, spans=spans), weights(np.sqrt([len(s.basis) for s in spans]))
    else:
        m = weights(np.ones(layout.n_blocks) if form.bilevel else np.sqrt(layout.sizes))
    if form.ridge:
        problem = replace(problem, ridge=form.ridge * m[layout.owner])
    if form.bilevel:
        return replace(problem, l1=form.l1 * m[layout.owner])
    return replace(problem, norm=form.norm * m)
