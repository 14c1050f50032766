"""How often the verdict is right, over 202 right and 202 spoilt fits at R's defaults.

The manual states these rates. Each package must reach them by itself. `make test` tries each model
once, and `make test-slow` makes all the fits.
"""

from itertools import islice

import numpy as np
import pytest
from verdict_cases import COUNTS, MODELS, trials


@pytest.mark.parametrize(
    "package", [pytest.param(name, marks=pytest.mark.r(name)) for name in COUNTS]
)
@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_verdicts_are_right(tmp_path, package, whole):
    count = COUNTS[package] if whole else len(MODELS[package])
    made = list(islice(trials(package, tmp_path / "fit.rds"), count))
    assert len(made) == count
    assert np.mean([trial.right_is_recognised for trial in made]) >= 0.98
    assert [trial.name for trial in made if trial.passes_beyond_looseness] == []
    assert [trial.name for trial in made if trial.is_misblamed] == []
    assert all(trial.spoilt.causes for trial in made if not trial.spoilt.ok)
    assert np.mean([trial.has_true_cause for trial in made]) >= 0.9
