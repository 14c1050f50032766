"""The software that made a result, which reports and model files record."""

import platform
from importlib.metadata import version

_LIBRARIES = ("rbridge", "numpy", "scipy", "numba", "scikit-learn", "pandas")


def software_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
