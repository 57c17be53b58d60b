"""From a sampled model to its posterior's points and its ArviZ tree."""

import math

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from arviz_base import from_dict
from numpy import ndarray
from pymc.backends.arviz import apply_function_over_dataset, coords_and_dims_for_inferencedata

from ...data.labels import variable_name
from ...fitting.model import Model
from ..posterior import Posterior
from .sampling import Sampled
from .unconstrained import INTERPRETED

_MAX_CELLS = 5_000_000  # draws × values in a pointwise group
_MIN_KEPT_DRAWS = 4  # of a chain: ArviZ's diagnostics need as many
# Two formulas for one log likelihood agree within these, and those of two families do not.
_RELATIVE_TOLERANCE = 1e-6
_ABSOLUTE_TOLERANCE = 1e-4
_SINGLE_ROUNDING = 1e-4  # of a log density in float32, whose data are rounded as well
_DIMS = ["chain", "draw"]  # ArviZ's default for them is a setting


def _held_coefficients(bound: Model) -> dict[int, float]:
    """By place, the values of those that the hypothesis fixes."""
    design = bound.design
    point = design.from_box(np.clip(0.0, design.lower, design.upper))
    return {place: point[place] for place in np.flatnonzero(~design.may_move).tolist()}


def evaluate_fixed(model: pm.Model, bound: Model, draws: int, chains: int) -> Sampled:
    """For a model with no free variable. Its draws repeat the hypothesis, to give a usual tree."""
    posterior = {
        variable_name(bound.names[place]): np.full((chains, draws), value)
        for place, value in _held_coefficients(bound).items()
    }
    groups = {
        "posterior": posterior,
        "sample_stats": {"diverging": np.zeros((chains, draws), bool)},
    }
    tree = from_dict(groups, sample_dims=_DIMS)
    log_evidence = float(model.logp().eval(**INTERPRETED))
    return Sampled(tree, log_evidence=log_evidence, error=0.0, quality={})


def _parameters(bound: Model, posterior: xr.DataTree) -> ndarray | None:
    """The (chain, draw, coefficient) draws, if each free coefficient is a scalar of the model."""
    held = _held_coefficients(bound)
    theta = np.empty((posterior.sizes["chain"], posterior.sizes["draw"], len(bound.names)))
    for place, name in enumerate(map(variable_name, bound.names)):
        if place not in held and (name not in posterior or posterior[name].ndim != 2):
            return None
        theta[..., place] = held[place] if place in held else posterior.dataset[name].values
    return theta


def _log_likelihood(model: pm.Model, tree: xr.DataTree) -> xr.Dataset:
    # `pm.compute_log_likelihood` copies the model, which fails with initial values or `LKJCorr`.
    terms = model.logp(model.observed_RVs, sum=False)
    function = model.compile_fn(
        terms, inputs=model.value_vars, on_unused_input="ignore", **INTERPRETED
    )
    coords, dims = coords_and_dims_for_inferencedata(model)
    return apply_function_over_dataset(
        function,
        tree["posterior"].to_dataset()[[value.name for value in model.value_vars]],
        output_var_names=[variable.name for variable in model.observed_RVs],
        coords=coords,
        dims=dims,
        progressbar=False,
    )


def has_family_likelihood(model: pm.Model, bound: Model, tree: xr.DataTree) -> bool:
    """Whether the likelihood is the hypothesis's: the same names can mean another distribution."""
    theta = _parameters(bound, tree.children["posterior"]) if tree["posterior"].sizes else None
    if theta is None:
        return False
    if not model.free_RVs:
        own = model.observedlogp.eval(**INTERPRETED)
    else:
        few = tree.isel(chain=[0], draw=[0, -1], missing_dims="ignore")
        groups = _log_likelihood(model, few)
        own = sum(group.values.reshape(2, -1).sum(axis=1) for group in groups.data_vars.values())
    terms = bound.score_rows(theta[0, [0, -1]], bound.observations) * bound.observations.counts
    tolerance = np.full(len(terms), _ABSOLUTE_TOLERANCE)
    if pytensor.config.floatX == "float32":
        tolerance += _SINGLE_ROUNDING * np.nan_to_num(abs(terms).sum(axis=1), posinf=0)
    return bool(np.allclose(terms.sum(axis=1), own, rtol=_RELATIVE_TOLERANCE, atol=tolerance))


def _add_family_groups(
    tree: xr.DataTree, name: str, bound: Model, theta: ndarray, rng: np.random.Generator
) -> None:
    x = bound.observations.x
    shape = (*theta.shape[:2], *x.shape)
    points = theta.reshape(-1, theta.shape[2])
    groups = {
        "log_likelihood": bound.score_values(points).reshape(shape[:3]),
        "posterior_predictive": bound.simulate(points, rng).reshape(shape),
        "observed_data": x.copy(),
    }
    if bound.family.discrete:
        for group in ("posterior_predictive", "observed_data"):
            groups[group] = groups[group].astype(int)
    named = {group: {name: values} for group, values in groups.items()}
    for group, node in from_dict(named, sample_dims=_DIMS).children.items():
        tree[group] = node.to_dataset()


def posterior_and_tree(
    model: pm.Model,
    bound: Model,
    sampled: Sampled,
    rng: np.random.Generator,
    *,
    is_family: bool,
) -> tuple[Posterior, xr.DataTree]:
    tree = sampled.tree
    sizes = sampled.tree["posterior"].sizes
    theta = _parameters(bound, tree.children["posterior"]) if is_family else None
    if sizes:
        n_cells = sizes["chain"] * sizes["draw"] * bound.observations.x.size
        stride = min(math.ceil(n_cells / _MAX_CELLS), sizes["draw"] // _MIN_KEPT_DRAWS)
        for group in ("posterior", "sample_stats"):
            thinned = tree[group].to_dataset().isel(draw=slice(None, None, stride))
            tree[group] = thinned.assign_coords(draw=np.arange(thinned.sizes["draw"]))
        if model.free_RVs and not is_family:
            tree["log_likelihood"] = _log_likelihood(model, tree)
        hidden = [v.name for v in model.free_RVs if hasattr(v.tag, "improper") and is_family]
        hidden += [value.name for value in model.value_vars if value.name not in model.named_vars]
        tree["posterior"] = tree["posterior"].to_dataset().drop_vars(hidden)
    points = None
    if theta is not None:
        observed = model.observed_RVs[0].name
        _add_family_groups(tree, observed, bound, theta[:, ::stride], rng)
        points = theta.reshape(-1, theta.shape[2]) if bound.n_free else theta[0, :1]
    log_weights = np.zeros(1 if points is None else len(points))
    posterior = Posterior(
        sampled.log_evidence, error=sampled.error, theta=points, log_weights=log_weights
    )
    return posterior, tree
