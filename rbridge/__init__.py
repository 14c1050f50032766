"""Sparse regression with grouped predictors: fast in numba, checked against R."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
