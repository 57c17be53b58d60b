"""The spike-and-slab prior of a hypothesis with covariates, as a PyMC model.

The coefficients are functions of the vector "raw", whose posterior is near the standard Normal.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...data.labels import variable_name
from ..regression.engine import Regression
from .models import ON_TENSORS, observe


def build_regression(regression: Regression) -> pm.Model:
    prior = regression.prior
    space = prior.space
    model = space.model
    with pm.Model(model=None) as built:
        point: Any = np.zeros(0)
        if space.size:
            raw = pm.Flat("raw", shape=space.size)
            # For `PyMCModels`, which has to know what is improper.
            raw.tag.improper = {"shared coefficients": "flat link"} if prior.shared.size else {}
            point, log_jacobian = regression.chart(raw)
            potential = pm.Potential("prior", prior.log_density(point, ON_TENSORS) + log_jacobian)
            potential.tag.normalised = True
            for name, coefficient in zip(model.names, space.coefficients(point), strict=True):
                pm.Deterministic(variable_name(name), coefficient)
        theta = [pt.as_tensor(values) for values in space.parameters(point)]
        observe(model.family, theta, model.observations)
    return built
