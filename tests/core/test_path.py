import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from core_data import LABELS, SETS, named, short_path, simulate
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import FAMILIES
from scipy.special import expit, softmax

import rbridge as rb
from rbridge import penalties as pen


@pytest.fixture(scope="module")
def fitted():
    X, y = simulate()
    return named(X), short_path(named(X), y, "lasso", lambda_min_ratio=0.3)


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_are_the_coefficients_through_the_link(family):
    X, y = simulate(family)
    X = 3 * X + 5
    path = short_path(X, y, "elastic-net", family=family)
    link = (path.coef @ X.T + path.intercept[..., None]).T
    inverses = {
        "gaussian": lambda eta: eta,
        "binomial": expit,
        "multinomial": lambda e: softmax(e, 1),
    }
    assert link.shape == ((50, 3, 5) if family == "multinomial" else (50, 5))
    assert_allclose(path.predict(X), link, atol=1e-12)
    assert_allclose(path.predict(X, "response"), inverses.get(family, np.exp)(link), atol=1e-12)
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]


def test_columns_are_found_by_name_and_unused_ones_ignored(fitted):
    X, path = fitted
    used = X.columns[path.coef.any(axis=0)]
    assert len(used) < 8
    new = X[used[::-1]].assign(patient="text")
    for table in (new, pl.from_pandas(new)):
        assert_allclose(path.predict(table), path.predict(X.to_numpy()))
    with pytest.raises(ValueError, match="lacks columns that the model uses: 'g0'"):
        path.predict(X.drop(columns="g0"))
    with pytest.raises(ValueError, match="X has 7 columns; the model has 8"):
        path.predict(X.to_numpy()[:, 1:])
    for table in (X.assign(g1=np.nan), X.assign(g1=np.nan).to_numpy()):
        with pytest.raises(ValueError, match="NaN at row 0, column 'g1'"):
            path.predict(table)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_offset_is_needed_exactly_if_the_fit_had_one(family):
    X, y = simulate(family)
    offset = np.sin(X[:, :3] if family == "multinomial" else X[:, 0])
    path = short_path(X, y, "lasso", family=family, offset=offset)
    added = path.predict(X, offset=offset) - path.predict(X, offset=0 * offset)
    assert_allclose(added[..., -1], offset)
    with pytest.raises(ValueError, match="needs one too"):
        path.predict(X)
    with pytest.raises(ValueError, match="takes none"):
        short_path(X, y, "lasso", family=family).predict(X, offset=offset)


def test_a_gaussian_offset_is_taken_from_y():
    X, y = simulate()
    offset = 10 + X[:, 0] ** 2
    path = short_path(X, y, "elastic-net", offset=offset)
    assert_allclose(path.coef, short_path(X, y - offset, "elastic-net").coef, atol=1e-9)


def test_at_interpolates_and_certifies_only_grid_points(fitted):
    path = fitted[1]
    wanted = [path.lambdas[3], 100, 0.75 * path.lambdas[1] + 0.25 * path.lambdas[2]]
    found = path.at(wanted)
    assert_array_equal(found.lambdas, wanted)
    assert_allclose(found.coef, [path.coef[3], np.zeros(8), [0.75, 0.25] @ path.coef[1:3]])
    assert_array_equal(found.kkt, [path.kkt[3], path.kkt[0], np.nan])
    assert_allclose(found.at(wanted[::2]).coef, found.coef[::2])


