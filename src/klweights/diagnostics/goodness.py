"""Whether a result's predictive fits its data at all."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..core.inference import NotApplicable
from ..core.reruns import successful_reruns, without_sampling
from ..core.result import MethodResult
from ..core.seeds import as_seed
from ..limits import MAX_RESAMPLES, check_choice, check_count
from ..methods.fixed_weights import FixedWeights
from .process import STATISTICS, Process, as_predictive
from .rounding import OFF_GRID, Grid, grid_of, refuse_unexplained_ties

if TYPE_CHECKING:
    import xarray as xr

# From a recorded value to the middle of the values that it stands for, in steps.
_TO_MIDDLE = {"nearest": 0.0, "down": 0.5, "up": -0.5}
_NEAREST_ADVANTAGE = 0.5  # in log likelihood; a free location fits all three alike


def _without_sampling(fit: MethodResult) -> MethodResult:
    """The same result by the route that the reruns take."""
    method = without_sampling(fit.method)
    if method != fit.method:
        return MethodResult.run(fit.problem, method, fit.seed)
    if fit.inference.subtrees:
        raise NotApplicable(
            "The test would sample every PyMC model hundreds of times; "
            "use ArviZ's checks for these."
        )
    return fit


def _at_middles(fit: MethodResult, grid: Grid, rounding: str) -> MethodResult:
    """The result for the middles of the rounding intervals."""
    x = grid.round(fit.problem.x) + _TO_MIDDLE[rounding] * grid.step
    if abs(x - fit.problem.x).max() < OFF_GRID * grid.step:
        return fit
    problem = fit.problem.with_sample(
        fit.problem.sample.with_values(x), progress=fit.problem.progress
    )
    return MethodResult.run(problem, fit.method, fit.seed)


def _likeliest_rounding(fit: MethodResult, grid: Grid) -> str:
    """The direction of rounding under which the predictive gives the data the greatest chance."""
    scores = dict.fromkeys(_TO_MIDDLE, -np.inf)
    for rounding in _TO_MIDDLE:
        try:
            centred = _at_middles(fit, grid, rounding)
        except ValueError:  # the middles lie outside a support
            continue
        middles = centred.problem.x
        cdf = centred.predictive.given(centred.problem.sample.coded).cdf
        chances = cdf(middles + grid.step / 2) - cdf(middles - grid.step / 2)
        scores[rounding] = np.log(np.maximum(chances, np.finfo(float).eps)).sum()
    scores["nearest"] += _NEAREST_ADVANTAGE
    return max(scores, key=scores.__getitem__)


def goodness_of_fit(
    fit: MethodResult,
    *,
    n_resamples: int = 199,
    resolution: float | None = None,
    rounding: Literal["nearest", "down", "up"] | None = None,
    rng: Any = None,
) -> xr.Dataset:
    """Test that the data could have come from the predictive, allowing for all that was fitted.

    Samples are drawn from the predictive and rounded as the data were. The whole method is run on
    each, and each is compared with its own predictive. A `p_value` is (1 + r) / (1 + B), where r of
    these B statistics are at least the data's. With nothing fitted and no rounding, SciPy's null
    distributions give it with no simulation. With covariates, the samples are drawn at the data's,
    and the process is that of each value's place in its own row's predictive.

    Parameters
    ----------
    n_resamples
        B. The test takes about B times as long as the result did.
    resolution
        The step to which continuous data were rounded, or 0 for none. By default it is read from
        the data if values tie, and ties that no such step explains are an error.
    rounding
        The direction of that rounding; by default the one that fits best. Values rounded down or up
        are tested, and refitted, at the middles of their intervals.
    rng
        By default the result's own seed.

    Returns
    -------
    A Dataset of `statistic`, `p_value` and its Monte Carlo standard error `mcse`, over the
    `functional` "sup" and "squared_integral" of the `empirical_process`.
    """
    import xarray as xr
    from scipy import stats

    if not isinstance(fit, MethodResult):
        raise TypeError(f"goodness_of_fit needs the result of weigh, not {type(fit).__name__}.")
    check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if rounding is not None:
        check_choice("rounding", rounding, tuple(_TO_MIDDLE))
    fit = _without_sampling(fit)
    discrete = fit.problem.discrete if fit.problem.covariates else as_predictive(fit).discrete
    grid = grid_of(fit.problem.x, resolution, discrete)
    if resolution is None and not discrete:
        refuse_unexplained_ties(fit.problem.x, grid)
    attrs: dict[str, Any] = {"resolution": grid.step}
    if grid.step:
        attrs["rounding"] = direction = rounding or _likeliest_rounding(fit, grid)
        fit = _at_middles(fit, grid, direction)
        grid = Grid(grid.step, grid.origin + _TO_MIDDLE[direction] * grid.step)
    problem = fit.problem
    coded = problem.sample.coded
    predictive = fit.predictive.given(coded)
    observed = Process.of(problem.x, predictive, grid).statistics
    fitted = problem.n_free.any() or (problem.k > 1 and not isinstance(fit.method, FixedWeights))
    if fitted or predictive.discrete or grid.step:
        generator = np.random.default_rng([fit.seed if rng is None else as_seed(rng), 2])
        new_values = (
            grid.round(predictive.rvs(problem.n, rng=generator)) for _ in range(n_resamples)
        )
        samples = map(problem.sample.with_values, new_values)
        runs = successful_reruns(problem, fit.method, samples, n_resamples, generator)
        simulated = np.array(
            [
                Process.of(sample.x, own.predictive.given(coded), grid).statistics
                for sample, own in runs
            ]
        )
        count = len(simulated)
        p = (1 + (simulated >= observed * (1 - 1e-9)).sum(axis=0)) / (1 + count)
        mcse = np.sqrt(p * (1 - p) / count)
        attrs |= {
            "null": "parametric bootstrap",
            "n_resamples": count,
            "failed_resamples": n_resamples - count,
        }
    else:
        uniform = predictive.cdf(problem.x)
        p = np.array(
            [test(uniform, "uniform").pvalue for test in (stats.kstest, stats.cramervonmises)]
        )
        mcse = np.zeros(2)
        attrs["null"] = "exact"
    columns = {"statistic": observed, "p_value": p, "mcse": mcse}
    return xr.Dataset(
        {name: ("functional", column) for name, column in columns.items()},
        {"functional": list(STATISTICS)},
        attrs,
    )
