"""The estimators, alone and in scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from study_data import simulate, weights_and_offset

import rbridge as rb
from rbridge.penalties import SparseGroupLasso

GROUPS = np.repeat(list("abcd"), 3)
NAMES = [f"gene{j}" for j in range(12)]


def estimator_for(family, **options):
    options = {"cv": 3, "n_lambdas": 15, "lambda_min_ratio": 0.02} | options
    if family in ("gaussian", "poisson"):
        return rb.SparseRegressor(family=family, **options)
    return (rb.SparseCox if family == "cox" else rb.SparseClassifier)(**options)


@parametrize_with_checks([rb.SparseRegressor(), rb.SparseClassifier()])
def test_scikit_learn_checks(estimator, check):
    # These compare two fits to seven digits, which the default tol gives only for least squares.
    if "sample_weight_equivalence" in check.func.__name__ and is_classifier(estimator):
        estimator = clone(estimator).set_params(tol=1e-10)
    check(estimator)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "multinomial", "cox"])
@pytest.mark.parametrize("lam", ["min", "1se"])
def test_the_model_is_cv_paths_choice(family, lam):
    X, y = simulate(family, strength=2)
    weights, offset = weights_and_offset(family, 60)
    model = estimator_for(family, lam=lam).fit(X, y, sample_weight=weights, offset=offset)
    options = {"cv": 3, "n_lambdas": 15, "lambda_min_ratio": 0.02, "family": family}
    result = rb.cv_path(X, y, "lasso", sample_weight=weights, offset=offset, **options)
    at = getattr(result, f"index_{lam}")
    assert model.lam_ == result.lambdas[at]
    assert_allclose(model.coef_.squeeze(), result.path.coef[at])
    assert_allclose(np.squeeze(model.intercept_), result.path.intercept[at])
    null = estimator_for(family, lam=100).fit(X, y, sample_weight=weights, offset=offset)
    gain = model.score(X, y, weights, offset=offset) - null.score(X, y, weights, offset=offset)
    assert gain > 0.1
    for use in (lambda: model.predict(X), lambda: model.score(X, y)):
        with pytest.raises(ValueError, match="fitted with an offset"):
            use()


def test_a_number_for_lam_skips_cross_validation():
    X, y = simulate()
    model = rb.SparseRegressor("group-lasso", groups=GROUPS, lam=0.3).fit(X, y)
    path = rb.fit_path(X, y, "group-lasso", groups=GROUPS, lambdas=[0.3])
    assert (model.cv_, model.lam_, model.selected_groups_) == (None, 0.3, ["a"])
    assert_allclose(model.predict(X), path.predict(X)[:, 0], atol=1e-4)
    assert list(model.pathways().index) == ["a"]
    assert set(model.gene_shares()["gene"]) == {0, 1, 2}


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [-1, 7], [0.5, 1.5], ["x", "y", "z"], [3, 10, 20]]
)
def test_labels_may_be_of_any_type(labels):
    family = "binomial" if len(labels) == 2 else "multinomial"
    X, codes = simulate(family)
    model = estimator_for(family).fit(X, pd.Series(np.array(labels)[codes], dtype="category"))
    coded = estimator_for(family).fit(X, codes)
    assert (model.path_.family, model.classes_.tolist()) == (family, labels)
    assert_array_equal(model.predict(X), np.array(labels)[coded.predict(X)])
    assert_allclose(model.predict_proba(X), coded.predict_proba(X))


@pytest.mark.parametrize("names", [NAMES, list(range(100, 112)), list(range(12))])
def test_columns_are_matched_by_name(names):
    X, y = simulate()
    frame = pd.DataFrame(X, columns=names)
    model = estimator_for("gaussian", lam="1se").fit(frame, y)
    assert model.selected_groups_[:3] == names[:3]
    assert_allclose(model.predict(frame[names[::-1]]), model.predict(frame))
    with pytest.raises(ValueError, match=f"lacks columns that the model uses: {names[0]!r}|has 11"):
        model.predict(frame[names[1:]])


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_samples_in_another_order_are_refused(family):
    samples, (X, y) = [f"s{i}" for i in range(60)], simulate(family)
    X, y = pd.DataFrame(X, samples), pd.Series(y, samples)
    model = estimator_for(family).fit(X, y)
    for use in (model.fit, model.score):
        with pytest.raises(ValueError, match="another order"):
            use(X, y[::-1])


def test_polars_and_sparse_input_give_the_same_model():
    X, y = simulate("binomial")
    X[np.abs(X) < 0.5] = 0
    dense = estimator_for("binomial", tol=1e-8).fit(X, y)
    frame = pl.DataFrame(X, schema=NAMES)
    for form, labels in ((scipy.sparse.csr_array(X), y), (frame, pl.Series(y))):
        model = clone(dense).fit(form, labels)
        assert_allclose(model.predict_proba(form), dense.predict_proba(X), atol=1e-6)
    assert model.feature_names_in_.tolist() == NAMES


def test_a_grid_search_tunes_the_penalty_across_processes():
    X, y = simulate("binomial")
    model = estimator_for("binomial", penalty="sparse-group-lasso", groups=GROUPS, lam=0.05)
    grid = {"penalty__l1_ratio": [0.1, 0.9]}
    search = GridSearchCV(model, grid, cv=3, scoring="neg_log_loss", n_jobs=2).fit(X, y)
    for ratio, found in zip([0.1, 0.9], search.cv_results_["mean_test_score"], strict=True):
        alone = clone(model).set_params(penalty=SparseGroupLasso(ratio))
        assert_allclose(found, cross_val_score(alone, X, y, cv=3, scoring="neg_log_loss").mean())
    assert model.penalty == "sparse-group-lasso"


def test_pipelines_select_clone_and_pickle():
    X, y = simulate("cox", n=120)
    cox = estimator_for("cox", penalty=SparseGroupLasso(0.5), groups=rb.KMeansGroups(4), lam="1se")
    pipeline = make_pipeline(StandardScaler(), clone(cox)).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))
    assert cross_val_score(pipeline, X, y, cv=2).min() > 0.7
    selector = SelectFromModel(estimator_for("gaussian", lam=0.25), threshold=1e-9)
    assert selector.fit(*simulate(n=120)).get_support(indices=True).tolist() == [0, 1, 2]


def test_survival_curves_fall_and_follow_the_risk():
    X, y = simulate("cox")
    frame = pd.DataFrame(X + 1e4, [f"s{i}" for i in range(60)], NAMES)  # exp(Xβ) would overflow
    model = estimator_for("cox").fit(frame, pd.DataFrame(y, frame.index))
    curves = model.predict_survival(frame)
    assert curves.index.equals(frame.index)
    assert_array_equal(curves.columns, np.unique(y[y[:, 1] == 1, 0]))
    assert (np.diff(curves, axis=1) <= 0).all()
    assert_array_equal(curves.iloc[:, 10].argsort(), (-model.predict(frame)).argsort())
    assert_array_equal(model.predict_survival(frame, 0), 1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rb.SparseRegressor(lam="best"), "'min', '1se'"),
        (rb.SparseRegressor(lam=-1), "not negative"),
        (rb.SparseRegressor(["lasso", "ridge"], lam=0.1), "list of penalties"),
        (rb.SparseRegressor(family="cox"), "'gaussian', 'binomial', 'poisson'"),
        (rb.SparseClassifier(), "continuous"),
        (rb.SparseCox(), r"\(time, event\)"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*simulate())


def test_select_from_model_keeps_every_selected_column_at_the_manuals_threshold():
    X, y = simulate()
    X[:, 0] *= 1e9
    selector = SelectFromModel(rb.SparseRegressor(cv=3), threshold=1e-300).fit(X, y)
    assert selector.get_support(indices=True).tolist() == selector.estimator_.selected_groups_
    assert selector.get_support()[:3].all()
