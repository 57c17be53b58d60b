"""Calibrated intervals for any quantity of the parameters.

Weights that are chosen for the next value say little of a far tail, and percentiles of resamples
are too narrow. So a frequentist method's intervals come from the flat-prior posteriors of the
widest models, whatever its weights. A Bayesian method's come from its own posterior.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import special

from ..bayes.integrated import FLAT, Integrated
from ..core.conditional import AnyPredictive, ConditionalPredictive, Part
from ..core.covariates import Covariates
from ..core.inference import NotApplicable
from ..core.predictive import Predictive
from ..core.problem import Problem
from ..core.reruns import without_sampling
from ..core.result import MethodResult
from ..hypotheses.family import Family
from ..kernels.links import to_link
from ..limits import check_level
from ..methods.fixed_weights import FixedWeights
from ..methods.spike_and_slab import SpikeAndSlab
from .widest import Union, open_ends, widened, widest_unions, with_hypothesis

_N_POINTS = 1500  # so that a few dozen lie beyond each end of an interval
_PLAUSIBLE = 0.05  # a model's Akaike weight, relative to the greatest
# A posterior presses on an end of a range if it has this mass within this share of the range.
_PRESSING = 0.01
_NEAR_END = 0.1

# From a family and its (point, parameter) values at each of some rows, to (point, value) ones.
type Quantity = Callable[[Family, list[ndarray]], ndarray]


def weighted_quantiles(
    values: ndarray, weights: ndarray, level: float, is_exact: Any = False
) -> ndarray:
    """Equal-tailed ends. A NaN does not count.

    A point that is not exact stands for a stretch of a continuum, and is interpolated across.
    """
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not weights[order].any():
        return np.full(2, np.nan)
    shares = weights[order] / weights[order].sum()
    reach = np.where(np.broadcast_to(is_exact, values.shape)[order], shares / 2, 0.0)
    middle = np.cumsum(shares) - shares / 2
    knots = np.maximum.accumulate(np.column_stack([middle - reach, middle + reach]).ravel())
    return np.interp([(1 - level) / 2, (1 + level) / 2], knots, np.repeat(values[order], 2))


class Uncertainty(NamedTuple):
    predictive: AnyPredictive
    posteriors: list[list[Part]]  # an interval spans those of all of these
    attrs: dict[str, Any]

    def interval(
        self, quantity: Quantity, rows: Sequence[ndarray], *, is_discrete: bool
    ) -> ndarray:
        """(value, end). The quantity gets the parameters at each of some coded rows."""
        ends = np.array(
            [
                self._of_posterior(parts, quantity, np.array(rows), is_discrete)
                for parts in self.posteriors
            ]
        )
        return np.column_stack([np.fmin.reduce(ends[..., 0]), np.fmax.reduce(ends[..., 1])])

    def _of_posterior(
        self, parts: list[Part], quantity: Quantity, rows: ndarray, is_discrete: bool
    ) -> list[ndarray]:
        values = np.concatenate(
            [quantity(p.family, list(design.parameters(p.theta, rows).T)) for p, design in parts]
        )
        log_weights = np.concatenate([points.log_weights for points, _ in parts])
        weights = np.exp(log_weights - log_weights.max())
        is_exact = np.concatenate(
            [np.full(len(p.theta), is_discrete or not design.n_free) for p, design in parts]
        )
        return [weighted_quantiles(own, weights, self.attrs["level"], is_exact) for own in values.T]


def _predictive(problem: Problem, parts: list[Part]) -> AnyPredictive:
    if problem.covariates is None:
        return Predictive(points for points, _ in parts)
    return ConditionalPredictive(parts, problem.covariates, trials=None)


def _integrate(problem: Problem, union: Union) -> tuple[Integrated, float]:
    """Its posterior, and half its AIC."""
    name = " or ".join(union.names)
    fit = union.model.fit()
    if np.isnan(fit.theta).any():
        raise ValueError(f"There is no interval, as {name!r} has no fit: {fit.cause}.")
    wide = with_hypothesis(union.model, widened(union.model.hypothesis, union.is_open, problem.x))
    integral = Integrated(name, wide, union.model, fit, _N_POINTS)
    return integral, union.model.n_free - fit.log_likelihood[0]


def _calibrated(problem: Problem, used: ndarray) -> tuple[list[Part], list[list[Part]], str]:
    """The parts of the predictive, the plausible posteriors, and what they are in words."""
    unions = widest_unions(problem, used)
    integrals, criteria = zip(*(_integrate(problem, union) for union in unions), strict=True)
    log_weights = special.log_softmax(-np.array(criteria))
    parts = []
    posteriors = []
    names = []
    for union, integral, log_weight in zip(unions, integrals, log_weights, strict=True):
        if log_weight > -np.inf:
            parts.append((integral.points(log_weight, len(unions)), union.model.design))
        if log_weight > log_weights.max() + np.log(_PLAUSIBLE):
            posteriors.append([(integral.points(), union.model.design)])
            names.append(" or ".join(sorted(union.names, key=problem.names.index)))
            names[-1] += "" if integral.basis == FLAT else f" (from {integral.basis})"
    return parts, posteriors, f"flat-prior posterior of {', and of '.join(names)}"


def _presses_on_open_end(weighing: MethodResult) -> bool:
    mass = 0.0
    for hypothesis, points in zip(weighing.problem.listed, weighing.inference.points, strict=True):
        for end, a in np.argwhere(open_ends(hypothesis)):
            parameter = hypothesis.family.parameters[a]
            bounds = np.array([hypothesis.lower[a], hypothesis.upper[a]])
            if parameter.widest and bounds[end] != parameter.widest[end]:
                ends = to_link(parameter.link, bounds)
                distances = abs(to_link(parameter.link, points.theta[:, a]) - ends[end])
                mass += np.exp(points.log_weights[distances < _NEAR_END * np.ptp(ends)]).sum()
    return mass > _PRESSING


def _without_open_ends(weighing: MethodResult) -> MethodResult:
    """A spike-and-slab result anew with wider ranges, if its posterior presses on an end."""
    if not isinstance(weighing.method, SpikeAndSlab) or not _presses_on_open_end(weighing):
        return weighing
    problem = weighing.problem
    named = {name: widened(h, open_ends(h), problem.x) for name, h in problem.hypotheses.items()}
    sample = problem.sample
    if sample.covariates is not None:
        sample = sample._replace(
            covariates=Covariates(sample.covariates.table, sample.covariates.counts, named)
        )
    try:
        return MethodResult.run(
            Problem(sample, named), without_sampling(weighing.method), weighing.seed
        )
    except NotApplicable:
        return weighing


def uncertainty(weighing: MethodResult, level: float) -> Uncertainty:
    """For equal-tailed intervals at `level`. The attribute `interval` says what they are."""
    check_level(level)
    problem = weighing.problem
    if weighing.inference.has_posterior:
        _ = weighing.predictive  # which raises if there is none
        wide = _without_open_ends(weighing)
        pairs = zip(wide.inference.points, problem.designs, strict=True)
        parts = [
            (points, design) for points, design in pairs if (points.log_weights > -np.inf).any()
        ]
        kind = "posterior credible"
        if wide is not weighing:
            kind += ", with the shape's range widened"
        return Uncertainty(_predictive(problem, parts), [parts], {"level": level, "interval": kind})
    used = np.ones(problem.k, bool)
    if isinstance(weighing.method, FixedWeights):  # its zeros are the user's own statement
        used = weighing.inference.weights > 0
    parts, posteriors, kind = problem.shared(
        ("calibrated", used.tobytes()), lambda: _calibrated(problem, used)
    )
    return Uncertainty(_predictive(problem, parts), posteriors, {"level": level, "interval": kind})
