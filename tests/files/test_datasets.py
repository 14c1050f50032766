import rbridge as rb


def test_colon_unpacks_as_a_frame_and_an_outcome():
    X, y = rb.datasets.load_colon()
    assert X.shape == (62, 2000)
    assert X.loc["S01", "Hsa.3004"] == 8589.4163
    assert y.value_counts().to_dict() == {"tumour": 40, "normal": 22}
    assert y.index.equals(X.index)


def test_breast_has_survival_a_covariate_and_pathways_of_measured_genes():
    breast = rb.datasets.load_breast()
    X, y = breast
    assert X.shape == (158, 3000)
    assert y.sum() == 50
    assert list(breast.survival) == ["time", "event"]
    assert breast.survival.index.equals(X.index)
    assert set(breast.clinical["er_level"]) == {0, 1, 2, 3}
    assert len(breast.pathways) > 400
    assert set().union(*breast.pathways.values()) <= set(X.columns)
