import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rbridge as rb

SETS = {
    "growth": ["a", "b", "c", "not measured"],
    "repair $1": ["c", "d"],
    "repair, again": ["d", "c"],
    "idle": ["e", "f"],
}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 6)), columns=list("abcdef"))
    return X, X @ [3, -4, 2.5, 1.5, 0, 0] + 0.1 * rng.normal(size=200)


@pytest.fixture(scope="module")
def path(data):
    return rb.fit_path(*data, "group-lasso", groups=SETS, lambdas=[100, 0.3])


def test_pathways_are_listed_by_norm_with_their_genes(data, path):
    table = path.pathways(1)
    assert table.index.tolist() == ["growth", "repair $1", "repair, again"]
    assert table["size"].tolist() == table["n_selected"].tolist() == [3, 2, 2]
    assert table.loc["growth", "genes"] == ["b", "a", "c"]
    assert table.loc["growth", "norm"] == pytest.approx(
        np.linalg.norm(path.group_coef(1)["growth"] * data[0][list("abc")].std(ddof=0))
    )


def test_the_units_of_a_gene_do_not_move_it(data, path):
    X, y = data
    units = [1, 1e3, 1, 1e-3, 1, 1]
    other = rb.fit_path(X * units, y, "group-lasso", groups=SETS, lambdas=[100, 0.3]).at(0.3)
    pd.testing.assert_frame_equal(other.pathways(0), path.pathways(1))
    assert other.gene_shares(0)["gene"].equals(path.gene_shares(1)["gene"])


def test_shares_split_each_coefficient(path):
    shares = path.gene_shares(1)
    by_gene = shares.groupby("gene", sort=False)
    assert by_gene.size().to_dict() == {"b": 1, "a": 1, "c": 3, "d": 2}
    assert shares["gene"].tolist() == list("bacccdd")
    np.testing.assert_allclose(by_gene["share"].sum(), 1)
    np.testing.assert_allclose(by_gene["coef"].sum().sort_index(), path.coef[1, :4])


def test_a_bilevel_fit_lists_only_the_genes_in_use(data):
    sets = {"wide": list("abe"), "rest": list("cdf")}
    path = rb.fit_path(*data, "sparse-group-lasso", groups=sets, lambdas=[0.5])
    assert path.pathways(0).loc["wide", ["size", "n_selected", "genes"]].tolist() == [
        3,
        2,
        ["b", "a"],
    ]


def test_multinomial_shares_are_by_class(data):
    X, y = data
    classes = pd.qcut(y, 3, ["low", "middle", "high"]).astype(str)
    path = rb.fit_path(X, classes, "group-lasso", groups=SETS, family="multinomial", lambdas=[0.03])
    totals = path.gene_shares(0).groupby(["class", "gene"])["coef"].sum()
    assert totals["high", "b"] == pytest.approx(path.to_frame().loc[(0.03, "high"), "b"])
    assert path.pathways(0).index[0] == "growth"


def test_an_empty_model_has_empty_frames_and_a_plot(path):
    for ask in (path.pathways, path.gene_shares):
        assert ask(0).empty
        assert ask(0).columns.equals(ask(1).columns)
    assert path.plot_pathways(0, Figure().subplots()).get_title().startswith("No pathway")


def test_the_plot_has_a_bar_for_each_pathway(path):
    ax = path.plot_pathways(1, Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [bar.get_width() for bar in ax.patches] == path.pathways(1)["norm"].tolist()
    assert ax.texts[0].get_text() == "b, a, c"


def test_a_fit_without_groups_says_so(data):
    with pytest.raises(ValueError, match="pass groups="):
        rb.fit_path(*data, "lasso").pathways(-1)


def test_cross_validation_and_estimators_report_the_chosen_fit(data):
    options = {"groups": SETS, "cv": 3, "n_lambdas": 10}
    cv = rb.cv_path(*data, "group-lasso", **options)
    model = rb.SparseRegressor("group-lasso", **options).fit(*data)
    chosen = cv.path.lambdas.tolist().index(cv.lambda_min)
    for result in (cv, model):
        pd.testing.assert_frame_equal(result.pathways(), cv.path.pathways(chosen))
        pd.testing.assert_frame_equal(result.gene_shares(), cv.path.gene_shares(chosen))
