"""The ranges of coefficients, under names that all hypotheses share."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..core.coefficients import coefficient_names, in_common
from ..fitting.model import Model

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
