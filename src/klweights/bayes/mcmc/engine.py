"""The engine that samples each spike-and-slab posterior, and checks it against quadrature."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor
from numpy import ndarray

from ...core.inference import Inference, NotApplicable
from ...core.problem import Problem
from ..log_sum import log_sum
from ..posterior import Posterior
from ..quadrature.basins import Region
from ..quadrature.engine import Quadrature
from ..regression.engine import Regression
from ..tails import is_beyond
from .fits import weigh_models
from .models import build_model
from .regression_models import build_regression
from .sampling import Sampled, refuse_unreliable

_UNSAMPLED_SHARE = 1e-3  # of the posterior, in modes too small to be worth their own chains
_MAX_SAMPLED_MODES = 10
_MAX_ERRORS = 5.0  # the standard errors by which the engines may differ
_ROUNDING = 1e-12  # relative: in a huge log evidence it exceeds the standard errors
_REMEDY = 'use engine="quadrature"'


def _regions_to_sample(name: str, exact: Quadrature) -> Sequence[Region | None]:
    """NUTS does not cross a deep valley, so each mode's region is a model of its own."""
    if not exact.regions:
        return [None]
    regions = sorted(exact.regions, key=lambda region: -region.share)
    covered = np.cumsum([region.share for region in regions])
    n_needed = 1 + int((covered < 1 - _UNSAMPLED_SHARE).sum())
    if n_needed > _MAX_SAMPLED_MODES:
        raise NotApplicable(
            f"The posterior of {name!r} has {n_needed} modes, too many to sample: {_REMEDY}."
        )
    return regions[:n_needed]


def _check_agreement(name: str, sampled: Sampled, exact: Posterior) -> None:
    allowed = _MAX_ERRORS * np.hypot(sampled.error, exact.error) + 2 * _UNSAMPLED_SHARE
    if not np.isclose(sampled.log_evidence, exact.log_evidence, rtol=_ROUNDING, atol=allowed):
        raise NotApplicable(
            f"The engines disagree on the log evidence of {name!r}: PyMC gives "
            f"{sampled.log_evidence:.3f} ± {sampled.error:.3f} and quadrature "
            f"{exact.log_evidence:.3f}. "
            f"The chains have missed a mode or a narrow neck: raise tune and draws, or {_REMEDY}."
        )


def _models(name: str, found: Quadrature | Regression) -> list[pm.Model]:
    if isinstance(found, Regression):
        return [build_regression(found)]
    return [build_model(found, region) for region in _regions_to_sample(name, found)]


def weigh_by_sampling(
    problem: Problem,
    integrals: Sequence[Quadrature | Regression],
    posteriors: Sequence[Posterior],
    prior_weights: ndarray,
    effort: tuple[int, int, int],
    rng: np.random.Generator,
) -> Inference:
    exact = dict(zip(problem.names, posteriors, strict=True))

    def check_fit(
        name: str, sampled: Sampled, posterior: Posterior, _: np.random.Generator
    ) -> Posterior:
        nodes = exact[name]
        refuse_unreliable(name, sampled)
        _check_agreement(name, sampled, nodes)
        if posterior.theta is None or nodes.theta is None:
            return posterior
        far = is_beyond(nodes.theta, posterior.theta)
        log_shares = nodes.log_weights - log_sum(nodes.log_weights)
        return posterior.with_points(nodes.theta[far], log_shares[far])

    # A user's choice of float32 is for their own models. It would blur data with a large offset.
    with pytensor.config.change_flags(floatX="float64"):
        models = dict(zip(problem.names, map(_models, problem.names, integrals), strict=True))
        return weigh_models(problem, models, prior_weights, effort, rng, check_fit)
