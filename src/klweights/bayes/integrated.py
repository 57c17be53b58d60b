"""A model's integrated component: its posterior under flat priors on the link scales."""

import contextlib
import warnings

import numpy as np
from numpy import ndarray

from ..core.inference import NotApplicable
from ..core.predictive import Points
from ..core.problem import Problem
from ..fitting.coordinates import Coordinates
from ..fitting.model import Model
from ..hypotheses.fits import Fits
from .posterior import REFUSE_ABOVE, Posterior, PosteriorWarning, as_points
from .prior import Prior
from .quadrature.engine import integrate
from .quadrature.likelihood import Likelihood
from .regression.engine import Regression
from .regression.flat_prior import FlatPrior, HalfEventPrior

N_POINTS = 400
FLAT = "flat priors"
_HALF_EVENTS = "half an event more for each coefficient, as a flat prior is improper"
_RESAMPLED = "fits to resamples, as no posterior could be found"
_FIT = "the fit alone, as no posterior could be found"
_MOST_INTEGRATED = 3  # free parameters, by quadrature
_MAX_SAMPLING_ERROR = 0.05
_CERTAIN = 1e-3  # a fit whose log likelihood is nearer to 0 allows one value only
_N_RESAMPLES = 400


class Integrated:
    """`basis` says what stands for the posterior.

    The search starts from a fit of `narrow`, which may differ from the model in the ranges of
    parameters that have no slopes.
    """

    def __init__(
        self, name: str, model: Model, narrow: Model, fit: Fits, n_points: int = N_POINTS
    ) -> None:
        self._model = model
        self._n_points = n_points
        self.basis = FLAT
        with contextlib.suppress(NotApplicable, ArithmeticError):
            if found := self._integrate(name, Coordinates(narrow).of_fit(fit.theta[0]), fit):
                self._found = found
                return
        self._found = self._resample(fit.theta)
        warnings.warn(f"The component of {name!r} rests on {self.basis}.", PosteriorWarning, 2)

    def _integrate(self, name: str, start: ndarray, fit: Fits) -> Posterior | Regression | None:
        model = self._model
        space = Coordinates(model)
        prior = FlatPrior(name, space)
        estimate = fit.theta[0]
        is_certain = model.family.discrete and fit.log_likelihood[0] > -_CERTAIN
        if is_certain and not model.family.is_symbolic:  # improper, on a link that is not known
            return None
        has_no_events = model.family.discrete and not np.isfinite(start).all()
        if has_no_events or (model.design.slopes and space.runaway_directions().size):
            prior = HalfEventPrior(name, space)
            self.basis = _HALF_EVENTS
        elif (
            model.family.is_symbolic and not model.design.slopes and space.size <= _MOST_INTEGRATED
        ):
            likelihood = Likelihood(model.family, model.observations, [estimate])
            plain = Prior(model.hypothesis, slab=None)
            posterior = integrate(name, plain, likelihood, estimate, self._n_points).posterior
            return posterior if posterior.error <= REFUSE_ABOVE else None
        regression = Regression(prior, estimate, fit.log_likelihood[0], start)
        return regression if regression.error <= _MAX_SAMPLING_ERROR else None

    def _resample(self, whole_fit: ndarray) -> Posterior:
        observations = self._model.observations
        rng = np.random.default_rng(0)
        blocks = observations.draw(_N_RESAMPLES, observations.n, rng, 1 + 100_000 // observations.n)
        theta = np.concatenate([whole_fit, *(self._model.fit(block).theta for block in blocks)])
        theta = theta[~np.isnan(theta[:, 0])]
        self.basis = _RESAMPLED if np.ptp(theta, axis=0).any() else _FIT
        return Posterior(np.nan, np.nan, theta, np.zeros(len(theta)))

    def points(self, log_weight: float = 0.0, n_hypotheses: int = 1) -> Points:
        """As one of so many hypotheses, with this weight."""
        found = self._found
        if isinstance(found, Regression):
            found = found.share_of(self._n_points, np.exp(log_weight), n_hypotheses)
        assert found.theta is not None
        return as_points(self._model.hypothesis, found.theta, found.log_weights, log_weight)


def integrated(problem: Problem, i: int) -> Integrated:
    """That of hypothesis i, which all methods share."""
    model = problem.models[i]
    return problem.shared(
        ("integrated", i), lambda: Integrated(problem.names[i], model, model, problem.fits[i])
    )
