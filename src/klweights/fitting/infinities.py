"""The coefficients of a group with no events, as they are reported.

A fit holds them as numbers in the hundreds, with which it can still compute.
"""

import numpy as np
from numpy import ndarray

from .model import Model

_RUN_OFF = 300.0  # on the link scale; only a fit that was pushed to its limit lies so far out


def _for_parameter(coefficients: ndarray, columns: ndarray) -> ndarray:
    """From an intercept and slopes, and the slopes' (row, column) values."""
    intercept, slopes = coefficients[0], coefficients[1:]
    runs_off = abs(slopes) * np.ptp(columns, axis=0) > _RUN_OFF
    shown = coefficients.copy()
    shown[1:][runs_off] *= np.inf
    if abs(intercept + columns.mean(axis=0) @ (slopes * ~runs_off)) > _RUN_OFF:
        shown[0] *= np.inf
        has_same_limit = np.sign(intercept) * (intercept + columns @ slopes) > _RUN_OFF
        shown[1:][(has_same_limit[:, None] | (columns == 0)).all(axis=0)] = np.nan
    return shown


def with_infinities(model: Model, fits: ndarray) -> ndarray:
    """(fit, coefficient) values: infinite for a group with no events, and NaN between two such."""
    design = model.design
    shown = fits.copy()
    for a in design.sloped:
        if model.family.parameters[a].closed and model.n_free:
            places = design.places[a]
            columns = design.columns(a, model.observations.covariates)
            for i in np.flatnonzero(abs(fits[:, places]) @ abs(columns).max(axis=0) > _RUN_OFF):
                shown[i, places] = _for_parameter(fits[i, places], columns[:, 1:])
    return shown


def reported(model: Model, fit: ndarray) -> ndarray:
    return with_infinities(model, fit[None])[0]


def reported_sum(model: Model, fit: ndarray, place: int) -> float:
    """The coefficient, or the sum of them, whose bounds are in this place of the design."""
    design = model.design
    value = float(design.to_box(fit)[place])
    used = [place] if design.sums is None else design.sums[place] != 0
    return value if np.isfinite(reported(model, fit)[used]).all() or not value else value * np.inf
