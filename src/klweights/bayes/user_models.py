"""Checks on a user's PyMC models: bridge sampling fails silently on what they refuse."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.multivariate import ICARRV
from pymc.distributions.transforms import _default_transform
from pytensor.graph import ancestors

from ..inference import NotApplicable
from ..problem import Problem
from .sampling import INTERPRETED


def _has_unknown_mass(variable: Any, model: pm.Model) -> bool:
    """Whether a prior has a density of the user's own, an improper part, or a transform that may cut it."""
    op, transform = variable.owner.op, model.rvs_to_transforms[variable]
    if transform is not None and type(transform) is not type(_default_transform(op, variable)):
        return True
    others = [other for other in model.basic_RVs if other is not variable]
    parts = (part.owner.op for part in ancestors([variable], others) if part.owner and part not in others)
    return any(isinstance(part, CustomDistRV | CustomSymbolicDistRV | FlatRV | HalfFlatRV | ICARRV) for part in parts)


def _improper(name: str, model: pm.Model, normalised: Sequence[str]) -> dict[str, str]:
    """The kind of each improper prior, by variable."""
    found: dict[str, str] = {}
    for variable in model.free_RVs:
        op = variable.owner.op
        if not variable.dtype.startswith("float"):
            raise NotApplicable(f"The model of {name!r} has the discrete variable {variable.name!r}: sum it out.")
        if hasattr(variable.tag, "improper"):
            found |= variable.tag.improper
        elif isinstance(op, FlatRV | HalfFlatRV):
            size = variable.type.shape
            found[variable.name] = op.name + (str(size) if size else "")
        elif variable.name not in normalised and _has_unknown_mass(variable, model):
            found[variable.name] = "custom"
    return found


def _check_model(name: str, model: Any, problem: Problem, normalised: Sequence[str]) -> None:
    if not isinstance(model, pm.Model):
        raise TypeError(f"The model of {name!r} must be a pm.Model, not {type(model).__name__}.")
    observed = [np.ravel(model.rvs_to_values[variable].eval(**INTERPRETED)) for variable in model.observed_RVs]
    if not observed or not np.array_equal(np.sort(np.concatenate(observed)), np.sort(problem.x, axis=None)):
        raise NotApplicable(
            f"The model of {name!r} observes other data than these; to refit it, give a function from data to models."
        )
    for potential in model.potentials:
        if potential.name not in normalised and not hasattr(potential.tag, "normalised"):
            raise NotApplicable(
                f"The potential {potential.name!r} of {name!r} may change the prior's total mass; "
                "if it does not, name it in normalised=."
            )


def check_models(models: Any, problem: Problem, shared: Sequence[str], normalised: Sequence[str]) -> None:
    if not isinstance(models, Mapping) or set(models) != set(problem.names):
        raise ValueError(f"The models must be a dict with one for each of {', '.join(map(repr, problem.names))}.")
    for name, model in models.items():
        _check_model(name, model, problem, normalised)
    improper = {name: _improper(name, model, normalised) for name, model in models.items()}
    for name, kinds in improper.items():
        for variable, kind in kinds.items():
            if variable not in shared:
                remedy = "if it integrates to 1, name it in normalised=" if kind == "custom" else "make it proper"
                raise NotApplicable(
                    f"The prior of {variable!r} in {name!r} is not known to be proper: {remedy}, "
                    "or give it to every model and name it in shared=."
                )
            for other in improper:
                if improper[other].get(variable) != kind:
                    raise NotApplicable(f"{variable!r} is declared shared, but {other!r} lacks its improper prior.")
