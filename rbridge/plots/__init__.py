"""Plots. Each function draws on ``ax``, or on a new figure, and returns the axes."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
