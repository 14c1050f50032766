"""The relaxed fit against glmnet's: recorded, live, and in the check."""

from dataclasses import replace

import numpy as np
import pytest
from check_helpers import FRAME, SHORT, check, has_causes
from r_cases import LABELS, OFFSET, WEIGHTS, X, Y, distance, run_r

import rbridge as rb

LAMBDAS, FOLDS = np.array([0.2, 0.12, 0.07]), np.arange(60) % 4 + 1
PRELUDE = """if (is.matrix(y)) colnames(y) <- c("time", "status")
    glmnet <- glmnet::glmnet
    tight <- list(thresh = 1e-22, maxit = 1e7)
    if (utils::packageVersion("glmnet") >= "5.0") tight <- list(control = tight)
"""


def ask_glmnet():
    answers = {}
    for family in Y:
        code = f"""fit <- do.call("glmnet", c(tight, list(x, y, family = '{family}', weights = w,
                                                          lambda = grid, relax = TRUE)))
            stats::predict(fit, x[1:8, ], gamma = 0.25, type = "response")"""
        answers[family] = run_r(PRELUDE + code, y=Y[family], w=WEIGHTS, grid=LAMBDAS).round(10)
    code = """fit <- do.call(glmnet::cv.glmnet, c(tight, list(x, y, foldid = folds, relax = TRUE,
                                                               lambda = 2 * 0.8^(0:14))))$relaxed
        c(sapply(fit$statlist, `[[`, "cvm"), fit$lambda.min, fit$gamma.min, fit$lambda.1se,
          fit$gamma.1se)"""
    return answers | {"cv": run_r(PRELUDE + code, y=Y["gaussian"], folds=FOLDS).round(10)}


@pytest.mark.parametrize("family", Y)
def test_predictions_equal_glmnets(recorded, family):
    given = {"family": family, "sample_weight": WEIGHTS, "lambdas": LAMBDAS, "tol": 1e-10}
    ours = rb.fit_path(X, Y[family], "lasso", relax=0.25, **given).predict(X[:8], "response")
    theirs = recorded("glmnet_relaxed", ask_glmnet, "glmnet")[family]
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)


def test_curves_and_choices_equal_cv_glmnets(recorded):
    theirs, grid = recorded("glmnet_relaxed", ask_glmnet, "glmnet")["cv"], 2 * 0.8 ** np.arange(15)
    ours = rb.cv_path(X, Y["gaussian"], "lasso", cv=FOLDS, lambdas=grid, relax=True, tol=1e-10)
    curves = np.concatenate([each.mean for each in ours.candidates[::-1]])
    np.testing.assert_allclose(curves, theirs[:-4], rtol=1e-4)  # glmnet takes γ = 0 as 1e-5
    np.testing.assert_allclose(
        [ours.relax, ours.lambda_1se, ours.relax_1se], theirs[-3:], atol=1e-9
    )
    # That also breaks its ties among λ values with the same refit, of which we take the largest.
    np.testing.assert_allclose(ours.at("min").coef, ours.at(theirs[-4]).coef, atol=1e-7)


