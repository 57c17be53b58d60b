"""Equally weighted draws from a result, in the groups that ArviZ reads."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy import ndarray

from ..core.coefficients import coefficient_names, in_common
from ..core.predictive import draw_points
from ..core.problem import Problem
from ..core.result import MethodResult
from ..data.labels import variable_name

_N_DRAWS = 2000
_N_PREDICTIVE_DRAWS = 100
_MAX_PREDICTIVE_CELLS = 200_000  # draws × values
_MAX_LIKELIHOOD_CELLS = 1_000_000

type Variables = dict[str, tuple[tuple[str, ...], ndarray]]  # each with its axes after the first
type Drawn = Sequence[tuple[ndarray, ndarray]]  # for each hypothesis, its draws and their points


def data_dims(x: ndarray) -> tuple[str, ...]:
    return ("observation", "component")[: x.ndim]


def chain_of(variables: Variables, **coords: list[str]) -> xr.Dataset:
    """Arrays whose first axis runs over draws, as one chain."""
    arrays = {
        name: (("chain", "draw", *dims), values[None]) for name, (dims, values) in variables.items()
    }
    n_draws = len(next(iter(variables.values()))[1])
    return xr.Dataset(arrays, {"chain": [0], "draw": np.arange(n_draws), **coords})


def _new_data(problem: Problem, drawn: Drawn, n_sets: int, rng: np.random.Generator) -> xr.Dataset:
    """A data set like the problem's for each of the first draws."""
    new_data = np.empty((n_sets, *problem.x.shape))
    for model, (draws, theta) in zip(problem.models, drawn, strict=True):
        if (wanted := draws < n_sets).any():
            new_data[draws[wanted]] = model.simulate(theta[wanted], rng)
    return chain_of({"x": (data_dims(problem.x), new_data)})


def _log_likelihood(problem: Problem, drawn: Drawn, size: int) -> xr.Dataset:
    table = np.empty((size, problem.n))
    for model, (draws, theta) in zip(problem.models, drawn, strict=True):
        if len(draws):
            table[draws] = model.score_values(theta)
    return chain_of({"x": (("observation",), table)})


def _varying_coefficients(problem: Problem, drawn: Drawn, size: int) -> Variables:
    names = coefficient_names(problem.designs)
    every = np.full((size, len(names)), np.nan)
    for model, (draws, theta) in zip(problem.models, drawn, strict=True):
        if len(draws):
            every[draws] = in_common(model, theta, names)
    columns = zip(names, every.T, strict=True)
    return {variable_name(name): ((), values) for name, values in columns if np.ptp(values) > 0}


def arviz_groups(weighing: MethodResult) -> dict[str, xr.Dataset]:
    """`posterior`, `posterior_predictive` and `log_likelihood`, each where it has a meaning."""
    inference = weighing.inference
    x = weighing.problem.x
    rng = np.random.default_rng([weighing.seed, 1])
    posterior: Variables = {}
    groups = {}
    size = _N_DRAWS
    coords = {}
    if (replicates := inference.replicates) is not None:
        if inference.resample_probability is not None:
            replicates = rng.choice(replicates, size, p=inference.resample_probability)
        posterior["weight"] = (("hypothesis",), replicates)
        size = len(replicates)
        coords = {"hypothesis": weighing.problem.names}
    if points := [part for part in inference.points if len(part.theta)]:
        problem = weighing.problem
        drawn = draw_points(inference.points, size, rng)
        n_sets = min(size, _N_PREDICTIVE_DRAWS, _MAX_PREDICTIVE_CELLS // x.size)
        if n_sets:
            groups["posterior_predictive"] = _new_data(problem, drawn, n_sets, rng)
        if inference.has_posterior and size * len(x) <= _MAX_LIKELIHOOD_CELLS:
            groups["log_likelihood"] = _log_likelihood(problem, drawn, size)
        one_family = len({part.family for part in points}) == 1
        has_spread = inference.has_posterior or any(len(part.theta) > 1 for part in points)
        if one_family and has_spread:
            for name, variable in _varying_coefficients(problem, drawn, size).items():
                posterior.setdefault(name, variable)
    if posterior:
        groups["posterior"] = chain_of(posterior, **coords)
    return groups
