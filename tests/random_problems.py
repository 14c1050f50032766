"""Seeded random problems over penalty x family x group shape, awkward ones included.

Run this file to try many: ``python tests/random_problems.py FIRST COUNT [native|r] [other]``.
With the last word, the outcomes are those of `draw_other_outcome`.
"""

import sys
import time
import warnings
from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

import rbridge as rb
from rbridge import penalties as pen
from rbridge.fit import fit_task
from rbridge.optimality import kkt_residual
from rbridge.problem import read_task
from rbridge.solving import SATURATED

FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "cox")
OTHER_FAMILIES = ("cox", "binomial", "probit", "cloglog", "gamma", "negative-binomial", "mgaussian")
SOUND = ("ok", "refused", "ended early")  # the last with its reason, and every fit certified
MOST_STEPS = 100_000  # on one path; most take a few hundred


def draw_outcome(rng, family, signal):
    n = len(signal)
    noisy = signal + rng.normal(size=n)
    if family == "gaussian":
        return noisy
    if family == "mgaussian":
        return np.column_stack([noisy, 5 * rng.normal(size=n) - signal, rng.normal(signal) / 9 + 4])
    if family == "gamma":
        return rng.gamma(2, np.exp(np.clip(signal / 2, -3, 3)))
    if family in ("poisson", "negative-binomial"):
        return rng.poisson(np.exp(np.clip(signal / 2, -3, 3))) + (np.arange(n) == 0)
    if family == "cox":
        time = rng.exponential(np.exp(-np.clip(signal, -5, 5)))
        event = (rng.random(n) < 0.7) | (np.arange(n) < 2)
        return np.column_stack([np.ceil(4 * time) if rng.random() < 0.5 else time, event])
    classes = 3 if family == "multinomial" else 2
    return noisy.argsort().argsort() * classes // n


