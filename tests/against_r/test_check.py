"""``check_against_r`` passes what is right, fails what is slightly wrong, and says why."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from r_cases import LABELS, SETS, TIED, WEIGHTS, N, X, Y, fit, run_r, simulate
from rbridge_r import session

import rbridge as rb
from rbridge import penalties as pen
from rbridge.check import sides

NAMES = [f"{j}-gene" for j in range(12)]
FRAME = pd.DataFrame(X, columns=NAMES)
SHORT = {"n_lambdas": 6, "lambda_min_ratio": 0.05}


def check(penalty="lasso", family="gaussian", **options):
    given = {"X": X, "y": Y[family], "penalty": penalty, "family": family}
    return rb.check_against_r(**given | options)


def tamper(monkeypatch, package, change):
    backend = import_module(f"{package}.regression")
    solve = backend.solve
    monkeypatch.setattr(backend, "solve", lambda *arguments: change(solve(*arguments)))


@pytest.mark.r("glmnet")
class TestLive:
    def test_summary_table_and_plot(self):
        agreement = check(pen.ElasticNet(0.8), "binomial", **SHORT)
        assert agreement.ok
        assert agreement.table["objective_diff"].abs().max() < 1e-12
        assert agreement.table["same_support"].all()
        assert f"glmnet {session.version('glmnet')} on R {session.version('R')}" in str(agreement)
        assert 'family = "binomial", alpha = 0.8)' in str(agreement)
        assert "thresh is tightened" in str(agreement)
        drawn = agreement.plot(Figure().subplots()).lines[0]
        np.testing.assert_array_equal(drawn.get_xdata(), agreement.table.index)

    @pytest.mark.parametrize(
        ("package", "verdict"),
        [("rbridge_native", sides.NATIVE_WRONG), ("rbridge_r", sides.R_WRONG)],
    )
    @pytest.mark.parametrize("part", ["values", "intercept"])
    def test_a_slightly_wrong_fit_fails(self, monkeypatch, package, verdict, part):
        # The backend's own certificate is left as it was, and must not be believed.
        tamper(monkeypatch, package, lambda s: replace(s, **{part: getattr(s, part) * 1.00002}))
        with pytest.raises(AssertionError, match=f"(?s)MISMATCH.*{verdict}"):
            rb.testing.assert_matches_r(X, Y["gaussian"], "lasso", **SHORT)

    def test_a_native_path_that_gives_up_fails(self, monkeypatch):
        tamper(
            monkeypatch, "rbridge_native", lambda s: replace(s.take(slice(3)), stop_reason="lost")
        )
        agreement = check(**SHORT)
        assert not agreement.ok
        assert "ends after 3 λ: lost" in str(agreement)

    def test_copied_columns_are_compared_by_fitted_values(self):
        copied = np.column_stack([X, X[:, 0]])
        agreement = check(X=copied, **SHORT)
        assert agreement.ok
        assert agreement.table["fitted_diff"].max() < 1e-6

    def test_a_grouper_is_fitted_once(self):
        class Counting:
            fits = 0

            def fit(self, X):
                Counting.fits += 1
                self.labels_ = LABELS

        assert check("h-likelihood", groups=Counting(), **SHORT).ok
        assert Counting.fits == 1


@pytest.mark.r("grpreg")
def test_no_objective_is_claimed_where_none_exists():
    agreement = check(
        "composite-mcp", "binomial", groups=LABELS, n_lambdas=30, lambda_min_ratio=0.3
    )
    assert agreement.ok
    assert agreement.table["objective_diff"].isna().all()


@pytest.mark.r
def test_the_plain_solver_is_named_as_ours():
    agreement = check("group-lasso", groups=SETS, overlap="intersection", **SHORT)
    assert "rbridge's own plain-R solver" in str(agreement)


def as_table(path):
    return path.to_frame().assign(intercept=path.intercept.ravel())


class TestTables:
    """None of these needs R."""

    @pytest.mark.parametrize("family", Y)
    def test_a_right_fit_passes(self, tmp_path, family):
        table = as_table(fit("elastic-net", family, X=FRAME, **SHORT))
        table[table.columns[::-1]].to_csv(tmp_path / "fit.csv")
        for source in (table, tmp_path / "fit.csv"):
            agreement = check("elastic-net", family, X=FRAME, r_fit=source)
            assert set(agreement.table["verdict"]) == {sides.AGREE}
            assert (len(agreement.table), agreement.causes) == (6, [])

    @pytest.mark.parametrize(
        "write",
        [
            lambda table, file: table.iloc[::-1].to_csv(file, sep=";", decimal=","),
            lambda table, file: table.reset_index().to_csv(file, encoding="utf-8-sig"),
            lambda table, file: table.reset_index().T.to_csv(file),
            lambda table, file: table.reset_index().T.to_csv(file, header=False),
            lambda table, file: table.drop(columns="intercept").to_csv(file),
            lambda table, file: table.rename(
                columns=lambda c: f"X{c}".replace("-", ".").replace("Xintercept", "(Intercept)")
            ).to_csv(file),
        ],
    )
    def test_layouts(self, tmp_path, write):
        write(as_table(fit("lasso", X=FRAME, **SHORT)), tmp_path / "fit.csv")
        assert check(X=FRAME, r_fit=tmp_path / "fit.csv").table["coef_diff"].max() < 1e-9

    def test_a_slightly_wrong_fit_fails(self):
        table = as_table(fit("lasso", **SHORT))
        table.iloc[3, 0] += 2e-4
        agreement = check(r_fit=table)
        assert not agreement.ok
        assert agreement.wrong.tolist() == [False, False, False, True, False, False]
        assert len(agreement.plot(Figure().subplots()).lines[-1].get_xdata()) == 1

    def test_a_coefficient_outside_the_model_fails(self):
        table = as_table(fit("lasso", penalty_factor={3: np.inf}, **SHORT))
        table[3] = 0.5
        assert not check(r_fit=table, penalty_factor={3: np.inf}).ok

    def test_another_local_solution_is_not_wrong(self):
        # Two near-copies compete, and the path that starts with the weaker one keeps it.
        twins = np.column_stack([X[:, 0], X[:, 0] + 0.05 * X[:, 1] * np.cos(np.arange(N))])
        options = {"X": twins, "lambdas": [0.3]}
        chosen = np.flatnonzero(fit("group-mcp", **options).coef[0])[0]
        other = as_table(fit("group-mcp", penalty_factor={chosen: np.inf}, **options))
        agreement = check("group-mcp", X=twins, r_fit=other)
        assert agreement.ok
        assert agreement.table["verdict"].tolist() == [sides.LOCAL]
        assert not check("group-mcp", X=twins, r_fit=other * 1.01).ok

    def test_unequal_shares_of_a_copied_column_are_the_same_fit(self):
        table = as_table(fit("lasso", **SHORT))
        table[12] = table[0] = table[0] / 2
        table[[0, 12]] *= [0.6, 1.4]
        agreement = check(X=np.column_stack([X, X[:, 0]]), r_fit=table)
        assert agreement.ok
        assert sides.SAME_FIT in agreement.table["verdict"].tolist()

    def test_overlapping_groups_are_judged_by_distance(self):
        table = as_table(fit("group-lasso", groups=SETS, **SHORT))
        assert check("group-lasso", groups=SETS, r_fit=table).ok
        assert not check("group-lasso", groups=SETS, r_fit=table * 1.01).ok

    @pytest.mark.parametrize(
        ("make", "cause"),
        [
            (lambda: as_table(fit("lasso", standardize=False, **SHORT)), "standardize=False"),
            (lambda: as_table(fit("lasso", X=(X - X.mean(0)) / X.std(0), **SHORT)), "standardised"),
            (lambda: as_table(fit("lasso", **SHORT)).rename(lambda lam: lam / N**0.5), "over √n"),
            (lambda: as_table(fit("lasso", **SHORT)).round(3), "rounded"),
            (lambda: as_table(fit("lasso", y=Y["gaussian"][::-1], **SHORT)), "another problem"),
        ],
    )
    def test_causes(self, make, cause):
        (found,) = check(r_fit=make()).causes
        assert cause in found

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda table: table.reset_index(drop=True), "called lambda"),
            (lambda table: table.iloc[:, 1:], "11 coefficients, but X has 12"),
            (lambda table: table.rename(columns={"3-gene": "TP53"}), "no coefficient for '3-gene'"),
            (lambda table: table.assign(intercept=np.nan), "'intercept' that is not a number"),
            (lambda table: table.rename(lambda lam: -lam), "not negative"),
        ],
    )
    def test_bad_tables(self, tmp_path, change, message):
        change(as_table(fit("lasso", X=FRAME, **SHORT))).to_csv(tmp_path / "fit.csv")
        with pytest.raises(ValueError, match=message):
            check(X=FRAME, r_fit=tmp_path / "fit.csv")


@pytest.fixture
def judge(tmp_path):
    """Save what some R code returns, and check it."""

    def save_and_check(code, penalty, family="gaussian", **options):
        file, data = (
            tmp_path / "fit.rds",
            {"x": options.get("X", X), "y": options.get("y", Y[family])},
        )
        run_r(
            f"saveRDS({{{code}}}, file)", file=str(file), w=WEIGHTS, names=np.array(NAMES), **data
        )
        return check(penalty, family, r_fit=file, **options)

    return save_and_check


def has_causes(agreement, *words):
    return not agreement.ok and all(word in " ".join(agreement.causes) for word in words)


@pytest.mark.r("glmnet")
class TestGlmnetFiles:
    TIGHT = """tight_glmnet <- function(...) if (utils::packageVersion("glmnet") < "5") {
        glmnet::glmnet(..., thresh = 1e-18, nlambda = 5, lambda.min.ratio = 0.05)
    } else {
        glmnet::glmnet(..., control = list(thresh = 1e-18), cox.ties = "breslow", nlambda = 5,
                       lambda.min.ratio = 0.05)
    }
    """

    @pytest.mark.parametrize("family", Y)
    def test_tight_fits_pass(self, judge, family):
        code = """colnames(x) <- make.names(names)
                  if (is.matrix(y)) colnames(y) <- c("time", "status")"""
        code = f"{self.TIGHT}{code}\ntight_glmnet(x[, 12:1], y, '{family}', alpha = 0.5)"
        agreement = judge(code, "elastic-net", family, X=FRAME)
        assert set(agreement.table["verdict"]) == {sides.AGREE}

    @pytest.mark.parametrize("writer", ["write.csv", "write.csv2", "write.table"])
    def test_tables_as_r_writes_them(self, tmp_path, writer):
        code = f"""{self.TIGHT}fit <- tight_glmnet(x, y)
            utils::{writer}(rbind(lambda = fit$lambda, as.matrix(stats::coef(fit))), file)"""
        run_r(code, y=Y["gaussian"], file=str(tmp_path / "fit.csv"))
        assert check(X=FRAME, r_fit=tmp_path / "fit.csv").table["coef_diff"].max() < 1e-6

    def test_loose_default(self, judge):
        agreement = judge("glmnet::cv.glmnet(x, y)", "lasso")
        assert has_causes(agreement, "loose default", "thresh")
        assert "R call: glmnet::cv.glmnet(" in str(agreement)

    def test_other_standardisation(self, judge):
        assert has_causes(judge("glmnet::glmnet(x, y, standardize = FALSE)", "lasso"), "=False")

    def test_other_penalty(self, judge):
        assert has_causes(judge("glmnet::glmnet(x, y, alpha = 0.5)", "lasso"), "l1_ratio=0.5")
        hidden = judge("a <- 0.5; glmnet::glmnet(x, y, alpha = a)", "lasso")
        assert has_causes(hidden, "another problem")

    def test_first_ridge_point(self, judge):
        agreement = judge(f"{self.TIGHT}tight_glmnet(x, y, alpha = 0)", "ridge")
        assert has_causes(agreement, "first automatic λ")
        assert len(agreement.causes) == 1

    def test_other_class(self, judge):
        agreement = judge("glmnet::glmnet(x, 1 - y, 'binomial')", "lasso", "binomial")
        assert has_causes(agreement, "the other class")

    def test_other_family(self, judge):
        with pytest.raises(ValueError, match="a binomial fit, but family is 'gaussian'"):
            judge("glmnet::glmnet(x, y > 2, 'binomial')", "lasso")


@pytest.mark.r
def test_files_that_hold_no_fit(judge, tmp_path):
    with pytest.raises(ValueError, match="holds a lm, not a fit from glmnet"):
        judge("stats::lm(y ~ x)", "lasso")
    (tmp_path / "text.rds").write_text("lambda,a\n")
    with pytest.raises(ValueError, match="not a fit that can be checked"):
        check(r_fit=tmp_path / "text.rds")
    with pytest.raises(FileNotFoundError):
        check(r_fit=tmp_path / "absent.rds")


@pytest.mark.r("grpreg")
class TestGrpregFiles:
    @pytest.mark.parametrize(
        ("call", "penalty", "family"),
        [
            ("grpreg(x, y, group, 'grMCP', 'binomial'", "group-mcp", "binomial"),
            ("cv.grpreg(x, y, group", "group-lasso", "gaussian"),
            ("grpsurv(x, y, group", "group-lasso", "cox"),
            ("gBridge(x, y, group", "group-bridge", "gaussian"),
        ],
    )
    def test_tight_fits_pass(self, judge, call, penalty, family):
        code = f"grpreg::{call}, eps = 1e-10, max.iter = 1e6, nlambda = 20, lambda.min = 0.1)"
        assert judge(code, penalty, family, groups=LABELS).ok

    def test_ignored_weights(self, judge):
        code = "grpreg::grpreg(x, y, group, weights = w, eps = 1e-9)"
        agreement = judge(code, "group-lasso", groups=LABELS, sample_weight=WEIGHTS)
        assert has_causes(agreement, "ignores the sample weights")

    def test_tied_times(self, judge):
        code = "grpreg::grpsurv(x, y, group, eps = 1e-9, lambda.min = 0.1, nlambda = 9)"
        assert has_causes(judge(code, "group-lasso", "cox", y=TIED, groups=LABELS), "row order")


@pytest.mark.r("SGL")
class TestSGLFiles:
    TIGHT = "alpha = 0.3, thresh = 1e-7, step = 10, nlam = 4"

    @pytest.mark.parametrize(
        ("data", "family"),
        [
            ("list(x = x, y = y), type = 'linear'", "gaussian"),
            ("list(x = x, time = y[, 1], status = y[, 2]), type = 'cox'", "cox"),
        ],
    )
    @pytest.mark.parametrize("standardize", [True, False])
    def test_scales_are_converted(self, judge, data, family, standardize):
        y = Y[family].copy()
        if family == "cox":
            y[y[:, 0].argsort()[:3], 1] = 0  # rows that SGL drops
        flag = str(standardize).upper()
        code = f"""SGL::SGL({data}, index = rep(1, 12), lambdas = 4:1 / 200, {self.TIGHT},
                            standardize = {flag})"""
        options = {"y": y, "groups": [0] * 12, "standardize": standardize}
        assert judge(code, pen.SparseGroupLasso(0.3), family, **options).ok

    def test_mirrored_intercept(self, judge):
        code = f"SGL::SGL(list(x = x, y = y), group, 'logit', {self.TIGHT})"
        agreement = judge(code, pen.SparseGroupLasso(0.3), "binomial", groups=LABELS)
        assert has_causes(agreement, "mirrors")

    def test_cvsgl_with_an_unsorted_index(self, judge):
        code = f"SGL::cvSGL(list(x = x, y = y), group, nfold = 2, {self.TIGHT})"
        assert has_causes(judge(code, pen.SparseGroupLasso(0.3), groups=LABELS), "consecutive")


@pytest.mark.r("pcLasso")
class TestPcLassoFiles:
    def test_a_tight_fit_passes(self, judge):
        code = """pcLasso::pcLasso(x, y, ratio = 0.8, standardize = TRUE, thr = 1e-14, nlam = 5,
                                   lambda.min.ratio = 0.05)"""
        assert judge(code, pen.PCLasso(0.8)).ok

    def test_two_causes_at_once(self, judge):
        code = (
            "pcLasso::pcLasso(x, y, theta = 2, groups = split(1:12, group), thr = 1e-12, nlam = 9)"
        )
        agreement = judge(code, pen.PCLasso(theta=2), groups=LABELS)
        assert has_causes(agreement, "standardize=False", "consecutive")

    def test_a_wide_group(self, judge):
        x, y = simulate(12, 30, 3)
        code = (
            "pcLasso::pcLasso(x, y, ratio = 0.5, standardize = TRUE, thr = 1e-12, propack = FALSE)"
        )
        assert has_causes(judge(code, pen.PCLasso(0.5), X=x, y=y["gaussian"]), "null direction")
