"""The h-likelihood in plain numpy, from its mathematics. Nothing here imports rbridge."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

CHAIN = {k: list(range(3 * k, 3 * k + 5)) for k in range(5)}  # neighbours share two columns
DISJOINT = {k: list(range(4 * k, 4 * k + 4)) for k in range(4)}


@dataclass
class Case:
    """Standardised columns in groups. A latent vector has an entry for each group member."""

    X: np.ndarray
    y: np.ndarray
    groups: dict
    family: str

    def __post_init__(self):
        self.n, self.p = self.X.shape
        self.columns = np.concatenate(list(self.groups.values()))
        self.sizes = np.array([len(members) for members in self.groups.values()])
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.depth = np.bincount(self.columns)
        self.v = 0.25 if self.family == "binomial" else 1.0

    def mean(self, eta):
        return special.expit(eta) if self.family == "binomial" else eta

    def loss(self, eta):
        if self.family == "binomial":
            return np.mean(np.logaddexp(0, eta) - self.y * eta)
        return np.mean((self.y - eta) ** 2) / 2

    def descent(self, eta):
        """Minus the gradient of the loss, by column."""
        return self.X.T @ (self.y - self.mean(eta)) / self.n

    def norms(self, latent):
        return np.sqrt(np.bincount(self.owner, latent**2))

    def total(self, latent):
        return np.bincount(self.columns, latent)


def simulate(groups, family="gaussian", seed=0, n=120):
    """Strong signal in the first group and some in the last."""
    rng = np.random.RandomState(seed)
    X = stats.zscore(rng.normal(size=(n, max(map(max, groups.values())) + 1)))
    eta = X[:, :3] @ [1.2, -1.0, 0.8] + X[:, -2:] @ [0.7, -0.6]
    y = eta + rng.normal(size=n) if family == "gaussian" else rng.binomial(1, special.expit(eta))
    return Case(X, y.astype(float), groups, family)


def minimise_over_log(function):
    found = optimize.minimize_scalar(lambda s: function(np.exp(s)), bounds=(-25, 12), options=_FINE)
    return np.exp(found.x), found.fun


_FINE = {"xatol": 1e-12}


def minus_log_gamma(u, variance):
    """Of a gamma variable with mean 1, on the scale of log u."""
    return -stats.gamma.logpdf(u, 1 / variance, scale=variance) - np.log(u)


def profile(gamma, alpha, sigma):
    """û and the least −h of one group, by search over the normal and gamma densities."""
    return minimise_over_log(
        lambda u: -stats.norm.logpdf(gamma, scale=sigma * u**0.5).sum() + minus_log_gamma(u, alpha)
    )


def product_profile(gamma, alpha, sigma):
    """The same for the product model, with each gene's own scale profiled out by search too."""

    def minus_h(u):
        return sum(profile(g, 2, sigma * u**0.5)[1] for g in gamma) + minus_log_gamma(u, alpha)

    return minimise_over_log(minus_h)


def u_hat(t, m, alpha, sigma):
    return (2 - m * alpha + np.sqrt((2 - m * alpha) ** 2 + 8 * alpha * t**2 / sigma**2)) / 4


def ridge_step(case, latent, alpha, sigma, phi=1.0):
    """Update û, then solve the gaussian ridge that it defines, in n dimensions."""
    prior = (sigma**2 * u_hat(case.norms(latent), case.sizes, alpha, sigma) / phi)[case.owner]
    Z = case.X[:, case.columns]
    return prior * (Z.T @ np.linalg.solve(Z * prior @ Z.T + np.eye(case.n), case.y - case.y.mean()))


def alternate(case, alpha, sigma):
    latent = np.ones(len(case.columns))
    for _ in range(5000):
        latent, previous = ridge_step(case, latent, alpha, sigma), latent
        if np.abs(latent - previous).max() < 1e-13:
            return case.total(latent)
    raise AssertionError("the alternation did not settle")


def constants(case, lam, theta):
    """κ and Λ of each group."""
    tau = lam * np.sqrt(case.sizes)
    return (tau * theta) ** 2 / (2 * case.v * (2 - theta)), tau * np.sqrt(1 - theta)