@pytest.mark.r("glmnet")
class TestLive:
    @pytest.mark.parametrize(
        ("penalty", "family", "options"),
        [
            *[("lasso", family, {}) for family in Y if family != "multinomial"],
            ("elastic-net", "poisson", {"offset": OFFSET, "lower_limits": 0, "upper_limits": 0.2}),
            ("lasso", "gaussian", {"penalty_factor": {2: 0, 7: np.inf}}),
            pytest.param(
                "group-lasso", "binomial", {"groups": LABELS}, marks=pytest.mark.r("grpreg")
            ),
            pytest.param(
                "group-mcp", "gaussian", {"groups": LABELS}, marks=pytest.mark.r("grpreg")
            ),
        ],
    )
    def test_the_backends_agree(self, penalty, family, options):
        given = {"family": family, "relax": 0.5, "tol": 1e-8, **SHORT, **options}
        ours, theirs = (
            rb.fit_path(X, Y[family], penalty, backend=b, **given) for b in ("native", "r")
        )
        assert distance(ours, theirs.coef, theirs.intercept) < 1e-6
        agreement = rb.check_against_r(X, Y[family], fit=ours, offset=options.get("offset"))
        assert agreement.ok
        assert "refits differ from R's" in str(agreement)

    @pytest.mark.parametrize(
        ("y", "options"),
        [
            (Y["binomial"], {"family": "probit"}),
            (Y["cox"], {"family": "cox", "strata": np.arange(60) % 2}),
            (
                np.column_stack([Y["gaussian"], Y["poisson"]]),
                {"family": "mgaussian", "standardize_response": True},
            ),
        ],
    )
    def test_other_outcomes(self, y, options):
        # glmnet's stratified Cox solver stops at a residual of about 2e-6 of the last λ.
        # It also takes minutes on the usual grid.
        grid = {"n_lambdas": 2, "lambda_min_ratio": 0.4} if "strata" in options else SHORT
        given = {"relax": 0.5, "tol": 1e-5, **grid, **options}
        ours, theirs = (rb.fit_path(X, y, "lasso", backend=b, **given) for b in ("native", "r"))
        np.testing.assert_allclose(ours.coef, theirs.coef, atol=1e-5)
        assert rb.check_against_r(X, y, fit=ours, **options).ok

    def test_a_changed_blend_or_another_gamma_fails(self):
        path = rb.fit_path(X, Y["gaussian"], "lasso", relax=0.5, **SHORT)
        assert check(fit=path, relax=0.5).ok
        assert has_causes(check(fit=path, relax=0), "relax=0.5")
        assert has_causes(check(fit=path.unrelaxed, relax=0.5), "not relaxed")
        assert has_causes(check(fit=replace(path, relax=0.4)), "its refit is not")
        assert check("lasso", "multinomial", relax=0, n_lambdas=4, lambda_min_ratio=0.3).ok

    def test_an_estimator_is_checked_with_its_curve(self):
        model = rb.SparseRegressor(relax=[0, 0.5], cv=3, **SHORT).fit(X, Y["gaussian"])
        assert "same cross-validation curve" in str(check(fit=model))
        model.coef_ = 1.01 * model.coef_
        assert not check(fit=model).ok

    @pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
    def test_run_r_and_its_object(self, family):
        options = {"family": family, "penalty_factor": np.linspace(1, 2, 12), **SHORT}
        theirs = rb.run_r(X, Y[family], "lasso", relax=0.25, **options)
        ours = rb.fit_path(X, Y[family], "lasso", relax=0.25, **options)
        assert distance(ours, theirs.path.coef) < 0.01
        assert rb.check_against_r(X, Y[family], r_fit=theirs).ok
        assert not rb.check_against_r(X, Y[family], r_fit=theirs, tolerance=1e-9).ok

    def test_cv_glmnets_choice_of_gamma(self):
        theirs = rb.run_r(X, Y["gaussian"], "lasso", relax=True, cv=FOLDS, lambdas=[1, 0.6, 0.3])
        ours = rb.cv_path(X, Y["gaussian"], "lasso", relax=True, cv=FOLDS, lambdas=[1, 0.6, 0.3])
        assert (theirs.path.relax, theirs.lambda_min) == (ours.relax, ours.lambda_min)
        assert "exact fits choose the same λ" in str(check(r_fit=theirs.r_object))

    def test_save_rds(self, tmp_path):
        file, y = tmp_path / "ours.rds", Y["gaussian"]
        result = rb.cv_path(FRAME, y, "lasso", relax=[0, 0.5], cv=3, **SHORT)
        rb.save_rds(result, file)
        code = "loadNamespace('glmnet'); stats::predict(readRDS(file), x, s = 'lambda.min')"
        np.testing.assert_allclose(run_r(code, file=str(file)).ravel(), result.predict(FRAME))
        agreement = rb.check_against_r(FRAME.iloc[:, ::-1], y, r_fit=file)
        assert agreement.ok
        assert agreement.model.endswith("relaxed")

    def test_a_record_holds_the_refits(self, tmp_path, monkeypatch):
        given = {"X": X, "y": Y["gaussian"], "penalty": "lasso", "record": tmp_path / "r.json"}
        rb.testing.assert_matches_r(**given, relax=0, **SHORT)

        def without_r(question):
            raise rb.MissingRError("there is no R")

        monkeypatch.setattr("rbridge.check.r_answer.ask_r", without_r)
        assert "refits differ" in str(rb.testing.assert_matches_r(**given, relax=0, **SHORT))
        with pytest.raises(AssertionError, match="stale"):
            rb.testing.assert_matches_r(**given, **SHORT)