@pytest.mark.parametrize("lam", [1e-9, np.nan, -1, 1e3])
def test_at_does_not_extrapolate(lam):
    with pytest.raises(ValueError, match=r"covers λ from 0\.1 to 0\.2"):
        rb.fit_path(*simulate(), "lasso", lambdas=[0.1, 0.2]).at(lam)


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
@pytest.mark.parametrize(
    ("penalty", "overlap"),
    [
        ("lasso", "union"),
        ("pc-lasso", "union"),
        ("group-lasso", "union"),
        (pen.GroupLasso(True), "union"),
        ("sparse-group-lasso", "intersection"),
    ],
)
def test_the_parts_in_groups_sum_to_the_coefficients(family, penalty, overlap):
    X, y = simulate(family)
    sets = SETS | {"A again": [2, 1, 0]}
    path = short_path(
        X, y, penalty, groups=sets, overlap=overlap, family=family, lambdas=[1e3, 0.02]
    )
    parts = path.group_coef(-1)
    assert list(parts) == path.selected_groups(-1)
    assert {"A", "A again"} <= set(parts)
    total = pd.concat(parts.values()).groupby(level=0).sum().reindex(range(8), fill_value=0)
    assert_allclose(total.T, path.coef[-1], atol=1e-12)
    assert path.group_coef(0) == {}


def test_without_groups_the_columns_are_selected(fitted):
    X, path = fitted
    assert path.selected_groups(-1) == X.columns[path.coef[-1] != 0].tolist()


def test_an_unpenalised_column_is_in_no_group():
    path = short_path(*simulate(), "group-lasso", groups=LABELS, penalty_factor={0: 0})
    assert path.coef[0, 0] != 0
    assert path.selected_groups(0) == []
    assert path.group_coef(-1)[0].index.tolist() == [1, 2]


def test_the_frame_is_labelled_by_lambda_class_and_column(fitted):
    path = fitted[1]
    assert path.to_frame().loc[path.lambdas[2], "g1"] == path.coef[2, 1]
    X, y = simulate("multinomial")
    path = short_path(named(X), np.array(["z", "y", "x"])[y], "lasso", family="multinomial")
    assert path.to_frame().loc[(path.lambdas[4], "z"), "g0"] == path.coef[4, 2, 0] < 0


def test_a_pickle_predicts_and_holds_no_training_data():
    X, y = simulate(n=2000)
    path = short_path(X, y, "group-lasso", groups=LABELS)
    stored = pickle.dumps(path)
    assert len(stored) < y.nbytes
    assert_array_equal(pickle.loads(stored).predict(X), path.predict(X))


def test_a_path_keeps_the_penalty_that_it_was_fitted_with():
    penalty = pen.ElasticNet(0.5)
    path = short_path(*simulate(), penalty)
    penalty.set_params(l1_ratio=0.9)
    assert repr(path).startswith("Path(ElasticNet(l1_ratio=0.5), gaussian, 5 λ")


def test_explicit_lambdas_are_all_returned_past_saturation():
    X = simulate()[0]
    path = rb.fit_path(X, X[:, 0] > 0, "lasso", family="binomial", lambdas=[1e-6, 1, 1e-3])
    assert_array_equal(path.lambdas, [1, 1e-3, 1e-6])
    assert path.deviance[-1] < 0.01 * path.null_deviance
    assert path.stop_reason is None


def test_a_concave_path_that_saturates_says_so():
    X = simulate()[0]
    options = {"groups": LABELS, "family": "binomial"}
    with pytest.warns(rb.ConvergenceWarning, match="ends before λ = 0.001: .*saturated"):
        path = rb.fit_path(X, X[:, 0] > 0, "group-mcp", lambdas=[1, 1e-3], **options)
    assert_array_equal(path.lambdas, [1])
    with pytest.raises(ValueError, match=r"no fit at λ ≤ 0\.001"):
        rb.fit_path(X, X[:, 0] > 0, "group-mcp", lambdas=[1e-3], **options)


def test_a_concave_fit_walks_the_default_grid_down_to_its_lambda():
    X, y = simulate(n=30, p=40)
    options = {"groups": np.arange(40) // 2, "tol": 1e-8}
    whole = rb.fit_path(X, y, "group-mcp", **options)
    one = rb.fit_path(X, y, "group-mcp", lambdas=whole.lambdas[80], **options)
    assert_allclose(one.coef[0], whole.coef[80], atol=1e-6)
