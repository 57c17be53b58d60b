"""Each hypothesis's evidence and posterior, in closed form or by importance sampling."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from ...core.inference import NotApplicable
from ...core.problem import Problem
from ...workers import progress_bar
from ..log_sum import log_sum
from ..posterior import Posterior, check_error, irregular
from ..prior import check_one_family, fitted
from ..tails import COVERED_DEPTH, MULTIPLES, farthest
from .chart import Chart, find_chart
from .conjugate import Conjugate, is_conjugate
from .flat_prior import FlatPrior
from .importance import ImportanceSample
from .null import Null
from .prior import RegressionPrior

POINTS_PER_SETTING = 10  # random points resolve a posterior less well than a lattice's nodes
_FEWEST_POINTS = 4
_LIGHT = 1e-3  # a hypothesis with less probability leaves the far tails to the others


class Regression:
    """One hypothesis's posterior. `start` is the coordinates of a fit, by default its own."""

    def __init__(
        self,
        prior: FlatPrior,
        estimate: ndarray,
        log_likelihood: float,
        start: ndarray | None = None,
    ) -> None:
        self.prior = prior
        self._estimate = estimate
        self._fit = prior.space.of_fit(estimate) if start is None else start
        self._sample: Conjugate | ImportanceSample | None = None
        self.log_evidence = log_likelihood
        self.error = 0.0
        if not prior.space.size:
            return
        try:
            if is_conjugate(prior):
                self._sample = Conjugate(prior, self._fit, log_likelihood)
            else:
                self._sample = ImportanceSample(prior, self.chart)
        except np.linalg.LinAlgError:
            raise irregular(prior.name) from None
        self.log_evidence = self._sample.log_evidence
        self.error = self._sample.error

    @cached_property
    def chart(self) -> Chart:
        return find_chart(self.prior, self._fit)

    def _coefficients(self, points: ndarray) -> ndarray:
        return np.column_stack(self.prior.space.coefficients(points))

    def _far_points(self, points: ndarray) -> tuple[ndarray, ndarray]:
        """Points of a growing scale and the widest support, with their shares by Laplace's rule."""
        space = self.prior.space
        family = space.model.family
        centre = np.median(points, axis=0)
        far = centre[None].copy()
        if family.end_point:
            is_shape = space.owners == family.end_point.shape
            far[:, is_shape] = np.clip(0.0, space.lower, space.upper)[is_shape]
        log_volumes = np.zeros(1)
        for axis, a in enumerate(space.places.tolist()):
            if a < len(family.roles) and (sign := {"scale": 1, "rate": -1}.get(family.roles[a])):
                moves = np.append(0.0, np.ptp(points[:, axis]) / 2 * MULTIPLES)
                moves = moves[moves < farthest(family.parameters[a])]
                far = far[:1] + sign * np.outer(moves, np.eye(space.size)[axis])
                log_volumes = moves * np.count_nonzero(self.prior.is_location)
        far = far.clip(space.lower, space.upper)
        log_densities = self.prior.log_posterior(np.vstack([far, points[:_FEWEST_POINTS], centre]))
        log_shares = log_densities[: len(far)] - log_densities.max() + log_volumes
        kept = log_shares > -np.inf
        return self._coefficients(far[kept]), np.minimum(log_shares[kept], -COVERED_DEPTH)

    def share_of(self, n_points: int, probability: float, n_hypotheses: int) -> Posterior:
        """With its share of the points of all the hypotheses."""
        if self._sample is None:
            return Posterior(self.log_evidence, 0.0, self._estimate[None], np.zeros(1))
        size = int(POINTS_PER_SETTING * n_points * probability)
        points, log_weights = self._sample.draw(max(size, n_points // n_hypotheses, _FEWEST_POINTS))
        posterior = Posterior(
            self.log_evidence, self.error, self._coefficients(points), log_weights
        )
        family = self.prior.space.model.family
        if family.discrete or (probability < _LIGHT and not family.end_point):
            return posterior
        return posterior.with_points(*self._far_points(points))


def regressions(problem: Problem, kind: str, scale: float) -> list[Regression]:
    check_one_family(problem.listed)
    fits = zip(
        problem.names, problem.coordinates, fitted(problem), problem.log_likelihood, strict=True
    )
    null = Null(problem)
    found = []
    with progress_bar("Integrating", problem.k, problem.progress) as advance:
        for name, space, estimate, log_likelihood in fits:
            prior = RegressionPrior(name, space, null, kind, scale)
            if kind == "cauchy" and space.runaway_directions().shape[1] > prior.n_tested:
                raise NotApplicable(
                    f"The posterior of {name!r} is improper, as each group has no events or only "
                    'events, and the Cauchy slab falls too slowly: use slab="normal".'
                )
            found.append(Regression(prior, estimate, log_likelihood))
            check_error(name, found[-1].error)
            advance(1)
    return found


@np.errstate(divide="ignore", invalid="ignore")
def posteriors(found: list[Regression], prior_weights: ndarray, n_points: int) -> list[Posterior]:
    """The points are shared out by probability."""
    log_weights = np.log(prior_weights) + [each.log_evidence for each in found]
    probabilities = np.nan_to_num(np.exp(log_weights - log_sum(log_weights)))
    return [
        each.share_of(n_points, share, len(found))
        for each, share in zip(found, probabilities, strict=True)
    ]
