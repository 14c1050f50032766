import numpy as np
import pytest
from core_data import named, short_path, simulate
from numpy.testing import assert_allclose

import rbridge as rb

X, y = simulate()
GENES = named(X)
SETS = {
    "big": ["g0", "g1", "g2", "g3", "not measured"],
    "pair": ["g3", "g4", "g4"],
    "same pair": {"g4", "g3"},
    "single": ("g5",),
    "elsewhere": ["h1", "h2"],
}


def fit(groups, table=GENES, **options):
    return short_path(table, y, "group-lasso", groups=groups, lambda_min_ratio=0.01, **options)


def members(groups):
    return {name: groups.members(k).tolist() for k, name in enumerate(groups.names)}


def test_sets_are_matched_merged_and_reported():
    groups = fit(SETS).groups
    expected = {"big": [0, 1, 2, 3], "pair": [3, 4], "single": [5], "g6": [6], "g7": [7]}
    assert members(groups) == expected
    assert groups.all_names(1) == ["pair", "same pair"]
    assert groups.report == (
        "6 of 8 genes matched 3 of 5 sets (1 empty, 0 outside the size limits, "
        "1 merged with an identical set); 2 in no set are groups of their own"
    )


def test_names_and_positions_mean_the_same():
    by_position = {"big": np.arange(4), "pair": [3, 4]}
    assert_allclose(fit(SETS, tol=1e-9).coef, fit(by_position, X, tol=1e-9).coef, atol=1e-7)


def test_sizes_are_counted_among_the_measured_genes():
    groups = fit(rb.GeneSets(SETS, min_size=2, max_size=4, unassigned="drop")).groups
    assert groups.names == ["big", "pair"]
    assert groups.dropped == {"single", "elsewhere"}
    with pytest.raises(ValueError, match="no set has 5 to 8 matched columns"):
        fit(rb.GeneSets(SETS, min_size=5))


def test_dropping_the_unassigned_genes_is_the_fit_without_them():
    path = fit(rb.GeneSets(SETS, unassigned="drop"), tol=1e-8)
    assert not path.coef[:, 6:].any()
    assert_allclose(path.coef[:, :6], fit(SETS, GENES.iloc[:, :6], tol=1e-8).coef, atol=1e-6)


def test_an_unassigned_gene_does_not_replace_a_set_of_its_name():
    found = members(fit({"g7": ["g0", "g1"]}).groups)
    assert (found["g7"], found["g7 (in no set)"]) == ([0, 1], [7])


@pytest.mark.parametrize("given", [str, int])
def test_entrez_numbers_are_names_not_positions(given):
    table = GENES.set_axis([7157, 1, 0, 672, 675, 5, 6, 2], axis=1)
    assert members(fit({"p53": [given(7157), given(2)]}, table).groups)["p53"] == [0, 7]


def test_weights_may_name_merged_and_dropped_sets():
    path = fit(SETS, group_weights={"same pair": np.inf, "elsewhere": 2})
    assert path.coef[-1, 3] != 0
    assert not path.coef[:, 4].any()


def test_nothing_matching_shows_the_names_on_both_sides():
    with pytest.raises(ValueError, match="The groups name 'TP53', 'MDM2'; X has 'g0', 'g1'"):
        fit({"p53": ["TP53", "MDM2"]})
    with pytest.raises(ValueError, match="no column names: pass a data frame"):
        fit(SETS, X)
