"""Weigh PyMC models, and keep each one's fit as an ArviZ tree."""

import math
from collections.abc import Mapping

import numpy as np
import pymc as pm
import xarray as xr
from arviz_base import from_dict
from numpy import ndarray

from ..hypothesis import Hypothesis
from ..inference import Inference
from ..problem import Problem
from ..workers import progress_bar
from .posterior import Posterior, combine
from .sampling import INTERPRETED, Sampled, sample

_MAX_CELLS = 5_000_000  # draws × values in a pointwise group


def _evaluate(model: pm.Model, h: Hypothesis, draws: int, chains: int) -> Sampled:
    """A model with no free variable. Its draws repeat the hypothesis, so that its tree has the usual shape."""
    fixed = zip(h.names, h.lower, h.upper, strict=True)
    posterior = {name: np.full((chains, draws), low) for name, low, high in fixed if low == high}
    tree = from_dict({"posterior": posterior, "sample_stats": {"diverging": np.zeros((chains, draws), bool)}})
    return Sampled(tree, float(model.logp().eval(**INTERPRETED)), 0.0, {})


def _parameters(h: Hypothesis, posterior: xr.DataTree) -> ndarray | None:
    """The (chain, draw, parameter) draws, if each parameter is a scalar of the model or fixed by the hypothesis."""
    theta = np.tile(h.lower, (posterior.sizes["chain"], posterior.sizes["draw"], 1))
    for a in np.flatnonzero(h.lower < h.upper):
        if h.names[a] not in posterior or posterior[h.names[a]].ndim != 2:
            return None
        theta[..., a] = posterior[h.names[a]].values
    return theta


def _log_likelihood(model: pm.Model, tree: xr.DataTree) -> xr.Dataset:
    # PyMC copies the model for this, and cannot copy one that has initial values.
    initial = model.rvs_to_initial_values
    model.rvs_to_initial_values = dict.fromkeys(initial)
    try:
        return pm.compute_log_likelihood(
            tree, model=model, extend_inferencedata=False, progressbar=False, compile_kwargs=INTERPRETED
        )
    finally:
        model.rvs_to_initial_values = initial


def _is_family(model: pm.Model, problem: Problem, h: Hypothesis, tree: xr.DataTree, theta: ndarray) -> bool:
    """Whether the model's likelihood is the hypothesis's: the same names can mean another distribution."""
    if not model.free_RVs:
        own = model.observedlogp.eval(**INTERPRETED)
    else:
        few = tree.isel(chain=[0], draw=[0, -1], missing_dims="ignore")
        groups = _log_likelihood(model, few)
        own = sum(group.values.reshape(2, -1).sum(axis=1) for group in groups.data_vars.values())
    return bool(np.allclose(h.log_density_table(problem.x[None], theta[0, [0, -1]]).sum(axis=1), own, 1e-6, 1e-4))


def _add_family_groups(
    tree: xr.DataTree, name: str, x: ndarray, h: Hypothesis, theta: ndarray, rng: np.random.Generator
) -> None:
    shape, points = (*theta.shape[:2], len(x)), theta.reshape(-1, theta.shape[2])
    groups = {
        "log_likelihood": h.log_density_table(x[None], points).reshape(shape),
        "posterior_predictive": h.rvs(shape, rng, *np.moveaxis(theta, 2, 0)[..., None]),
        "observed_data": x.copy(),
    }
    if h.discrete:
        groups |= {group: groups[group].astype(int) for group in ("posterior_predictive", "observed_data")}
    for group, node in from_dict({group: {name: values} for group, values in groups.items()}).children.items():
        tree[group] = node.to_dataset()


def _fit(
    problem: Problem, model: pm.Model, h: Hypothesis, sampled: Sampled, rng: np.random.Generator
) -> tuple[Posterior, xr.DataTree]:
    tree, sizes = sampled.tree, sampled.tree["posterior"].sizes
    theta = _parameters(h, tree.children["posterior"]) if sizes else None
    if theta is not None and not _is_family(model, problem, h, tree, theta):
        theta = None
    if sizes:
        hidden = [v.name for v in model.free_RVs if hasattr(v.tag, "improper") and theta is not None]
        hidden += [value.name for value in model.value_vars if value.name not in model.named_vars]
        tree["posterior"] = tree["posterior"].to_dataset().drop_vars(hidden)
        stride = min(math.ceil(sizes["chain"] * sizes["draw"] * problem.x.size / _MAX_CELLS), sizes["draw"] // 4)
        for group in ("posterior", "sample_stats"):
            thinned = tree[group].to_dataset().isel(draw=slice(None, None, stride))
            tree[group] = thinned.assign_coords(draw=np.arange(thinned.sizes["draw"]))
    if theta is None:
        if model.free_RVs:
            tree["log_likelihood"] = _log_likelihood(model, tree)
        return Posterior(sampled.log_evidence, sampled.error, None, np.zeros(1)), tree
    _add_family_groups(tree, model.observed_RVs[0].name, problem.x, h, theta[:, ::stride], rng)
    points = theta.reshape(-1, theta.shape[2])[: None if h.n_free else 1]
    return Posterior(sampled.log_evidence, sampled.error, points, np.zeros(len(points))), tree


def weigh_models(
    problem: Problem,
    models: Mapping[str, pm.Model],
    prior_weights: ndarray,
    effort: tuple[int, int, int],
    rng: np.random.Generator,
) -> Inference:
    """Posterior probabilities by bridge sampling, with `effort` as (draws, tune, chains)."""
    (draws, tune, chains), posteriors, trees, quality = effort, [], {}, {}
    # Streams go by name, so the order of the hypotheses does not matter.
    streams = dict(zip(sorted(problem.names), rng.spawn(problem.k), strict=True))
    total = (draws + tune) * chains * sum(bool(model.free_RVs) for model in models.values())
    with progress_bar("Sampling with PyMC", total, problem.progress, quiet_seconds=0) as advance:
        for name, h in problem.hypotheses.items():
            model = models[name]
            if model.free_RVs:
                sampled = sample(name, model, effort, streams[name], advance)
                quality[name] = sampled.quality
            else:
                sampled = _evaluate(model, h, draws, chains)
            posterior, trees[name] = _fit(problem, model, h, sampled, streams[name])
            posteriors.append(posterior)
    return combine(problem, posteriors, prior_weights, trees, sampling=quality)
