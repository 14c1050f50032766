"""Tests that need R, and R's recorded answers for machines that have none.

``@pytest.mark.r("glmnet")`` runs a test only where R and the named packages load.
``RBRIDGE_REQUIRE_R=glmnet,grpreg`` makes the absence of those packages a failure.
``pytest --record`` rewrites tests/recorded/ from the installed R.
"""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from rbridge_r import advice, session

RECORDED = Path(__file__).parent / "recorded"


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="rewrite R's recorded answers")


def pytest_configure(config):
    config.addinivalue_line("markers", "r(*packages): needs a live R with these packages")
    required = os.environ.get("RBRIDGE_REQUIRE_R", "").replace(",", " ").split()
    if missing := [name for name in required if session.version(name) is None]:
        raise pytest.UsageError(
            f"RBRIDGE_REQUIRE_R lists {', '.join(missing)}, which cannot be loaded; "
            "`rbridge doctor` says why"
        )


def pytest_collection_modifyitems(config, items):
    if config.getoption("record"):
        items[:] = [item for item in items if "recorded" in item.fixturenames]


def pytest_runtest_setup(item):
    for name in [name for mark in item.iter_markers("r") for name in ("R", *mark.args)]:
        if (version := session.version(name)) is None:
            pytest.skip(f"needs {name}")
        item.user_properties.append(("live", f"{name} {version}"))  # these cross from xdist


def pytest_terminal_summary(terminalreporter):
    reports = [r for kind in ("passed", "failed") for r in terminalreporter.stats.get(kind, ())]
    live = Counter(v for r in reports for key, v in set(r.user_properties) if key == "live")
    ran = ", ".join(f"{name} ({count} tests)" for name, count in sorted(live.items()))
    absent = [name for name in advice.PACKAGES if not any(v.split()[0] == name for v in live)]
    terminalreporter.write_line(
        f"Live against R: {ran or 'nothing'}. Not live: {', '.join(absent) or 'nothing'}."
    )


@pytest.fixture(scope="session")
def recorded(request):
    """Return ``load(name, compute, *packages)``, which gives R's stored answer as arrays.

    ``compute()`` asks R, and returns a dict of arrays. It runs only under ``--record``.
    """

    loaded = {}

    def load(name, compute, *packages):
        if name not in loaded:
            loaded[name] = read(name, compute, packages)
        return loaded[name]

    def read(name, compute, packages):
        file = RECORDED / f"{name}.json"
        if request.config.getoption("record"):
            session.require(*packages)
            entries = {"versions": {name: session.version(name) for name in ("R", *packages)}}
            entries |= {key: np.asarray(value).tolist() for key, value in compute().items()}
            lines = [json.dumps({key: value})[1:-1] for key, value in entries.items()]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        stored = json.loads(file.read_text())
        return {key: np.array(value) for key, value in stored.items() if key != "versions"}

    return load
