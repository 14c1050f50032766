"""Eleven checks that tie `HLikelihood` to its mixture model, to other estimators and to R."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import h_oracles as oracle
import numpy as np
import pytest
from h_oracles import CHAIN, DISJOINT, simulate
from numpy.testing import assert_allclose
from rbridge_r import session
from sklearn import linear_model

import rbridge as rb
from rbridge.penalties import GroupLasso, HLikelihood, Ridge

plain_r = partial(session.call, str(Path(__file__).with_name("h_likelihood")))
families = pytest.mark.parametrize("family", ["gaussian", "binomial"])
overlaps = pytest.mark.parametrize("overlap", ["union", "intersection"])
levels = pytest.mark.parametrize("bilevel", [False, True], ids=["groups", "bilevel"])
LAMBDA = {"gaussian": 0.1, "binomial": 0.03}


def fit(case, penalty, lambdas=None, **options):
    options = {"groups": case.groups, "family": case.family, "tol": 1e-9} | options
    return rb.fit_path(case.X, case.y, penalty, lambdas=lambdas, **options)


def latent(case, path, i=0):
    parts = path.group_coef(i)
    return np.concatenate([parts.get(k, np.zeros(len(G))) for k, G in case.groups.items()])


def descent(case, path, i=0):
    return case.descent(path.predict(case.X)[:, i])


@families
def test_1_slopes_come_from_the_normal_and_gamma_densities(family):
    case, lam, theta = simulate(CHAIN, family), LAMBDA[family], 0.5
    path = fit(case, HLikelihood(theta), [lam])
    parts, k = latent(case, path), 0
    gamma, t = parts[case.owner == k], case.norms(parts)[k]
    alpha, sigma, phi = (values[k] for values in oracle.mixture(case, lam, theta, a=5))
    u, least = oracle.profile(gamma, alpha, sigma)
    assert u == pytest.approx(oracle.u_hat(t, len(gamma), alpha, sigma), rel=1e-6)
    assert_allclose(descent(case, path)[CHAIN[k]], phi / case.n * gamma / sigma**2 / u, rtol=1e-6)

    doubled = np.where(case.owner == k, 2, 1) * parts
    low, high = (oracle.group_penalty(case, b, lam, theta)[0] for b in (parts, doubled))
    rise = oracle.profile(2 * gamma, alpha, sigma)[1] - least
    assert phi / case.n * rise == pytest.approx(high - low, abs=1e-10)


def test_1_product_slopes_come_from_the_densities():
    case, lam, theta = simulate({0: [0, 1], 1: [2, 3], 2: [4, 5]}), 0.1, 0.5
    path = fit(case, HLikelihood(theta, bilevel=True), [lam])
    gamma = path.coef[0, :2]
    u, _ = oracle.product_profile(gamma, alpha=2 / ((1 - theta) * 2), sigma=0.3 * lam)
    assert_allclose(descent(case, path)[:2], np.sign(gamma) * lam / np.sqrt(u), rtol=1e-5)


def test_2_alternating_u_and_ridge_gives_lasso_ridge_and_the_latent_group_lasso():
    chain, sigma = simulate(CHAIN, n=60), 0.06
    single = replace(chain, y=chain.y / chain.y.std(), groups={j: [j] for j in range(chain.p)})
    X, y, lam = single.X, single.y, 1 / (60 * sigma)

    lasso = oracle.alternate(single, 2, sigma)
    assert_allclose(linear_model.Lasso(lam, tol=1e-14).fit(X, y).coef_, lasso, atol=1e-9)
    assert_allclose(fit(single, HLikelihood(0), [lam], groups=None).coef[0], lasso, atol=1e-8)

    ridge = oracle.alternate(single, 1e-7, sigma)
    assert_allclose(linear_model.Ridge(1 / sigma**2).fit(X, y).coef_, ridge, atol=1e-6)
    assert_allclose(fit(single, Ridge(), [lam / sigma], groups=None).coef[0], ridge, atol=1e-6)

    grouped = oracle.alternate(chain, 2 / chain.sizes, sigma)
    assert_allclose(fit(chain, HLikelihood(0), [lam]).coef[0], grouped, atol=1e-8)


@pytest.mark.parametrize(("theta", "a"), [(0.3, 2.5), (0.5, 30), (0.8, 6)])
def test_3_a_fit_is_a_fixed_point_of_that_alternation(theta, a):
    case = simulate(CHAIN)
    parts = latent(case, fit(case, HLikelihood(theta), [0.1]))
    assert parts.any()
    again = oracle.ridge_step(case, parts, *oracle.mixture(case, 0.1, theta, a))
    assert_allclose(again, parts, atol=1e-8)


@families
def test_4_the_convex_case_is_grpreg_on_copied_columns(recorded, family):
    case, lambdas = simulate(CHAIN, family, n=60), LAMBDA[family] * np.array([3, 1.5, 1])

    def ask_r():
        data = {"x": case.X[:, case.columns], "y": case.y, "group": case.owner + 1}
        return {"link": plain_r("latent_link", **data, family=family, lambdas=lambdas)}

    theirs = recorded(f"latent_grpreg_{family}", ask_r, "grpreg")["link"]
    orthonormal = fit(case, GroupLasso(orthonormalize=True), lambdas)
    assert_allclose(orthonormal.predict(case.X), theirs, atol=1e-7)
    plain = fit(case, GroupLasso(orthonormalize=False), lambdas)
    assert_allclose(fit(case, HLikelihood(0), lambdas).coef, plain.coef, atol=1e-8)


def thresholded(z, theta):
    """The fitted norm of one group of four orthonormal columns, at τ = 1."""
    X = oracle.stats.zscore(np.random.RandomState(0).normal(size=(30, 4)))
    X = np.sqrt(30) * np.linalg.qr(X)[0]
    case = oracle.Case(X, X @ [0.5, -0.5, 0.5, 0.5] * z, {0: [0, 1, 2, 3]}, "gaussian")
    return np.linalg.norm(fit(case, HLikelihood(theta), [0.5]).coef)


@pytest.mark.parametrize("theta", [0, 0.3, 0.8, 1])
def test_5_an_orthonormal_design_gives_the_threshold_rule(theta):
    kappa, edge = theta**2 / (2 * (2 - theta)), 2 / (2 - theta)
    for z in edge * np.array([0.5, 0.98]):
        assert thresholded(z, theta) == 0
    for z in edge * np.array([1.02, 1.5, 4]):
        roots = np.roots([1, -2 * z, z**2 + 2 * kappa - (1 - theta), -2 * kappa * z])
        expected = max(root.real for root in roots if not root.imag and root.real < z - 1e-6)
        assert thresholded(z, theta) == pytest.approx(expected, abs=1e-7)


def test_5_two_known_values():
    assert_allclose([thresholded(z, 0.8) for z in (2, 3)], [1.3036776227, 2.4297666016], atol=1e-8)


def test_6_the_product_model_at_shape_0_is_the_group_bridge(recorded):
    case, lam = simulate(DISJOINT), 0.15

    def ask_r():
        level = {"lambda": 1.5 * lam * (0.3 * lam * 4) ** (1 / 3)}
        return {"beta": plain_r("bridge", x=case.X, y=case.y, group=case.owner + 1, **level)}

    theirs = recorded("product_gbridge", ask_r, "grpreg")["beta"]
    assert 0 < np.count_nonzero(theirs) < case.p
    assert_allclose(fit(case, HLikelihood(0, bilevel=True), [lam]).coef[0], theirs, atol=1e-7)


@families
@overlaps
@levels
def test_7_a_fit_is_where_lla_descends_to(family, overlap, bilevel):
    case, lam = simulate(CHAIN, family), LAMBDA[family] / 2
    eta, steps = oracle.lla(case, lam, 0.5, overlap, bilevel)
    rises = [b - a for (before, a), (after, b) in pairwise(steps) if before == after]
    assert min(rises) < -1e-7
    assert max(rises) < 1e-11
    path = fit(case, HLikelihood(0.5, bilevel), [lam], overlap=overlap)
    assert_allclose(path.predict(case.X)[:, 0], eta, atol=1e-6)


@families
@pytest.mark.parametrize("theta", [0.5, 0.8, 1])
def test_8_active_groups_are_stationary(family, theta):
    case = simulate(CHAIN, family)
    path = fit(case, HLikelihood(theta), n_lambdas=8)
    assert path.coef[-1].any()
    for i, lam in enumerate(path.lambdas):
        parts = latent(case, path, i)
        slopes, on = oracle.group_penalty(case, parts, lam, theta)[1], parts != 0
        expected = slopes[case.owner[on]] * parts[on] / case.norms(parts)[case.owner[on]]
        assert_allclose(descent(case, path, i)[case.columns[on]], expected, atol=1e-8)


@families
@overlaps
def test_8_product_fits_solve_their_weighted_lasso(family, overlap):
    case = simulate(CHAIN, family)
    path = fit(case, HLikelihood(0.5, bilevel=True), n_lambdas=8, overlap=overlap)
    assert path.coef[-1].any()
    for i, (lam, beta) in enumerate(zip(path.lambdas, path.coef, strict=True)):
        slopes = oracle.product_penalty(case, latent(case, path, i), lam, 0.5)[1]
        weights, pull = oracle.gene_weights(case, overlap, slopes)[0], descent(case, path, i)
        on = beta != 0
        assert_allclose(pull[on], weights[on] * np.sign(beta[on]), atol=1e-8)
        assert np.all(np.abs(pull) <= weights + 1e-8)


@families
@overlaps
@pytest.mark.parametrize("theta", [0, 0.5])
def test_9_supports_are_unions_of_groups_or_their_complements(family, overlap, theta):
    supports = set()
    for seed in range(3):
        case = simulate(CHAIN, family, seed)
        path = fit(case, HLikelihood(theta), n_lambdas=20, overlap=overlap, tol=1e-6)
        for i, beta in enumerate(path.coef):
            union, active = overlap == "union", path.selected_groups(i)
            covered = {j for k, G in CHAIN.items() if (k in active) == union for j in G}
            assert set(np.flatnonzero((beta != 0) == union)) == covered
            supports.add(tuple(active))
    assert len(supports) > 2


@families
@levels
def test_10_the_forms_agree_on_disjoint_groups(family, bilevel):
    case, penalty = simulate(DISJOINT, family), HLikelihood(0.5, bilevel)
    union, tied = (fit(case, penalty, n_lambdas=8, overlap=o) for o in ("union", "intersection"))
    assert union.coef.any()
    assert_allclose(tied.coef, union.coef, atol=1e-8)


@overlaps
@levels
def test_10_scaling_y_and_lambda_scales_the_fit(overlap, bilevel):
    case, penalty = simulate(CHAIN), HLikelihood(0.5, bilevel)
    path = fit(case, penalty, n_lambdas=8, overlap=overlap)
    scaled = fit(replace(case, y=1000 * case.y), penalty, 1000 * path.lambdas, overlap=overlap)
    assert path.coef.any()
    assert_allclose(scaled.coef / 1000, path.coef, atol=1e-7)


@families
def test_11_jenattons_penalty_starts_at_lambda_max_and_matches_admm(family):
    case = simulate(CHAIN, family)
    case = replace(case, X=np.roll(case.X, 3, axis=1))  # the strongest columns become shared ones
    jenatton = partial(fit, case, HLikelihood(0), overlap="intersection")
    path = jenatton(jenatton(n_lambdas=2).lambdas[0] * np.array([1.001, 0.99, 0.5, 0.1]))
    assert path.coef.any(axis=1).tolist() == [False, True, True, True]
    for lam, beta, eta in zip(path.lambdas, path.coef, path.predict(case.X).T, strict=True):
        weights = lam * np.sqrt(case.sizes)
        parts, their_eta = oracle.convex_fit(case, "intersection", weights)
        ours = case.loss(eta) + weights @ case.norms(beta[case.columns])
        assert ours == pytest.approx(case.loss(their_eta) + weights @ case.norms(parts), abs=1e-9)
