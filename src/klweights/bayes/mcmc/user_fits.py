"""What only the draws can show about a user's model: its likelihood's mass, modes and tails."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
from numpy import ndarray
from scipy.special import expit

from ...core.inference import NotApplicable
from ...hypotheses.hypothesis import Hypothesis
from ...kernels.links import to_link
from ..posterior import Posterior
from ..prior import Prior
from ..tails import MULTIPLES, farthest, widening_ends
from .missed_modes import missed_mode
from .observed_mass import integrates_to_one
from .sampling import Sampled, refuse_unreliable
from .unconstrained import Unconstrained
from .unverified_factors import UnverifiedFactor

_MAX_MISSED_SHARE = 0.05  # it moves a log evidence by the error at which the sampler warns


def _check_likelihoods(
    name: str, model: pm.Model, sampled: Sampled, factors: Sequence[UnverifiedFactor]
) -> None:
    draw = {}
    if factors and sampled.unconstrained:
        density, vectors = sampled.unconstrained
        draw = density.values_of(model.free_RVs)(vectors[-1])
    for factor in factors:
        if not integrates_to_one(model, model[factor.variable], draw):
            raise factor.refusal(name, has_potentials=False)


def _check_modes(name: str, sampled: Sampled, rng: np.random.Generator) -> None:
    if sampled.unconstrained is None:
        return
    density, vectors = sampled.unconstrained
    missed = missed_mode(density, vectors, rng)
    if missed is None:
        return
    mode, log_mass = missed
    share = expit(log_mass - sampled.log_evidence)
    if share > _MAX_MISSED_SHARE:
        values = density.values_of(density.model.free_RVs)(mode)
        with np.printoptions(precision=3, threshold=4, edgeitems=2):
            entries = [f"{key}={np.array2string(np.asarray(at))}" for key, at in values.items()]
        place = ", ".join(entries)
        raise NotApplicable(
            f"The chains of {name!r} missed about {share:.0%} of its posterior, "
            "around another mode "
            f"at {place}: give each mode a model of its own, with a truncated prior."
        )


@np.errstate(all="ignore")
def _far_points(
    hypothesis: Hypothesis, density: Unconstrained, vectors: ndarray, bulk: ndarray
) -> tuple[ndarray, ndarray]:
    """Points along each unconstrained axis that widen the tails, and their log weights."""
    centre = vectors.mean(axis=0)
    corners = vectors.min(axis=0), vectors.max(axis=0)
    extents = np.concatenate([np.diag(corner - centre) for corner in corners])
    far = centre + (MULTIPLES[:, None, None] * extents).reshape(-1, len(centre))
    log_weights = density.log_density(far) - density.log_density(centre[None])
    far = far[np.isfinite(log_weights)]
    log_weights = log_weights[np.isfinite(log_weights)]
    free = hypothesis.free
    values = density.values_of([density.model[hypothesis.names[a]] for a in free])
    theta = np.tile(hypothesis.lower, (len(far), 1))
    theta[:, free] = np.reshape([list(values(vector).values()) for vector in far], (-1, len(free)))
    widens = np.zeros(len(far), bool)
    for a, ends in widening_ends(Prior(hypothesis, None)).items():
        links = to_link(hypothesis.family.parameters[a].link, theta[:, a])
        seen = to_link(hypothesis.family.parameters[a].link, bulk[:, a])
        reach = farthest(hypothesis.family.parameters[a])
        widens |= (links > seen.max()) & (links <= min(max(ends), seen.max() + reach))
        widens |= (links < seen.min()) & (links >= max(min(ends), seen.min() - reach))
    kept = widens & np.isfinite(theta).all(axis=1)
    # No point beyond all the draws can stand for more than one of them does.
    return theta[kept], np.minimum(log_weights[kept], -np.log(len(vectors)))


def check_user_fit(
    name: str,
    model: pm.Model,
    hypothesis: Hypothesis,
    factors: Sequence[UnverifiedFactor],
    sampled: Sampled,
    posterior: Posterior,
    rng: np.random.Generator,
) -> Posterior:
    """Refuse an evidence that cannot be relied on, and add the points that the far tails need."""
    if posterior.theta is None:  # otherwise the likelihood is the hypothesis's own
        _check_likelihoods(name, model, sampled, factors)
    refuse_unreliable(name, sampled)
    _check_modes(name, sampled, rng)
    if posterior.theta is None or sampled.unconstrained is None or not hypothesis.n_free:
        return posterior
    if hypothesis.formulas:
        return posterior
    return posterior.with_points(*_far_points(hypothesis, *sampled.unconstrained, posterior.theta))
