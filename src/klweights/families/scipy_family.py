"""Any of SciPy's univariate distributions as a family."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..fitting.search.fitter import SearchFitter
from ..fitting.search.space import LARGEST_SHAPE, SearchedFamily
from ..hypotheses.design import Design
from ..hypotheses.fits import Fitter
from ..hypotheses.hypothesis import StatesHypotheses
from ..hypotheses.parameter import POSITIVE, Parameter
from ..hypotheses.ranges import Range

_MASS_TOLERANCE = 1e-3


def is_listed(distribution: Any) -> bool:
    """Whether it is one of those in `scipy.stats`, or the copy that a frozen one holds."""
    from scipy import stats

    listed: Any = getattr(stats, str(getattr(distribution, "name", "")), None)
    same_kind = type(listed) is type(distribution)
    return same_kind and (listed.a, listed.b) == (distribution.a, distribution.b)


class Scipy(SearchedFamily, metaclass=StatesHypotheses):
    """A distribution of `scipy.stats`, with SciPy's parameters each fixed, bounded or free.

    As in SciPy's `fit`, `loc` and `scale` are free unless stated, so the usual Gamma is
    `Scipy("gamma", loc=0)`. A discrete distribution's `loc` is 0 unless stated, and its
    whole-number parameters must be fixed. An open side of a continuous distribution's shape ends at
    ±1e6. A frozen distribution gives a simple hypothesis.

    The fit is a numerical search from several starts. Where the likelihood has a pole, as when a
    free `loc` can put an infinite density on the smallest value, the fit is the best maximum away
    from it, if there is one. Where it rises to a limit of the family, such as the negative
    binomial's Poisson, the fit stops just short of that limit and ties with it.

    Examples
    --------
    >>> from scipy import stats
    >>> Scipy("logistic", loc=0), Scipy(stats.gamma(2, scale=3))
    (Scipy("logistic", loc=0), Scipy("gamma", a=2, loc=0, scale=3))
    """

    def __init__(self, distribution: Any) -> None:
        from scipy import stats

        if distribution.name == "poisson_binom":
            raise ValueError("poisson_binom cannot be wrapped, as its parameter is a vector.")
        if distribution.name == "vonmises":
            raise ValueError(
                "vonmises repeats along the whole line, so it is no density there: "
                'use Scipy("vonmises_line"), which keeps to one period.'
            )
        self.scipy_name = distribution.name
        self.discrete = isinstance(distribution, stats.rv_discrete)
        self.parameters = _parameters(distribution, self.discrete)
        self._custom = None
        self._label = f'"{distribution.name}"'
        if not is_listed(distribution):
            self._custom = distribution
            self._label = f"<{type(distribution).__name__} at {id(distribution):#x}>"

    @classmethod
    def split_arguments(
        cls, given: Any, /, **stated: Any
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        from scipy import stats

        if isinstance(given, stats.distributions.rv_frozen):
            if stated:
                raise ValueError(
                    "A frozen distribution has every parameter fixed already: "
                    "pass its name instead."
                )
            names = cls.family(given.dist).names
            standard = {name: value for name, value in (("loc", 0), ("scale", 1)) if name in names}
            return (given.dist,), standard | dict(zip(names, given.args, strict=False)) | given.kwds
        distribution = getattr(stats, given, None) if isinstance(given, str) else given
        if isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
            return (distribution,), stated
        if isinstance(given, str):
            raise ValueError(f"scipy.stats has no univariate distribution called {given!r}.")
        raise TypeError(
            f'Scipy needs a name such as "norm", an rv_continuous or an rv_discrete, not {given!r}.'
        )

    def check_stated(self, stated: Sequence[Range]) -> None:
        shapes = stated[: self.distribution.numargs]
        values = [given.low for given in shapes if given.low == given.high]
        if len(values) == len(shapes) and np.isnan(self.distribution.support(*values)).any():
            raise ValueError(
                f"{self.describe(stated)} has impossible parameters: "
                f"see the documentation of scipy.stats.{self.scipy_name}."
            )

    @property
    def distribution(self) -> Any:
        """SciPy's own object. A listed one is looked up, so that pickles stay small."""
        from scipy import stats

        return getattr(stats, self.scipy_name) if self._custom is None else self._custom

    @property
    def is_built_in(self) -> bool:
        return self._custom is None and super().is_built_in

    @property
    def name(self) -> str:
        return f"Scipy({self._label})"

    def describe(self, stated: Sequence[object]) -> str:
        return f"Scipy({', '.join([self._label, *self.stated_texts(stated)])})"

    def scipy_arguments(self, *theta: Any) -> dict[str, Any]:
        return dict(zip(self.names, theta, strict=True))

    @np.errstate(all="ignore")
    def _scipy(self, function: str, theta: tuple[Any, ...], *values: Any) -> Any:
        return getattr(self.distribution, function)(*values, *theta)

    def log_density(self, x: Any, *theta: Any) -> Any:
        return np.fmax(self._scipy("logpmf" if self.discrete else "logpdf", theta, x), -np.inf)

    def can_produce(self, x: ndarray, lower: ndarray, upper: ndarray) -> ndarray:
        n_shapes = self.distribution.numargs
        low = self.distribution.a
        high = self.distribution.b
        if (lower == upper)[:n_shapes].all():
            low, high = self.distribution.support(*lower[:n_shapes])
        least = lower[n_shapes]
        most = upper[n_shapes]
        if self.discrete:
            return (
                (x >= low + least)
                & (x <= high + least)
                & ((self._custom is not None) | ((x - least) % 1 == 0))
            )
        scales = np.array([lower[-1], upper[-1]])
        reach = [
            end * scales if 0 < abs(end) < math.inf else np.array([end]) for end in (low, high)
        ]
        return (x >= least + reach[0].min()) & (x <= most + reach[1].max())

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, *theta: Any) -> ndarray:
        # NumPy's generators want whole-number parameters as integers.
        typed = (
            np.asarray(t, int) if p.known and p.role == "shape" else t
            for p, t in zip(self.parameters, theta, strict=True)
        )
        return np.asarray(self.distribution.rvs(*typed, size=size, random_state=rng), float)

    def check_fit(self, x: ndarray, theta: ndarray) -> None:
        """SciPy takes a density of one's own on trust, and too much mass would always win."""
        if self._custom is None or self.discrete:
            return
        from scipy.integrate import tanhsinh

        start, end = self.support(*theta)
        inner = np.quantile(x, np.linspace(0, 1, 9)).clip(start, end)
        edges = np.unique(np.r_[start, inner, end])
        parts = tanhsinh(
            lambda z: np.exp(self.log_density(z, *theta)), edges[:-1], edges[1:], maxlevel=7
        )
        mass = parts.integral.sum()
        # Corners and jumps slow the quadrature, which then states a large error.
        if abs(mass - 1) > _MASS_TOLERANCE + min(10 * parts.error.sum(), 1):
            raise ValueError(f"The density of {self.name} integrates to {mass:.4g}, not 1.")

    def fitter(self, observations: Observations, design: Design) -> Fitter:
        return SearchFitter(self, observations, design)


def _parameters(distribution: Any, discrete: bool) -> tuple[Parameter, ...]:
    # SciPy has no public list of its shapes' domains. Without one, a value that it refuses just
    # scores -inf.
    described = {info.name: info for info in getattr(distribution, "_shape_info", list)()}
    shapes = []
    for name in (distribution.shapes or "").replace(",", " ").split():
        info = described.get(name)
        low, high = (-math.inf, math.inf) if info is None else map(float, info.endpoints)
        # The n of nbinom may be any real number.
        whole = info is not None and info.integrality and distribution.name != "nbinom"
        sides = None if discrete else (max(low, -LARGEST_SHAPE), min(high, LARGEST_SHAPE))
        shapes.append(
            Parameter(name, "shape", (low, high), closed=True, open_sides=sides, known=whole)
        )
    if discrete:
        return (*shapes, Parameter("loc", "location", known=True, default=0))
    return (*shapes, Parameter("loc", "location"), Parameter("scale", "scale", POSITIVE))
