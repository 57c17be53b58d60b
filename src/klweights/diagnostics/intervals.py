"""An interval for any quantity of the predictive, from the mixtures that show its uncertainty."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.inference import Method, NotApplicable
from ..core.mixtures import Components
from ..core.predictive import Points
from ..core.reruns import successful_reruns
from ..core.result import MethodResult
from ..hypotheses.design import Design
from ..limits import MAX_RESAMPLES, check_count, check_level
from ..methods.fixed_weights import FixedWeights
from ..methods.resampling import has_fit

N_RESAMPLES = 500


class Mixtures(NamedTuple):
    """Some equally built mixtures, whose components hold coefficients."""

    parts: list[tuple[Components, Design]]
    chance: ndarray  # of each mixture
    is_exact: bool  # otherwise each stands for a stretch of a continuum

    def at(self, covariates: ndarray) -> list[Components]:
        """With the parameters at one coded row."""
        components = []
        for part, design in self.parts:
            points = part.theta.reshape(-1, part.theta.shape[2])
            theta = design.parameters(points, covariates[None])[..., 0].T
            components.append(part._replace(theta=theta.reshape(*part.weights.shape, -1)))
        return components


class Uncertainty(NamedTuple):
    batches: list[Mixtures]
    attrs: dict[str, Any]

    def interval(self, quantity: Callable[[Mixtures], ndarray], *, is_discrete: bool) -> ndarray:
        """The (value, end) quantiles of (mixture, value) quantities. A NaN does not count."""
        values = np.concatenate([quantity(batch) for batch in self.batches])
        chance = np.concatenate([batch.chance for batch in self.batches])
        is_exact = np.concatenate([np.full(len(b.chance), b.is_exact) for b in self.batches])
        level = self.attrs["level"]
        tails = np.array([1 - level, 1 + level]) / 2
        return np.array(
            [_quantiles(own, chance, tails, is_exact | is_discrete) for own in values.T]
        )


def _quantiles(values: ndarray, weights: ndarray, tails: ndarray, is_exact: ndarray) -> ndarray:
    """A quantile is interpolated across the stretch for which a point stands."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not weights[order].any():
        return np.full(2, np.nan)
    weights = weights[order] / weights[order].sum()
    reach = np.where(is_exact[order], weights / 2, 0.0)
    middle = np.cumsum(weights) - weights / 2
    knots = np.maximum.accumulate(np.column_stack([middle - reach, middle + reach]).ravel())
    return np.interp(tails, knots, np.repeat(values[order], 2))


def _posterior_points(weighing: MethodResult) -> list[Mixtures]:
    batches = []
    for part, design in zip(weighing.inference.points, weighing.problem.designs, strict=True):
        if (part.log_weights > -np.inf).any():
            each = Components(part.family, part.theta[None], np.ones((1, len(part.theta))))
            batches.append(Mixtures([(each, design)], np.exp(part.log_weights), not design.n_free))
    return batches


def _replicates(weighing: MethodResult) -> tuple[list[Mixtures], int]:
    """Each resample's mixture of its own fits, and how many resamples have none."""
    problem = weighing.problem
    inference = weighing.inference
    assert inference.replicates is not None
    assert inference.resample_estimates is not None
    weights = inference.replicates * has_fit(inference.resample_estimates)
    kept = weights.sum(axis=1) > 0
    weights = weights[kept] / weights[kept].sum(axis=1, keepdims=True)
    fits = zip(
        problem.listed, problem.designs, inference.resample_estimates, weights.T, strict=True
    )
    parts = [
        (Components(hypothesis.family, theta[kept][None, used], share[None, used], used), design)
        for hypothesis, design, theta, share in fits
        if (used := share > 0).any()  # a fit of no weight may be NaN
    ]
    probability = inference.resample_probability
    chance = np.ones(len(weights)) if probability is None else probability[kept]
    lost = inference.diagnostics.get("dropped_resamples", 0) + int((~kept).sum())
    return [Mixtures(parts, chance, probability is not None)], lost


def _one_mixture(points: Sequence[Points], designs: Sequence[Design]) -> Mixtures:
    parts = [
        (Components(family, theta[kept, None], np.exp(log_weights[kept, None])), design)
        for (family, theta, log_weights), design in zip(points, designs, strict=True)
        if (kept := log_weights > -np.inf).any()
    ]
    return Mixtures(parts, np.ones(1), is_exact=False)


def _reruns(weighing: MethodResult, method: Method, n_resamples: int) -> tuple[list[Mixtures], int]:
    problem = weighing.problem
    rng = np.random.default_rng([weighing.seed, 1])
    if problem.n == 1:
        raise ValueError("One count cannot be resampled for an interval: use SpikeAndSlab.")
    order = np.argsort(problem.observations.labels, kind="stable")
    samples = (problem.sample.take(rng.choice(order, problem.n)) for _ in range(n_resamples))
    runs = successful_reruns(problem, method, samples, n_resamples, rng)
    batches = [_one_mixture(outcome.inference.points, problem.designs) for _, outcome in runs]
    return batches, n_resamples - len(batches)


def _bootstrap(weighing: MethodResult, n_resamples: int) -> tuple[str, list[Mixtures], int]:
    """What was resampled, the mixtures, and the number of resamples that failed."""
    inference = weighing.inference
    if inference.replicates is not None and inference.resample_estimates is not None:
        return "the method's own resamples", *_replicates(weighing)
    try:
        return "the method rerun on resamples", *_reruns(weighing, weighing.method, n_resamples)
    except NotApplicable:
        reruns = _reruns(weighing, FixedWeights(inference.weights), n_resamples)
        return "weights held fixed as the method cannot be rerun", *reruns


def uncertainty(weighing: MethodResult, level: float, n_resamples: int) -> Uncertainty:
    """For equal-tailed intervals at `level`. The attribute `interval` says what they are:

    - for a Bayesian method, posterior quantiles of the quantity of a parameter point;
    - for a method that resamples, percentiles of the quantity of each resample's own mixture;
    - for any other, percentiles over `n_resamples` resamples on which the method is run again,
      seeded by the result's own seed. If it cannot be, the weights stay fixed and the fits vary.
    """
    check_level(level)
    check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if weighing.inference.is_bayesian:
        attrs = {"level": level, "interval": "posterior credible"}
        return Uncertainty(_posterior_points(weighing), attrs)
    kind, batches, n_failed = _bootstrap(weighing, n_resamples)
    attrs = {
        "level": level,
        "interval": f"bootstrap percentile, {kind}",
        "n_resamples": sum(len(batch.chance) for batch in batches),
        "failed_resamples": n_failed,
    }
    return Uncertainty(batches, attrs)
