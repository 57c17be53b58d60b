"""Posterior probabilities from a user's own PyMC models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from ...core.callbacks import call_with_sample
from ...core.given_weights import Weights, given_or_equal
from ...core.inference import Inference
from ...core.problem import Problem
from ...core.weight_kinds import WeightKind
from ..components import Components, check_components, with_components
from ..posterior import Posterior, check_sampling


@dataclass(frozen=True, eq=False)
class PyMCModels:
    """Posterior probabilities of one `pm.Model` per hypothesis, by bridge sampling.

    There is a predictive if each model's likelihood is its hypothesis's, and each of that
    hypothesis's free parameters is a variable of the model under the same name.

    Parameters
    ----------
    models
        A dict from the hypotheses' names to models that observe the data, or a function from data
        to such a dict. Only a function can be refitted in held-out folds and studies. It gets
        the covariates if it also takes `data`.
    prior_weights
        The hypotheses' prior probabilities, in order or by name. By default they are equal.
    shared
        Priors, potentials and likelihoods whose unknown constant is the same in every model, so
        that it cancels.
    normalised
        Priors, potentials and likelihoods that are not known to integrate to 1, such as a
        `CustomDist` or an ordered prior, but with which the model does.
    components
        The predictive mixes the hypotheses' own "posterior", or as in `Bootstrap`.
    draws, tune, chains
        As in `pm.sample`.
    """

    kind: ClassVar = WeightKind.POSTERIOR

    models: Mapping[str, Any] | Callable[..., Mapping[str, Any]] = field(repr=False)
    _: KW_ONLY
    prior_weights: Weights | None = None
    shared: Sequence[str] = ()
    normalised: Sequence[str] = ()
    draws: int = 1000
    tune: int = 1000
    chains: int = 4
    components: Components | Literal["posterior"] = "posterior"

    def __post_init__(self) -> None:
        if not isinstance(self.models, Mapping) and not callable(self.models):
            raise TypeError(
                "models must be a dict of PyMC models or a function, "
                f"not {type(self.models).__name__}."
            )
        for setting in ("shared", "normalised"):
            names = getattr(self, setting)
            object.__setattr__(self, setting, (names,) if isinstance(names, str) else tuple(names))
        check_components(self.components, "posterior")
        check_sampling(self.draws, self.tune, self.chains)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        return with_components(problem, self._weigh(problem, rng), self.components)

    def _weigh(self, problem: Problem, rng: np.random.Generator) -> Inference:
        from .fits import weigh_models
        from .sampling import Sampled
        from .user_fits import check_user_fit
        from .user_models import check_models

        prior_weights = given_or_equal(self.prior_weights, problem.names, "prior weights")
        models = call_with_sample(self.models, problem) if callable(self.models) else self.models
        pending = check_models(models, problem, self.shared, self.normalised)

        def check_fit(
            name: str, sampled: Sampled, posterior: Posterior, stream: np.random.Generator
        ) -> Posterior:
            return check_user_fit(
                name,
                model=models[name],
                hypothesis=problem.hypotheses[name],
                factors=pending[name],
                sampled=sampled,
                posterior=posterior,
                rng=stream,
            )

        whole = {name: [model] for name, model in models.items()}
        effort = self.draws, self.tune, self.chains
        return weigh_models(problem, whole, prior_weights, effort, rng, check_fit)
