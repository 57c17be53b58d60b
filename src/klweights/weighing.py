"""`weigh`, and its labelled result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .core.problem import Problem
from .core.result import MethodResult
from .core.seeds import as_seed
from .diagnostics.probability_ratio import probability_ratio
from .diagnostics.return_levels import return_levels
from .hypotheses.named import Hypotheses
from .methods.bootstrap import DEFAULT_METHOD
from .methods.function import as_method
from .results.report import weighing_report

if TYPE_CHECKING:
    import xarray as xr


class Weighing(MethodResult):
    """One method's weights for some hypotheses, with the predictive distribution that they give."""

    def return_levels(self, periods: Any, *, at: Any = None, level: float = 0.95) -> xr.Dataset:
        """The value passed once in each period on average, with an interval at `level`.

        With covariates, `at` gives a value or a list of values for each. A list adds a dimension.
        """
        return return_levels(self, periods, level, at=at)

    def probability_ratio(
        self, threshold: float, *, at: Any, versus: Any, level: float = 0.95
    ) -> xr.Dataset:
        """The chance of passing `threshold` `at` some covariates, over that `versus` others."""
        return probability_ratio(self, threshold, at, versus, level)

    def to_datatree(self) -> xr.DataTree:
        from .results.datatree import to_datatree  # xarray takes half a second to import

        return to_datatree(self)

    def __repr__(self) -> str:
        return repr(weighing_report(self))

    def _repr_html_(self) -> str:
        return weighing_report(self)._repr_html_()


def weigh(
    x: Any,
    hypotheses: Hypotheses,
    method: Any = None,
    *,
    data: Any = None,
    counts: Any = None,
    rng: Any = None,
    nan_policy: str = "raise",
    n_jobs: int = -1,
    progress: bool = True,
) -> Weighing:
    """Weigh hypotheses about independent values, which may depend on covariates.

    A weight is a share of the best predictive mixture. It is not the probability that a hypothesis
    is true, and it does not tend to 1 under a true point null. Only the Bayesian methods give
    posterior probabilities.

    Parameters
    ----------
    x
        The data: any one-dimensional array-like of numbers, or (n, d) for a multivariate family.
        It may be the name of a column of `data`. Never changed.
    hypotheses
        A dict of names to hypotheses.
    method
        By default `Bootstrap(components="integrated")`: the thesis's weights, on components that
        carry the parameters' uncertainty. A plain `function(x, hypotheses)` that returns weights
        will also do.
    data
        The columns that `x`, `counts` and the hypotheses name: a pandas or Polars DataFrame, or a
        dict.
    counts
        How often each row occurred, or the name of that column. It is as if the rows were repeated.
    rng
        A seed or a NumPy Generator. The result's `seed` reproduces it, also when none was given.
    nan_policy
        "omit" drops the rows that lack a value or a covariate, and the result says how many.
    n_jobs
        Threads for large work; -1 is every core. The result does not depend on it.
    progress
        Show a progress bar on long work.

    Examples
    --------
    >>> import klweights as klw
    >>> gains = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]
    >>> fit = weigh(gains, {"null": klw.Normal(mu=0), "effect": klw.Normal()}, klw.Stacking())
    >>> fit.weights.values.round(3)
    array([0.383, 0.617])
    """
    method = DEFAULT_METHOD if method is None else as_method(method)
    problem = Problem.of_user_data(
        x,
        hypotheses,
        data=data,
        counts=counts,
        nan_policy=nan_policy,
        n_jobs=n_jobs,
        progress=progress,
    )
    return Weighing.run(problem, method, as_seed(rng))
