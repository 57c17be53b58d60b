"""The methods that studies 3 to 5 compare, and summaries of expected KL."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from common import SEED

import klweights as klw


def compared_methods(n_resamples: int) -> dict[str, Any]:
    return {
        "Bootstrap": klw.Bootstrap(n_resamples=n_resamples),
        "Bootstrap all": klw.Bootstrap(n_resamples=n_resamples, leave_out="all"),
        "Bootstrap resampled": klw.Bootstrap(n_resamples=n_resamples, components="resampled"),
        "Bootstrap m=n": klw.Bootstrap(n_resamples=n_resamples, m="n"),
        "Stacking": klw.Stacking(),
        "Regularized": klw.Regularized(),
        "Harris": klw.Harris(n_resamples=n_resamples),
        "Akaike": klw.Akaike(),
        "PlugIn": klw.PlugIn(),
        "SpikeAndSlab": klw.SpikeAndSlab(),
    }


def all_methods(n_resamples: int) -> dict[str, Any]:
    return compared_methods(n_resamples) | {
        "Regularized m=n": klw.Regularized(m="n", n_resamples=n_resamples),
        "Harris parametric": klw.Harris(parametric=True, n_resamples=n_resamples),
        "Akaike BIC": klw.Akaike("bic"),
        "SpikeAndSlab Cauchy": klw.SpikeAndSlab("cauchy"),
    }


def with_error(values: pd.Series, errors: pd.Series, digits: int = 2) -> pd.Series:
    rounded = f"{{:z.{digits}f}}".format
    return values.map(rounded) + " ± " + errors.map(rounded)


def by_method(values: xr.DataArray, column: str) -> pd.DataFrame:
    """A column for each value of one dimension, and the methods in the study's order."""
    table = values.transpose(..., "procedure", column).to_series().unstack(column, sort=False)
    return table.rename(columns=lambda value: f"{column} = {value:g}")


def worst_loss(kl: xr.DataArray, statistic: Any = np.mean) -> pd.DataFrame:
    """Each method's largest excess over a cell's best, by this statistic of the replicates.

    Resampling the data sets, the same ones for every method, gives its standard error and how often
    it is the least.
    """
    cells = kl.stack(cell=[dim for dim in kl.dims if dim not in ("procedure", "replicate")])
    values = cells.transpose("cell", "procedure", "replicate").values
    rng = np.random.default_rng(SEED)

    def losses(sample: np.ndarray) -> np.ndarray:
        scores = statistic(sample, axis=-1)
        return scores - np.nanmin(scores, axis=1, keepdims=True)

    size = values.shape[-1]
    index = cells.indexes["cell"]
    with np.errstate(invalid="ignore"):
        loss = losses(values)
        again = np.array(
            [losses(values[..., rng.integers(size, size=size)]).max(axis=0) for _ in range(200)]
        )
        error = again.std(axis=0)
    places = [
        ", ".join(f"{dim} = {value}" for dim, value in zip(index.names, cell, strict=True))
        for cell in index
    ]
    counts = np.isinf(loss).sum(axis=0)
    least = np.nan_to_num(again, nan=np.inf, posinf=np.inf).argmin(axis=1)
    table = {
        "worst loss": loss.max(axis=0),
        "se": error,
        "where": [
            f"{n} of {len(index)} cells" if n else places[i]
            for n, i in zip(counts, loss.argmax(0), strict=True)
        ],
        "mean loss": loss.mean(axis=0),
        "cells won": (loss == 0).sum(axis=0),
        "least in resamples": [f"{np.mean(least == i):.0%}" for i in range(loss.shape[1])],
    }
    return pd.DataFrame(table, kl.indexes["procedure"]).sort_values("worst loss", kind="stable")


def trouble(*studies: xr.Dataset) -> pd.DataFrame:
    """On how many data sets each method ran, failed, warned and had an infinite KL."""

    def count(runs: xr.Dataset) -> pd.DataFrame:
        infinite = runs["kl"] == np.inf
        flags = {
            "data sets": xr.ones_like(runs["failed"]),
            "failed": runs["failed"],
            "warned": runs["warning"] != "",
            "infinite KL": infinite.any("m") if "m" in infinite.dims else infinite,
        }
        return (
            xr.Dataset(flags)
            .sum([dim for dim in runs["failed"].dims if dim != "procedure"])
            .to_pandas()
        )

    return pd.concat(map(count, studies)).groupby("procedure", sort=False).sum()
