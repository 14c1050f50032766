"""Plots. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from .paths import plot_path as plot_path
