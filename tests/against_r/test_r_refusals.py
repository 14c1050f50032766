"""What an R package cannot do is refused with the reason; what it can reach, it reaches."""

import numpy as np
import pytest
from r_cases import LABELS, OFFSET, TIED, WEIGHTS, X, Y, distance, fit
from rbridge_r import session
from scipy import sparse

import rbridge as rb
from rbridge import penalties as pen

SPARSE = pen.SparseGroupLasso(0.5)


@pytest.mark.parametrize(
    ("penalty", "family", "options", "reason"),
    [
        ("group-lasso", "gaussian", {"sample_weight": WEIGHTS}, "weights and ignores them"),
        ("group-mcp", "poisson", {"offset": OFFSET}, "grpreg has no way to fit an offset"),
        ("group-lasso", "binomial", {"fit_intercept": False}, "without an intercept"),
        ("group-lasso", "cox", {"y": TIED}, "by row order"),
        ("composite-mcp", "gaussian", {"standardize": False}, "unit variance"),
        (pen.CompositeMCP(rescale=False), "binomial", {}, "always rescales"),
        (pen.GroupMCP(rescale=False), "binomial", {}, "always rescales"),
        ("group-bridge", "cox", {}, "does not support family='cox'"),
        (pen.GroupLasso(False), "poisson", {}, "SGL .* lacks this family"),
        (SPARSE, "binomial", {"sample_weight": WEIGHTS}, "SGL has no way to fit sample weights"),
        (SPARSE, "cox", {"y": TIED, "ties": "efron"}, "only Breslow"),
        (SPARSE, "gaussian", {"group_weights": {1: 5}}, "one term and not the other"),
        (SPARSE, "gaussian", {"penalty_factor": {0: 3}}, "one term and not the other"),
        ("pc-lasso", "binomial", {"penalty_factor": {0: 0}}, "unpenalised columns"),
    ],
)
def test_refusal_gives_the_reason(penalty, family, options, reason):
    with pytest.raises(rb.UnsupportedError, match=reason):
        fit(penalty, family, groups=LABELS, backend="r", **options)


def both(penalty, family="gaussian", tol=1e-8, **options):
    """Return the distance between the backends."""
    options = {"n_lambdas": 4, "lambda_min_ratio": 0.1, "tol": tol} | options
    native, r = (fit(penalty, family, backend=name, **options) for name in ("native", "r"))
    given = options.get("X", X)
    return distance(
        native, r.coef, r.intercept, given.toarray() if sparse.issparse(given) else given
    )


@pytest.mark.r("glmnet")
def test_efron_needs_glmnet_5():
    if session.version("glmnet") >= "5":
        assert both("lasso", "cox", y=TIED, ties="efron") < 1e-6
    else:
        with pytest.raises(rb.UnsupportedError, match=r"only from version 5\.0"):
            both("lasso", "cox", y=TIED, ties="efron")


@pytest.mark.r("glmnet")
def test_large_tied_times_are_right():
    assert both("lasso", "cox", y=TIED * [1000, 1]) < 1e-6


@pytest.mark.r("glmnet")
@pytest.mark.parametrize("family", Y)
def test_sparse_columns(family):
    assert both("elastic-net", family, X=sparse.csc_array(X * (X > 0))) < 1e-6


@pytest.mark.r("glmnet")
def test_a_class_with_one_member():
    assert both("ridge", "binomial", y=np.arange(len(X)) == 3) < 1e-6


@pytest.mark.r("grpreg")
def test_cox_at_one_lambda():
    assert both("group-lasso", "cox", groups=LABELS, lambdas=0.05) < 1e-6


@pytest.mark.r("grpreg")
def test_a_row_censored_at_a_death_stays_at_risk():
    y = Y["cox"].copy()
    censored, died = np.flatnonzero(y[:, 1] == 0), np.flatnonzero(y[:, 1] == 1)
    y[censored, 0] = y[died[-len(censored) :], 0]
    assert both("group-lasso", "cox", y=y, groups=LABELS) < 1e-6


@pytest.mark.parametrize(
    ("penalty", "tol"),
    [
        pytest.param("lasso", 1e-8, marks=pytest.mark.r("glmnet")),
        pytest.param("group-lasso", 1e-8, marks=pytest.mark.r("grpreg")),
        pytest.param("sparse-group-lasso", 1e-5, marks=pytest.mark.r("SGL")),
        pytest.param("pc-lasso", 1e-5, marks=pytest.mark.r("pcLasso")),
        pytest.param("h-likelihood", 1e-7, marks=pytest.mark.r()),
    ],
)
class TestSmallProblems:
    @pytest.mark.parametrize("family", ["gaussian", "binomial"])
    def test_one_column(self, penalty, tol, family):
        assert both(penalty, family, tol, X=X[:, :1]) < 100 * tol

    def test_one_lambda(self, penalty, tol):
        assert both(penalty, "binomial", tol, groups=LABELS, lambdas=0.05) < 100 * tol

    def test_lambda_zero(self, penalty, tol):
        assert both(penalty, tol=tol, groups=LABELS, lambdas=[0.1, 0]) < 100 * tol

    @pytest.mark.parametrize("unit", [1e-6, 1e6])
    def test_any_unit_of_y(self, penalty, tol, unit):
        assert both(penalty, tol=tol, y=Y["gaussian"] * unit, groups=LABELS) < 100 * tol * unit

    def test_nothing_is_selected_at_lambda_max(self, penalty, tol):
        assert (
            not fit(
                penalty, groups=LABELS, n_lambdas=2, tol=1e-4, lambda_min_ratio=0.5, backend="r"
            )
            .coef[0]
            .any()
        )


@pytest.mark.r("glmnet")
def test_a_path_ends_where_r_returns_nan(monkeypatch):
    call = session.call

    def diverging(script, function, **arguments):
        answer = call(script, function, **arguments)
        if function == "fit_path":
            answer["beta"][-1] = np.nan
        return answer

    monkeypatch.setattr(session, "call", diverging)
    with pytest.warns(rb.ConvergenceWarning, match="glmnet did not converge there"):
        assert len(fit("lasso", lambdas=[0.3, 0.2, 0.1], backend="r").lambdas) == 2


@pytest.mark.r("grpreg")
def test_a_path_that_r_cannot_finish_says_so():
    y = (X[:, 0] > np.median(X[:, 0])).astype(int)
    lambdas = np.geomspace(0.2, 1e-7, 30)
    with pytest.warns(rb.ConvergenceWarning, match="the path ends before"):
        path = fit(
            "group-lasso", "binomial", y=y, groups=LABELS, lambdas=lambdas, backend="r", tol=0.1
        )
    assert 0 < len(path.lambdas) < 30
    assert "saturated" in path.stop_reason
