"""Sample one PyMC model and estimate its evidence."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr
from arviz_stats.base import array_stats
from numpy import ndarray
from pymc.blocking import DictToArrayBijection
from pymc.initial_point import make_initial_point_fn
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiagAdapt

from ..inference import NotApplicable
from .bridge import bridge
from .posterior import PosteriorWarning

# Only the gradient is worth compiling: the rest runs too seldom to repay it.
INTERPRETED: dict[str, Any] = {"mode": "FAST_COMPILE"}
_LIMITS = {"divergent": 0.005, "r_hat": 1.05, "ess": 100, "error": 0.05}


class Sampled(NamedTuple):
    tree: xr.DataTree
    log_evidence: float
    error: float
    quality: dict[str, float]


def _effective_size(values: ndarray) -> float:
    return float(np.nan_to_num(array_stats.ess(values, method="mean"), nan=values.size))


def _starts(model: pm.Model, log_density: Callable[[ndarray], ndarray], chains: int, rng: Any) -> list[dict[str, Any]]:
    """Points scattered about the model's own start, so that chains can disagree."""
    origin = DictToArrayBijection.map(initial_point(model, rng))
    tries = origin.data + rng.uniform(-1, 1, (20 * chains, origin.data.size))
    tries = np.concatenate([tries, np.tile(origin.data, (chains, 1))])
    usable = tries[np.isfinite(log_density(tries))][:chains]
    return [DictToArrayBijection.rmap(origin._replace(data=start)) for start in usable]


def initial_point(model: pm.Model, rng: np.random.Generator) -> dict[str, Any]:
    point = make_initial_point_fn(model=model, return_transformed=True)(int(rng.integers(2**30)))
    return {value.name: point[value.name] for value in model.value_vars}


def _report(name: str, quality: dict[str, float], error: float) -> None:
    faults = {
        f"{quality['divergent']:.1%} of the draws diverged": quality["divergent"] > _LIMITS["divergent"],
        f"R-hat is {quality['r_hat']:.2f}": not quality["r_hat"] <= _LIMITS["r_hat"],
        f"the effective sample size is {quality['ess']:.0f}": not quality["ess"] >= _LIMITS["ess"],
        f"the error of the log evidence is {error:.2g}": not error <= _LIMITS["error"],
    }
    if found := [fault for fault, present in faults.items() if present]:
        message = f"{name!r} was sampled poorly, so its probability may be wrong: {', '.join(found)}."
        warnings.warn(message, PosteriorWarning, 2)


@np.errstate(all="ignore")
def sample(
    name: str, model: pm.Model, effort: tuple[int, int, int], rng: np.random.Generator, advance: Callable[[int], None]
) -> Sampled:
    """NUTS in this process, then bridge sampling with the same compiled density."""
    (draws, tune, chains), point = effort, initial_point(model, rng)
    gradient = model.logp_dlogp_function(ravel_inputs=True, initial_point=point)
    gradient.set_extra_values({})

    def log_density(points: ndarray) -> ndarray:
        return np.fmax([float(gradient(np.ascontiguousarray(row))[0]) for row in points], -np.inf)

    starts = _starts(model, log_density, chains, rng)
    if len(starts) < chains:
        raise NotApplicable(f"The model of {name!r} gives the data no density at its starting point: set an initval.")
    origin = DictToArrayBijection.map(point).data
    step = pm.NUTS(
        model.value_vars,
        model=model,
        potential=QuadPotentialDiagAdapt(origin.size, origin, np.ones(origin.size), 10),
        target_accept=0.9,
        initial_point=point,
        logp_dlogp_func=gradient,
    )
    tree = pm.sample(
        draws,
        tune=tune,
        chains=chains,
        cores=1,
        step=step,
        initvals=starts,
        model=model,
        random_seed=rng,
        quiet=True,
        blas_cores=None,
        compute_convergence_checks=False,
        compile_kwargs=INTERPRETED,
        idata_kwargs={"include_transformed": True},
        callback=lambda **_: advance(1),
    )
    if tree["posterior"].sizes["chain"] * tree["posterior"].sizes["draw"] < chains * draws:
        raise KeyboardInterrupt  # PyMC swallows it and returns what it has
    raw = np.concatenate([tree["posterior"][key].values.reshape(chains, draws, -1) for key in point], axis=2)
    try:
        log_evidence, error = bridge(log_density, raw, _effective_size, rng)
    except np.linalg.LinAlgError:
        raise NotApplicable(f"The draws of {name!r} are too few, or too stuck, for bridge sampling.") from None
    quality = {
        "divergent": float(tree["sample_stats"]["diverging"].mean()),
        "r_hat": float(np.max(array_stats.rhat(raw, chain_axis=0, draw_axis=1))),
        "ess": float(np.min(array_stats.ess(raw, chain_axis=0, draw_axis=1))),
    }
    _report(name, quality, error)
    return Sampled(tree, log_evidence, error, quality)