def draw_penalty(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    rescale = pick(True, True, False)
    return pick(
        pen.Lasso(),
        pen.Ridge(),
        pen.ElasticNet(pick(0.05, 0.5, 0.95)),
        pen.GroupLasso(),
        pen.GroupLasso(pick(True, False)),
        pen.SparseGroupLasso(pick(0.05, 0.4, 0.95)),
        pen.GroupMCP(pick(3, 10), rescale),
        pen.GroupSCAD(rescale=rescale),
        pen.CompositeMCP(pick(3, 30), rescale),
        pen.GroupExponential(rescale=rescale),
        pen.GroupBridge(rescale=rescale),
        pen.PCLasso(pick(0.95, 0.5, 0.1), weight_by_size=pick(True, False)),
        pen.HLikelihood(pick(0, 0.5, 0.8, 1), pick(True, False)),
    )


def draw_groups(rng, p):
    shape = rng.choice(["none", "few", "many", "overlapping"], p=[0.1, 0.3, 0.3, 0.3])
    if shape == "overlapping":
        sizes = rng.integers(1, min(p, 15) + 1, size=max(2, p // 5))
        return {f"set{k}": rng.choice(p, size, replace=False) for k, size in enumerate(sizes)}
    return None if shape == "none" else rng.integers(3 if shape == "few" else 1 + p // 3, size=p)


def draw_matrix(rng, n, p):
    rho = rng.choice([0, 0.5, 0.95])
    factors = rng.normal(size=(n, 3))[:, rng.integers(3, size=p)]
    X = np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * factors
    if p > 4 and rng.random() < 0.2:
        X[:, -1], X[:, -2] = X[:, 0], 3.0
    return X * (rng.random((n, p)) < 0.5) if rng.random() < 0.15 else X


def draw_counts(rng, n, p):
    """Overdispersed counts whose means span orders of magnitude, with a few wild values."""
    X = rng.negative_binomial(0.5, 0.5 / (0.5 + np.exp(rng.normal(2, 3, p))), (n, p)).astype(float)
    X[rng.integers(n, size=1 + p // 4), rng.integers(p, size=1 + p // 4)] = 1e7
    return X


def draw_shares(rng, n, p):
    """Runs of up to five columns that sum to 1, as exactly as the digits that were kept."""
    widths = np.bincount(np.arange(p) // 5)
    X = np.hstack([rng.dirichlet(np.ones(width), n) for width in widths])
    return X.round(rng.choice([4, 6, 16]))


def draw_data(rng, kind, family, n, p):
    """Return X, y and groups."""
    X = {"counts": draw_counts, "shares": draw_shares}.get(kind, draw_matrix)(rng, n, p)
    acting = X[:, :4]
    if kind in ("counts", "shares"):
        acting = (acting - acting.mean(axis=0)) / np.maximum(acting.std(axis=0), 1e-6) / 2
    y = draw_outcome(rng, family, acting.sum(axis=1) * rng.choice([0, 0.5, 2]))
    if kind == "separated":  # the first columns all but give the outcome away
        order = -y[:, 0].argsort().argsort() / n if family == "cox" else y
        X[:, :3] += 10 * order[:, None]
    return X, y, np.arange(p) // 5 if kind == "shares" else draw_groups(rng, p)


def kind_of(seed):
    """Half of the seeds are plain, and the others are of one of four hard kinds."""
    hard = ["near square", "counts", "separated", "shares"]
    return str(np.random.default_rng([seed, 1]).choice(["plain"] * len(hard) + hard))


def draw_limits(rng, p):
    """Return signs for all columns, one interval for all, or any mix of limits."""
    if (kind := rng.integers(3)) == 0:
        return {str(rng.choice(["lower_limits", "upper_limits"])): 0}
    if kind == 1:
        return {"lower_limits": -rng.choice([0, 0.02, 0.3]), "upper_limits": rng.choice([0.05, 1])}
    lower, upper = rng.choice([0, 1e-4, 0.1, 0.5, np.inf], size=(2, p))
    return {"lower_limits": -lower, "upper_limits": upper}


def draw_variant(rng, penalty, options, p):
    """Now and then, take a penalty's plain form, add a ridge term, or add limits to the options."""
    if isinstance(penalty, pen.GroupMCP | pen.GroupSCAD) and rng.random() < 0.3:
        penalty = pen.PENALTIES[penalty.name.removeprefix("group-")](**penalty.get_params())
    ridge_is_refused = penalty.form().power != 1
    if hasattr(penalty, "ridge") and not ridge_is_refused and rng.random() < 0.25:
        penalty.set_params(ridge=float(rng.choice([0.1, 0.5, 0.9])))
    if penalty.form(overlapping=True).takes_limits and rng.random() < 0.3:
        options |= draw_limits(rng, p)
    return penalty


def draw_problem(seed, kind="plain"):
    """Return X, y, a penalty, and the other arguments of ``read_task``."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 25, 60, 600], p=[0.3, 0.3, 0.3, 0.1]), rng.choice([1, 3, 10, 40, 120])
    if kind == "near square":
        n = rng.choice([25, 60, 150])
        p = n + rng.integers(-n // 8, 3)
    penalty, family = draw_penalty(rng), str(rng.choice(FAMILIES))
    X, y, groups = draw_data(rng, kind, family, n, p)
    options = {"family": family, "groups": groups}
    extras = {
        "sample_weight": rng.integers(1, 4, size=n),
        "offset": rng.normal(size=(n, 3) if family == "multinomial" else n) / 3,
        "penalty_factor": {1: 0, 2: np.inf} if p > 3 and n > 12 else None,
        "ties": "efron",
        "multinomial": "grouped",
        "standardize": False,
        "fit_intercept": False,
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.2}
    if kind == "counts":  # unscaled, their gradients round by more than the tolerance
        options.pop("standardize", None)
    if penalty.name in ("sparse-group-lasso", "h-likelihood") or penalty == pen.GroupLasso(False):
        options["overlap"] = str(rng.choice(["union", "intersection"]))
    penalty = draw_variant(np.random.default_rng([seed, 1]), penalty, options, p)
    if kind != "shares" and rng.random() < 0.3:
        X = X * 10 ** rng.uniform(-1, 1, size=p) + rng.normal(size=p)
    storage = rng.choice([np.ascontiguousarray, np.asfortranarray, np.float32, sparse.csr_array])
    return storage(X), y, penalty, options


def draw_other_outcome(seed, X, options):
    """Return a y, and the options for it, of a kind that `draw_problem` does not draw."""
    rng, n = np.random.default_rng([seed, 2]), X.shape[0]
    acting = X[:, :4].toarray() if sparse.issparse(X) else X[:, :4].astype(float)
    signal = ((acting - acting.mean(axis=0)) / np.maximum(acting.std(axis=0), 1e-6)).sum(axis=1)
    signal *= rng.choice([0, 0.3, 1])
    family = str(rng.choice(OTHER_FAMILIES))
    options = options | {"family": family}
    if "offset" in options:
        options["offset"] = rng.normal(size=(n, 3) if family == "mgaussian" else n) / 3
    if family == "negative-binomial":
        options["dispersion"] = rng.choice([0.3, 5, 1e4])
    if family == "mgaussian":
        options["standardize_response"] = bool(rng.integers(2))
    if family == "binomial" or (family in ("probit", "cloglog") and rng.random() < 0.3):
        trials = rng.integers(1, rng.choice([3, 1000]), size=n)
        successes = rng.binomial(trials, 1 / (1 + np.exp(-signal)))
        return np.column_stack([trials - successes, successes]) + np.eye(n, 2), options
    if family != "cox":
        return draw_outcome(rng, family, signal), options
    y = draw_outcome(rng, "cox", signal)
    if rng.random() < 0.6:
        options["strata"] = rng.integers(rng.choice([2, 5, n // 3]), size=n)
    if "strata" not in options or rng.random() < 0.5:
        start = rng.integers(rng.choice([1, 3, 10]), size=n)
        y = np.column_stack([start, start + y[:, 0] + 1, y[:, 1]])
    return y, options


@contextmanager
def counting_work():
    """Yield an object that, once the block has ended, has the engine's ``steps`` and ``passes``."""
    from rbridge_native.setup import solver

    drivers, work, assemble = [], SimpleNamespace(), solver.assemble

    def assemble_and_note(program):
        drivers.append(assemble(program))
        return drivers[-1]

    with patch.object(solver, "assemble", assemble_and_note):
        yield work
    work.steps = sum(driver.descent.all_steps for driver in drivers)
    work.passes = sum(driver.screen.passes for driver in drivers)


def assert_certified(fit, tol=1e-4):
    assert fit.solution.kkt.max() <= tol
    checked = kkt_residual(fit.problem, fit.lambdas, fit.solution)
    assert checked.max() <= tol
    assert_allclose(fit.solution.kkt, checked, atol=tol / 100)
    eta = fit.problem.linear_predictor(fit.solution)
    assert_allclose(fit.solution.deviance, fit.problem.outcome.deviance(eta), rtol=1e-9)


def judge(seed, backend="native", other_outcome=False):
    """Return one of SOUND, or what is wrong with the fit."""
    kind = kind_of(seed)
    X, y, penalty, options = draw_problem(seed, kind)
    if other_outcome:
        y, options = draw_other_outcome(seed, X, options)
    tight = seed % 3 == 0 and backend == "native" and kind == "plain"
    tol, length = 1e-7 if tight else 1e-4, (100, 30, 100, 8)[seed % 4]
    try:
        with counting_work() as work:
            task = read_task(X, y, backend=backend, **options)
            fit = fit_task(task, penalty, None, length, None, tol)
    except ValueError as error:
        if isinstance(error, rb.UnsupportedError) or "unpenalised columns alone" in str(error):
            return "refused"
        raise
    checked = kkt_residual(fit.problem, fit.lambdas, fit.solution)
    if not np.isfinite(fit.path().coef).all():
        return "not finite"
    if np.any(checked > 1.01 * np.maximum(fit.solution.kkt, tol)):
        return f"false certificate: {checked.max():.1e}, not {fit.solution.kkt.max():.1e}"
    if fit.stop_reason not in (None, SATURATED) and np.all(fit.solution.kkt <= tol):
        return "ended early"
    if not np.all(fit.solution.kkt <= tol):
        return f"warned: {fit.shortfall[:200]}"
    return f"slow: {work.steps} steps" if work.steps > MOST_STEPS else "ok"


def main(first, count, backend="native", other_outcome=False):
    verdicts = Counter()
    for seed in range(int(first), int(first) + int(count)):
        start = time.process_time()
        try:
            with warnings.catch_warnings(action="error"):
                verdict = judge(seed, backend, other_outcome)
        except Exception as error:
            verdict = f"crashed: {error!r}"
        verdicts[verdict.split(":")[0]] += 1
        seconds = time.process_time() - start
        if verdict not in SOUND[:2] or seconds > 5:
            X, _, penalty, options = draw_problem(seed, kind_of(seed))
            if other_outcome:
                options = draw_other_outcome(seed, X, options)[1]
            named = [kind_of(seed), options["family"], options.get("overlap"), *list(options)[2:]]
            print(seed, f"{seconds:.1f} s", X.shape, penalty, *named, verdict, flush=True)
    print(dict(verdicts))
    return not set(verdicts) <= set(SOUND)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
