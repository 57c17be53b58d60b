"""Posterior probabilities under a spike-and-slab prior."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from ..bayes.components import Components, check_components, with_components
from ..bayes.posterior import check_error, check_sampling, combine
from ..bayes.prior import fitted, spike_and_slab_priors
from ..bayes.quadrature.engine import integrate
from ..bayes.quadrature.likelihood import Likelihood
from ..bayes.regression.engine import posteriors, regressions
from ..core.given_weights import Weights, given_or_equal
from ..core.inference import Inference
from ..core.problem import Problem
from ..core.weight_kinds import WeightKind
from ..hypotheses.named import Hypotheses
from ..limits import check_choice, check_count

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class SpikeAndSlab:
    """Posterior probabilities of hypotheses of one family.

    Without covariates they differ in one parameter. The slab is centred on its null value, or the
    shared boundary, on its link scale. With covariates the null is the model that all hypotheses
    share, and each one's further coefficients have a multivariate slab. It is truncated and
    renormalised to each hypothesis's range. Everything shared is flat on its link scale. The
    predictive averages over the hypotheses and over each one's posterior.

    Parameters
    ----------
    slab
        "normal" or "cauchy".
    scale
        The slab's width, in unit-information standard deviations: √n times the standard error at
        the null.
    prior_weights
        The hypotheses' prior probabilities, in order or by name. By default they are equal.
    engine
        "quadrature", or "pymc" for NUTS and bridge sampling on one model per hypothesis. With
        covariates, the first is a closed form or importance sampling on fixed points.
    n_points
        For quadrature, the most points that stand for one hypothesis's posterior in the predictive.
        A few dozen more, of tiny weight, stand for its far tails. With covariates, ten times as
        many are shared among the hypotheses.
    components
        The predictive mixes the hypotheses' own "posterior", or as in `Bootstrap`.
    draws, tune, chains
        For PyMC, as in `pm.sample`.
    """

    kind: ClassVar = WeightKind.POSTERIOR

    slab: Literal["normal", "cauchy"] = "normal"
    scale: float = 1
    prior_weights: Weights | None = None
    engine: Literal["quadrature", "pymc"] = "quadrature"
    _: KW_ONLY
    n_points: int = 400
    draws: int = 1000
    tune: int = 500
    chains: int = 2
    components: Components | Literal["posterior"] = "posterior"

    def __post_init__(self) -> None:
        check_choice("slab", self.slab, ("normal", "cauchy"))
        check_choice("engine", self.engine, ("quadrature", "pymc"))
        if isinstance(self.scale, bool) or not isinstance(self.scale, Real):
            raise TypeError(f"scale must be a number, not {self.scale!r}.")
        if not 0 < self.scale < math.inf:
            raise ValueError(f"scale must be positive and finite, not {self.scale}.")
        check_count("n_points", self.n_points, 10, 100_000)
        check_components(self.components, "posterior")
        check_sampling(self.draws, self.tune, self.chains)

    def without_sampling(self) -> Self:
        return dataclasses.replace(self, engine="quadrature")

    def models(
        self, x: Any, hypotheses: Hypotheses, *, data: Any = None, counts: Any = None
    ) -> "dict[str, pm.Model]":
        """One PyMC model per hypothesis, to read or change. Its observed variable is "x"."""
        from ..bayes.mcmc.models import build_model
        from ..bayes.mcmc.regression_models import build_regression

        problem = Problem(x, hypotheses, data=data, counts=counts)
        build: Any = build_model if problem.covariates is None else build_regression
        return dict(zip(problem.names, map(build, self._integrate(problem)), strict=True))

    def _integrate(self, problem: Problem) -> list[Any]:
        if problem.covariates is not None:
            return regressions(problem, self.slab, float(self.scale))
        priors = spike_and_slab_priors(problem, self.slab, float(self.scale))
        parts = zip(problem.names, priors, fitted(problem), strict=True)
        likelihood = Likelihood(problem.listed[0].family, problem.observations, fitted(problem))
        integrals = []
        for name, prior, fit in parts:
            integrals.append(integrate(name, prior, likelihood, fit, self.n_points))
            check_error(name, integrals[-1].posterior.error)
        return integrals

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        return with_components(problem, self._weigh(problem, rng), self.components)

    def _weigh(self, problem: Problem, rng: np.random.Generator) -> Inference:
        prior_weights = given_or_equal(self.prior_weights, problem.names, "prior weights")
        # This also refuses an improper posterior, which sampling would not notice.
        integrals = self._integrate(problem)
        if problem.covariates is None:
            found = [each.posterior for each in integrals]
        else:
            found = posteriors(integrals, prior_weights, self.n_points)
        if self.engine == "quadrature":
            return combine(problem, found, prior_weights)

        from ..bayes.mcmc.engine import weigh_by_sampling

        effort = self.draws, self.tune, self.chains
        return weigh_by_sampling(problem, integrals, found, prior_weights, effort, rng)
