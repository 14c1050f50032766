"""Small simulated problems for the tests of cross-validation, the estimators and the study."""

import numpy as np

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "cox"]


def simulate(family="gaussian", n=60, p=12, seed=0, strength=1.0):
    """Return X and y, of which the first three columns matter. RandomState's stream is frozen."""
    random = np.random.RandomState(seed)
    X = random.standard_normal((n, p)) * random.uniform(0.5, 2, p) + random.uniform(-1, 1, p)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    eta = strength * Z[:, :3] @ [1.0, -0.8, 0.6]
    if family == "gaussian":
        return X, eta + random.standard_normal(n)
    if family == "binomial":
        return X, (eta + random.logistic(size=n) > 0).astype(int)
    if family == "poisson":
        return X, random.poisson(np.exp(0.5 + eta / 2))
    if family == "multinomial":
        return X, (1.5 * strength * Z[:, :3] + random.gumbel(size=(n, 3))).argmax(axis=1)
    death, censoring = random.exponential(np.exp(-eta)), random.exponential(3, n)
    return X, np.column_stack([np.minimum(death, censoring), death < censoring])


def weights_and_offset(family, n):
    """Return uneven weights, and an offset of the family's shape."""
    random = np.random.RandomState(1)
    shape = (n, 3) if family == "multinomial" else n
    return random.uniform(0.5, 2, n), random.normal(0, 0.3, shape)
