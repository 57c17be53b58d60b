"""Pointwise leave-one-out densities of fitted models, checked to be of the same observations."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy import ndarray

_SAMPLE_DIMS = ("chain", "draw")


class LeaveOneOut(NamedTuple):
    elpd_i: ndarray
    pareto_k: ndarray  # NaN where the density is exact
    p: float  # the effective number of parameters
    good_k: float
    n_draws: int

    @property
    def n_high_k(self) -> int:
        return int((self.pareto_k > self.good_k).sum())


class _Model(NamedTuple):
    fit: Any
    pointwise: xr.DataArray  # the log likelihood, or finished leave-one-out densities
    observed: xr.DataArray | None

    @property
    def layout(self) -> xr.DataArray:
        """One cell for each observation."""
        return self.pointwise.isel(dict.fromkeys(_SAMPLE_DIMS, 0), drop=True, missing_dims="ignore")


def _read(name: str, fit: Any, var_name: str | None) -> _Model:
    if hasattr(fit, "elpd_i"):
        if fit.elpd_i is None or fit.scale != "log" or hasattr(fit, "subsample_size"):
            raise ValueError(f"{name!r} needs a log score for every observation: use arviz.loo(pointwise=True).")
        return _Model(fit, fit.elpd_i, None)
    if not isinstance(fit, xr.DataTree):
        raise TypeError(f"{name!r} must be an ArviZ DataTree or a result of arviz.loo, not {type(fit).__name__}.")
    found = list(fit["log_likelihood"].data_vars) if "log_likelihood" in fit.children else []
    if not found:
        raise ValueError(f"{name!r} has no log_likelihood group: add one with pymc.compute_log_likelihood.")
    variable = found[0] if var_name is None and len(found) == 1 else var_name
    if variable not in found:
        raise ValueError(f"{name!r} has the log likelihood of {', '.join(map(repr, found))}: choose with var_name.")
    observed = fit["observed_data"].to_dataset().get(variable) if "observed_data" in fit.children else None
    return _Model(fit, fit["log_likelihood"].to_dataset()[variable], observed)


def _difference(first: _Model, other: _Model) -> str | None:
    ours, theirs = first.layout, other.layout
    if ours.shape != theirs.shape:
        return f"their shapes are {ours.shape} and {theirs.shape}"
    for dim in set(ours.indexes) & set(theirs.indexes):
        if ours.dims.index(dim) != theirs.dims.index(dim) or not ours.indexes[dim].equals(theirs.indexes[dim]):
            return f"they differ in the labels or the order of {dim!r}"
    if first.observed is not None and other.observed is not None:
        a, b = first.observed.values, other.observed.values
        single = np.float32 in (a.dtype, b.dtype)
        if a.shape != b.shape or not np.allclose(a, b, rtol=1e-6 if single else 1e-12, atol=0, equal_nan=True):
            return "their observed values differ"
    return None


def _importance_sample(name: str, model: _Model) -> LeaveOneOut:
    import arviz_stats

    pointwise = model.pointwise
    pointwise = pointwise.expand_dims([dim for dim in _SAMPLE_DIMS if dim not in pointwise.dims])
    draws = pointwise.transpose(*_SAMPLE_DIMS, ...).values.astype(float)
    draws = draws.reshape(*draws.shape[:2], -1)
    for row in np.flatnonzero(~(draws < np.inf).all(axis=(0, 1)))[:1]:
        raise ValueError(f"The log likelihood of {name!r} is NaN or +inf at observation {row}.")
    n_draws, elpd_i, top = draws[..., 0].size, draws.min(axis=(0, 1)), draws.max(axis=(0, 1))
    # A density that no draw changes needs no importance sampling, and one draw's -inf decides the estimate.
    varies = (top > elpd_i) & (elpd_i > -np.inf)
    pareto_k = np.where((top > elpd_i) & ~varies, np.inf, np.nan)
    if not varies.any():
        return LeaveOneOut(elpd_i, pareto_k, 0.0, 0.7, n_draws)
    shifted = xr.Dataset({"x": ((*_SAMPLE_DIMS, "observation"), draws[..., varies] - top[varies])})
    groups = {"log_likelihood": shifted, "posterior": model.fit.children.get("posterior", shifted)}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")  # passed on with the model's name
            loo = arviz_stats.loo(xr.DataTree.from_dict(groups), pointwise=True)
    except ValueError as error:
        raise ValueError(f"ArviZ cannot find the leave-one-out densities of {name!r}: {error}") from error
    elpd_i[varies], pareto_k[varies] = loo.elpd_i.values + top[varies], loo.pareto_k.values
    return LeaveOneOut(elpd_i, pareto_k, float(loo.p), float(loo.good_k), n_draws)


def _finished(fit: Any) -> LeaveOneOut:
    elpd_i = np.ravel(fit.elpd_i).astype(float)
    pareto_k = np.full(len(elpd_i), np.nan) if fit.pareto_k is None else np.ravel(fit.pareto_k)
    return LeaveOneOut(elpd_i, pareto_k, float(fit.p), float(fit.good_k or 0.7), int(fit.n_samples))


def leave_one_out(fits: Mapping[str, Any], var_name: str | None) -> dict[str, LeaveOneOut]:
    models = {name: _read(name, fit, var_name) for name, fit in fits.items()}
    first = max(models, key=lambda name: models[name].observed is not None)
    for name, model in models.items():
        if difference := _difference(models[first], model):
            raise ValueError(f"{first!r} and {name!r} were not fitted to the same observations: {difference}.")
    return {
        name: _importance_sample(name, model) if isinstance(model.fit, xr.DataTree) else _finished(model.fit)
        for name, model in models.items()
    }
