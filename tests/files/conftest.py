import io
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from rbridge.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), index_col=0)


@pytest.fixture
def rbridge(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def genes():
    """Three blocks of four correlated genes in 48 samples."""
    rng = np.random.default_rng(0)
    values = 2 * rng.normal(size=(48, 3)).repeat(4, axis=1) + rng.normal(size=(48, 12))
    samples = pd.Index([f"S{i}" for i in range(48)], name="sample")
    return pd.DataFrame(values, samples, [f"g{j}" for j in range(12)])


@pytest.fixture
def clinical(genes):
    """An outcome of each family, driven by g0 and g4, and some covariates."""
    rng = np.random.default_rng(1)
    signal = (genes["g0"] - genes["g4"]) / 3
    noisy = signal + rng.normal(size=48)
    return pd.DataFrame(
        {
            "size": noisy,
            "kind": np.where(noisy > 0, "tumour", "normal"),
            "subtype": pd.qcut(noisy, 3, ["basal", "her2", "luminal"]).astype(str),
            "count": rng.poisson(np.exp(signal / 2 + 1)),
            "months": rng.exponential(np.exp(-signal)),
            "died": rng.binomial(1, 0.7, 48),
            "age": rng.integers(40, 80, 48),
            "site": rng.choice(["east", "north", "west"], 48),
            "exposure": rng.uniform(0.5, 1.5, 48),
        }
    )
