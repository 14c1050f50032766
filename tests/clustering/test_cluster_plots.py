import numpy as np
import pytest
from matplotlib.figure import Figure

import rbridge as rb
from rbridge.plots.clusters import plot_clusters, plot_dendrogram


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    genes = rng.normal(size=(10, 3))[:, np.arange(30) % 3] + 0.1 * rng.normal(size=(10, 30))
    return np.column_stack([np.ones(10), genes])


def test_the_gap_curve_marks_its_choice(X, ax):
    gap = rb.gap_statistic(X, k_max=5, n_refs=5)
    assert gap.plot(ax) is ax
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), gap.table["gap"])
    assert ax.lines[-1].get_xdata() == [3, 3]


def test_clusters_are_named_as_given(X, ax):
    plot_clusters(X, ["constant", *["a", "$b_$", "c"] * 10], ax).figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == [r"\$b_\$", "a", "c"]
    assert len(ax.collections[0].get_offsets()) == 30
    with pytest.raises(ValueError, match="31 columns; got 2 labels"):
        plot_clusters(X, [0, 1], ax)


def test_the_dendrogram_is_cut_across_k_branches(X, ax):
    plot_dendrogram(rb.HierarchicalGroups(3).fit(X), ax)
    cut, links = ax.lines[0].get_ydata()[0], np.array(ax.collections[0].get_segments())
    assert np.sum((links[:, [0, 3], 1] < cut) & (links[:, [1, 2], 1] > cut)) == 3
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 3 + 1


def test_a_tree_deeper_than_the_stack_is_drawn(ax):
    chain = np.arange(1.0, 1501) ** 2 * np.array([[1], [-1]])
    grouper = rb.HierarchicalGroups(2, linkage="single", metric="euclidean").fit(chain)
    assert len(plot_dendrogram(grouper, ax).collections[0].get_segments()) == 1499