def mixture(case, lam, theta, a):
    """The α, σ and φ of each group that give the same penalty, for any a > 2."""
    kappa, tail = constants(case, lam, theta)
    phi = 2 * case.n * kappa / (case.sizes * (1 - 2 / a))
    return a / case.sizes, phi * np.sqrt(2 * case.sizes / a) / (case.n * tail), phi


def group_penalty(case, latent, lam, theta):
    """The sum of p(t) over the active groups, and each group's slope."""
    t, (kappa, tail) = case.norms(latent), constants(case, lam, theta)
    r = np.hypot(kappa, tail * t)
    with np.errstate(divide="ignore"):
        return (r + kappa * np.log(t**2 / (r + kappa)))[t > 0].sum(), (r + kappa) / t


def product_penalty(case, latent, lam, theta):
    """The same for the product model."""
    typical = 0.3 * lam * case.sizes / case.v
    ratios = np.bincount(case.owner, np.abs(latent)) / typical
    s = np.array([max(np.roots([1 - theta, 0, theta, -ratio]).real) for ratio in ratios])
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = lam * typical * (1.5 * (1 - theta) * s**2 + theta * np.log(s))
        return terms[ratios > 0].sum(), np.where(ratios > 0, lam / s, np.inf)


def admm(case, Z, picks, owner, weights, rho=0.3):
    """Minimise loss(b₀ + Zb) + Σ weights × ‖b[picks]‖ by block. Return b[picks] and the fit."""
    Z = np.column_stack([Z, np.ones(case.n)])
    D = np.eye(Z.shape[1])[picks]
    bound = case.v * Z.T @ Z / case.n
    inverse = np.linalg.inv(bound + rho * D.T @ D)
    b, copies, dual = np.zeros(Z.shape[1]), np.zeros(len(picks)), np.zeros(len(picks))
    for _ in range(50_000):
        descent = Z.T @ (case.y - case.mean(Z @ b)) / case.n
        b, previous = inverse @ (bound @ b + descent + rho * (copies - dual) @ D), b
        target = b[picks] + dual
        norms = np.sqrt(np.bincount(owner, target**2))
        copies = target * (np.maximum(norms - weights / rho, 0) / np.maximum(norms, 1e-300))[owner]
        dual = target - copies
        if np.abs(b - previous).max() + np.abs(b[picks] - copies).max() < 1e-12:
            return copies, Z @ b
    raise AssertionError("ADMM did not settle")


def convex_fit(case, overlap, weights):
    """The weighted group lasso: each group's part (whole coefficients, if tied) and the fit."""
    if overlap == "union":
        entries = np.arange(len(case.columns))
        return admm(case, case.X[:, case.columns], entries, case.owner, weights)
    parts, eta = admm(case, case.X, case.columns, case.owner, weights, rho=10 * case.v)
    dropped = case.total((case.norms(parts) == 0)[case.owner]) > 0
    return np.where(dropped[case.columns], 0, parts), eta


def gene_weights(case, overlap, slopes):
    """The lasso weight of each column in the product model, and each group's share of it."""
    by_entry = slopes[case.owner]
    if overlap == "intersection":
        return case.total(by_entry) / case.depth, 1 / case.depth[case.columns]
    least = np.array([by_entry[case.columns == j].min() for j in range(case.p)])
    cheapest = by_entry == least[case.columns]
    return least, cheapest / case.total(cheapest)[case.columns]


def product_fit(case, overlap, slopes):
    weights, shares = gene_weights(case, overlap, slopes)
    beta, eta = admm(case, case.X, np.arange(case.p), np.arange(case.p), weights)
    return beta[case.columns] * shares, eta


def lla(case, lam, theta, overlap, bilevel):
    """Local linear approximation. Return the fit, and each step's active groups and objective."""
    solve, penalty = (product_fit, product_penalty) if bilevel else (convex_fit, group_penalty)
    slopes, steps, previous = lam * case.sizes ** (0.0 if bilevel else 0.5), [], np.inf
    for _ in range(500):
        latent, eta = solve(case, overlap, slopes)
        value, slopes = penalty(case, latent, lam, theta)
        steps.append((np.isfinite(slopes).tolist(), case.loss(eta) + value))
        if np.abs(eta - previous).max() < 1e-9:
            return eta, steps
        previous = eta
    raise AssertionError("LLA did not settle")
