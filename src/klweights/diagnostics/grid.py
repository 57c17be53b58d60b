"""The covariates at which a quantity is wanted, and the labels of its values."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.problem import Problem
from ..data.labels import XARRAY_KEYWORDS
from ..data.table import column_names, find_column, find_name

if TYPE_CHECKING:
    import xarray as xr

MAX_ROWS = 10_000


class CovariateGrid(NamedTuple):
    coded: ndarray  # (row, column)
    sizes: dict[str, int]  # of the dimensions that the rows fill
    coords: dict[str, Any]

    def dataset(
        self, columns: Mapping[str, ndarray], attrs: dict[str, Any], **last: ndarray
    ) -> xr.Dataset:
        """From arrays whose first axis runs over the rows, and whose others are named in `last`."""
        import xarray as xr

        shape = *self.sizes.values(), *map(len, last.values())
        variables = {
            name: ((*self.sizes, *last), values.reshape(shape)) for name, values in columns.items()
        }
        return xr.Dataset(variables, self.coords | last, attrs)


def covariate_grid(problem: Problem, at: Any, taken: Collection[str]) -> CovariateGrid:
    """A dict gives every combination of its lists, and a DataFrame its rows.

    A covariate's name gets a _ after it if it is among those that are `taken`.
    """
    trials = problem.listed[0].trials
    if at is not None and trials and find_name(column_names(at), trials):
        raise ValueError(f"This is about one trial, so leave {trials!r} out, or use predictive.at.")
    if problem.covariates is None:
        return CovariateGrid(np.empty((1, 0)), {}, {})
    names = problem.covariates.table.names
    if at is None:
        example = ", ".join(f"{name!r}: ..." for name in names)
        raise ValueError(f"The hypotheses have covariates: pass at={{{example}}}.")
    present = [name for name in names if find_name(column_names(at), name) is not None]
    given = {name: np.asarray(find_column(at, name)) for name in present}
    reserved = {*taken, *XARRAY_KEYWORDS, "row"}
    labels = {name: name.replace("/", "_") + "_" * (name in reserved) for name in given}
    if hasattr(at, "columns"):
        coords = {labels[name]: ("row", values) for name, values in given.items()}
        return CovariateGrid(problem.covariates.encode(at), {"row": len(at)}, coords)
    sizes = {labels[name]: values.size for name, values in given.items() if values.ndim}
    n_rows = np.prod(list(sizes.values()), dtype=float)
    if not 0 < n_rows <= MAX_ROWS:
        raise ValueError(f"at must give from 1 to the limit of {MAX_ROWS:,} combinations.")
    rows = itertools.product(*(values.ravel().tolist() for values in given.values()))
    coded = problem.covariates.encode(dict(zip(given, zip(*rows, strict=True), strict=True)))
    return CovariateGrid(coded, sizes, {labels[name]: values for name, values in given.items()})
