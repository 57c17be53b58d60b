"""Whether a result's predictive fits its data at all."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from ..inference import NotApplicable
from ..limits import MAX_RESAMPLES, check_count
from ..methods.baselines import FixedWeights
from ..weighing import Weighing, as_seed
from .process import STATISTICS, Process, as_predictive, grid_of
from .reruns import rerun

if TYPE_CHECKING:
    import xarray as xr


def _without_sampling(fit: Weighing) -> Weighing:
    """The same result by quadrature, if it came from PyMC: hundreds of runs of a sampler would take hours."""
    method: Any = fit.method
    if dataclasses.is_dataclass(type(method)) and getattr(method, "engine", None) == "pymc":
        return Weighing.run(fit.problem, dataclasses.replace(method, engine="quadrature"), fit.seed)
    if fit.inference.subtrees:
        raise NotApplicable("The test would sample every PyMC model hundreds of times; use ArviZ's checks for these.")
    return fit


def goodness_of_fit(
    fit: Weighing, *, n_resamples: int = 199, resolution: float | None = None, rng: Any = None
) -> xr.Dataset:
    """Test that the data could have come from the result's predictive, allowing for all that was fitted.

    Samples are drawn from the predictive and rounded as the data were. The whole method is run on each, and each is
    compared with its own predictive. A `p_value` is (1 + r) / (1 + B), where r of these B statistics are at least
    the data's. With nothing fitted and no rounding, SciPy's null distributions give it with no simulation.

    Parameters
    ----------
    n_resamples
        B. The test takes about B times as long as the result did.
    resolution
        As in `empirical_process`.
    rng
        By default the result's own seed.

    Returns
    -------
    A Dataset of `statistic`, `p_value` and its Monte Carlo standard error `mcse`, over the `functional` "sup" and
    "squared_integral" of the `empirical_process`.
    """
    import xarray as xr
    from scipy import stats

    if not isinstance(fit, Weighing):
        raise TypeError(f"goodness_of_fit needs the result of weigh, not {type(fit).__name__}.")
    check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    fit = _without_sampling(fit)
    problem, predictive = fit.problem, as_predictive(fit)
    grid = grid_of(problem.x, resolution, predictive.discrete)
    observed, attrs = Process.of(problem.x, predictive, grid).statistics, dict[str, Any](resolution=grid.step)
    fitted = problem.n_free.any() or (problem.k > 1 and not isinstance(fit.method, FixedWeights))
    if fitted or predictive.discrete or grid.step:
        generator = np.random.default_rng([fit.seed if rng is None else as_seed(rng), 2])
        samples = (grid.round(predictive.rvs(problem.n, rng=generator)) for _ in range(n_resamples))
        runs = rerun(problem, fit.method, samples, n_resamples, generator)
        simulated = np.array([Process.of(other.x, own, grid).statistics for other, own in runs])
        count = len(simulated)
        p = (1 + (simulated >= observed * (1 - 1e-9)).sum(axis=0)) / (1 + count)
        mcse = np.sqrt(p * (1 - p) / count)
        attrs |= {"null": "parametric bootstrap", "n_resamples": count, "failed_resamples": n_resamples - count}
    else:
        uniform = predictive.cdf(problem.x)
        p = np.array([test(uniform, "uniform").pvalue for test in (stats.kstest, stats.cramervonmises)])
        mcse, attrs["null"] = np.zeros(2), "exact"
    columns = {"statistic": observed, "p_value": p, "mcse": mcse}
    return xr.Dataset(
        {name: ("functional", column) for name, column in columns.items()}, {"functional": list(STATISTICS)}, attrs
    )
