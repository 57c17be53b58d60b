"""The ranges and values of coefficients, under names that all hypotheses share."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..core.coefficients import coefficient_names, in_common
from ..fitting.model import Model

_FAR = 100.0  # on a link's scale; a fit that stays nearer than this has no infinite coefficient
_DIGITS = 12


def shared_names(models: Sequence[Model]) -> list[str]:
    """A parameter that has a formula in any hypothesis goes by its intercept in all."""
    names = coefficient_names([model.design for model in models])
    return [name for name in names if f"{name}[Intercept]" not in names]


def ranges(model: Model, names: Sequence[str]) -> ndarray:
    """The (end, name) least and greatest values that the hypothesis allows."""
    design = model.design
    ends = np.array([design.lower, design.upper])
    if design.sums is not None:
        inverse = np.linalg.inv(design.sums).round(_DIGITS)
        summands = inverse * np.where(inverse != 0, ends[:, None], 0.0)
        ends = np.array([summands.min(axis=0).sum(axis=1), summands.max(axis=0).sum(axis=1)])
    return in_common(model, ends, names)


def _undetermined(model: Model, fit: ndarray) -> ndarray:
    """Which slopes are ∞ - ∞, as between two groups that both have no events."""
    design = model.design
    flags = np.zeros(len(fit), bool)
    for a in design.sloped:
        places = design.places(a)
        columns = design.columns(a, model.observations.covariates)
        runs_off_too = np.sign(fit[a]) * (columns @ fit[places]) > _FAR
        if abs(fit[a]) > _FAR and model.family.parameters[a].closed:
            flags[places[1:]] = (runs_off_too[:, None] | (columns[:, 1:] == 0)).all(axis=0)
    return flags


def with_infinities(model: Model, fits: ndarray) -> ndarray:
    """(fit, coefficient) values: infinite for a group with no events, and NaN between two such."""
    design = model.design
    if not any(model.family.parameters[a].closed for a in design.sloped):
        return fits
    columns = model.observations.covariates[:, [slope.covariate for slope in design.slopes]]
    reach = np.r_[np.ones(design.n_parameters), abs(columns).max(axis=0)]
    shown = fits.copy()
    for i in np.flatnonzero(abs(fits) @ reach > _FAR):
        shown[i] = np.where(_undetermined(model, fits[i]), np.nan, model.reported(fits[i]))
    return shown
