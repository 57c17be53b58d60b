"""The coefficients of several hypotheses, side by side."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..fitting.model import Model
from ..hypotheses.design import Design
from ..kernels.links import to_link


def coefficient_names(designs: Sequence[Design]) -> list[str]:
    return list(dict.fromkeys(name for design in designs for name in design.names))


def in_common(model: Model, coefficients: ndarray, names: Sequence[str]) -> ndarray:
    """A model's (point, coefficient) values under these names, with NaN where it has none.

    A slope that it lacks is 0, and a parameter without slopes is also its own intercept.
    """
    known = dict(zip(model.names, coefficients.T, strict=True))
    for a, (parameter, link) in enumerate(
        zip(model.family.names, model.family.slope_links, strict=True)
    ):
        for name in names:
            if name == f"{parameter}[Intercept]" and name not in known:
                known[name] = to_link(link, coefficients[:, a])
            elif name.startswith(f"{parameter}[") and name not in known:
                known[name] = np.zeros(len(coefficients))
    return np.column_stack([known.get(name, np.full(len(coefficients), np.nan)) for name in names])
