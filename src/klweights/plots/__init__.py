"""Plots of results and studies, one to a file. docs/plots.md shows each."""

from .coefficients import plot_coefficients
from .ecdf import plot_ecdf
from .expected_kl import plot_expected_kl
from .inclusion import plot_inclusion
from .objective import plot_objective
from .overview import plot_overview
from .parameter import plot_parameter
from .penalty_curve import plot_penalty_curve
from .predictive import plot_predictive
from .response import plot_response
from .return_levels import plot_return_levels
from .simplex import plot_simplex
from .weights import plot_weights

__all__ = [
    "plot_coefficients",
    "plot_ecdf",
    "plot_expected_kl",
    "plot_inclusion",
    "plot_objective",
    "plot_overview",
    "plot_parameter",
    "plot_penalty_curve",
    "plot_predictive",
    "plot_response",
    "plot_return_levels",
    "plot_simplex",
    "plot_weights",
]
