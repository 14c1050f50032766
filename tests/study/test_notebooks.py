"""The notebooks run, at a reduced size, and are stored without outputs."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from study_data import simulate

FOLDER = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize(
    ("name", "n_figures"),
    [
        ("clustered-predictors", 5),
        ("breast-cancer-pathways", 4),
        pytest.param("checking-against-r", 1, marks=pytest.mark.r("glmnet", "grpreg")),
    ],
)
def test_notebook_runs(name, n_figures, tmp_path, monkeypatch):
    X, y = simulate("binomial", n=40, p=30)  # stands in for the data that is not bundled
    pd.DataFrame(X).assign(y=y).to_csv(tmp_path / "leukemia.csv.gz")
    monkeypatch.setenv("RBRIDGE_DATA", str(tmp_path))
    monkeypatch.setenv("RBRIDGE_QUICK", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)

    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in code for output in cell.outputs]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == n_figures
    assert not any(" failed: " in output.get("text", "") for output in outputs)
