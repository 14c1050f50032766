"""Cross-validation, criteria and survival curves against R's recorded answers."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rbridge_r import session
from study_data import simulate, weights_and_offset

import rbridge as rb

SCRIPT = str(Path(__file__).with_name("cv_reference"))
LAMBDAS = np.geomspace(0.2, 0.01, 6)
R_MEASURES = {"error": "class", "concordance": "C"}
MEASURES = {
    "gaussian": ["deviance", "mae"],
    "binomial": ["deviance", "error", "auc", "mse", "mae"],
    "poisson": ["deviance", "mse"],
    "multinomial": ["deviance", "error", "mse"],
    "cox": ["deviance", "concordance"],
}
CASES = [(family, measure, 4) for family in MEASURES for measure in MEASURES[family]]
CASES += [("gaussian", "deviance", 31), ("binomial", "deviance", 62)]  # under three rows a fold


def ask_each(function, cases):
    return {
        f"{name} {key}": value
        for name, arguments in cases.items()
        for key, value in session.call(SCRIPT, function, **arguments).items()
    }


def cv_problem(family, measure, n_folds):
    X, y = simulate(family, n=62, p=8)
    weights, offset = weights_and_offset(family, 62)
    if measure == "concordance":  # cv.glmnet leaves the offset out of this score, and we do not
        offset = None
    fold = np.minimum(np.arange(62) % (n_folds + (n_folds == 4)), n_folds - 1) + 1  # uneven
    return {
        "x": X,
        "y": y,
        "family": family,
        "measure": R_MEASURES.get(measure, measure),
        "lambda": LAMBDAS,
        "fold": fold,
        "weights": weights,
        "offset": offset,
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_curve_is_cv_glmnets(recorded, case):
    cases = {" ".join(map(str, each)): cv_problem(*each) for each in CASES}
    answers = recorded("cv_glmnet", lambda: ask_each("cross_validate", cases), "glmnet")
    name = " ".join(map(str, case))
    given = cases[name]
    result = rb.cv_path(
        given["x"],
        given["y"],
        "lasso",
        family=case[0],
        measure=case[1],
        lambdas=LAMBDAS,
        cv=given["fold"],
        sample_weight=given["weights"],
        offset=given["offset"],
        tol=1e-8,
    )
    assert_allclose(result.mean, answers[f"{name} mean"], atol=1e-6)
    assert_allclose(result.se, answers[f"{name} se"], atol=1e-6)
    assert_allclose([result.lambda_min, result.lambda_1se], answers[f"{name} chosen"])


PENALTIES = {"group-lasso": "grLasso", "group-mcp": "grMCP", "composite-mcp": "cMCP"}


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_criteria_are_grpregs(recorded, penalty, family):
    groups = np.arange(9) // 3 + 1

    def problem(penalty, family):
        X, y = simulate(family, n=120, p=9)
        lambdas = np.geomspace(1.2, 0.04, 15)
        options = {"group": groups, "family": family, "penalty": PENALTIES[penalty]}
        return {"x": X, "y": y, "lambda": lambdas, **options}

    families = ["gaussian", "binomial", "poisson"]
    cases = {f"{p} {f}": problem(p, f) for p in PENALTIES for f in families}
    answers = recorded("grpreg_criteria", lambda: ask_each("criteria", cases), "grpreg")
    given = cases[f"{penalty} {family}"]
    table = rb.criteria_path(
        given["x"],
        given["y"],
        penalty,
        groups=groups,
        family=family,
        lambdas=given["lambda"],
        tol=1e-9,
    ).table
    assert table["df"].iloc[-1] > 3
    for column in ("df", "aic", "bic"):
        assert_allclose(table[column], answers[f"{penalty} {family} {column}"], atol=1e-5)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_survival_curves_are_survfits(recorded, ties):
    X, y = simulate("cox", p=4)
    y[:, 0] = np.ceil(y[:, 0] * 4)
    weights, times = weights_and_offset("cox", 60)[0], np.array([0.5, 1, 2.5, 4, 100])
    given = {"x": X, "y": y, "ties": ties, "weights": weights, "times": times}
    answer = recorded(
        f"survfit_{ties}",
        lambda: session.call(SCRIPT, "survival_curves", **given),
        "survival",
    )
    model = rb.SparseCox(lam=0, ties=ties, tol=1e-9).fit(X, y, sample_weight=weights)
    assert_allclose(model.predict_survival(X[:3], times), answer["survival"], atol=1e-7)
    assert_allclose(model.score(X, y, weights), answer["concordance"])
    options = {"family": "cox", "ties": ties, "sample_weight": weights, "tol": 1e-9}
    table = rb.criteria_path(X, y, "lasso", lambdas=[0], **options).table
    assert_allclose(table["log_likelihood"], answer["log_likelihood"], atol=1e-6)
