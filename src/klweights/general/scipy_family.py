"""Any of SciPy's univariate distributions as a family."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..hypothesis import POSITIVE, Fitter, Hypothesis, Parameter
from ..ranges import Range
from ..sample import Sample
from .search import SearchFitter

LARGEST_SHAPE = 1e6  # past this, many of SciPy's densities lose their digits


class Scipy(Hypothesis):
    """A distribution of `scipy.stats`, by name or itself, with SciPy's parameters each fixed, bounded or free.

    As in SciPy's `fit`, `loc` and `scale` are free unless stated, so the usual Gamma is `Scipy("gamma", loc=0)`.
    A discrete distribution's `loc` is 0 unless stated, and its whole-number parameters must be fixed. An open side
    of a continuous distribution's shape ends at ±1e6. A frozen distribution gives a simple hypothesis.

    The fit is a numerical search from several starts. Where the likelihood has a pole, as when a free `loc` can
    put an infinite density on the smallest value, the fit is the best maximum away from it, if there is one.

    Examples
    --------
    >>> from scipy import stats
    >>> Scipy("logistic", loc=0), Scipy(stats.gamma(2, scale=3))
    (Scipy("logistic", loc=0), Scipy("gamma", a=2, loc=0, scale=3))
    """

    def __init__(self, distribution: Any, /, **stated: float | Range | None) -> None:
        from scipy import stats

        frozen = distribution if isinstance(distribution, stats.distributions.rv_frozen) else None
        given = getattr(stats, distribution, None) if isinstance(distribution, str) else distribution
        given = given if frozen is None else frozen.dist
        if not isinstance(given, stats.rv_continuous | stats.rv_discrete):
            if isinstance(distribution, str):
                raise ValueError(f"scipy.stats has no univariate distribution called {distribution!r}.")
            raise TypeError(f'Scipy needs a name such as "norm", an rv_continuous or an rv_discrete, not {given!r}.')
        if given.name == "poisson_binom":
            raise ValueError("poisson_binom cannot be wrapped, as its parameter is a vector.")
        self.scipy_name, self.discrete = given.name, isinstance(given, stats.rv_discrete)
        listed: Any = getattr(stats, given.name, None)
        self._custom = None if type(listed) is type(given) and (listed.a, listed.b) == (given.a, given.b) else given
        self._label = f'"{given.name}"' if self._custom is None else f"<{type(given).__name__} at {id(given):#x}>"
        self.parameters = _parameters(given, self.discrete)
        if frozen is not None:
            if stated:
                raise ValueError("A frozen distribution has every parameter fixed already: pass its name instead.")
            names = [parameter.name for parameter in self.parameters]
            stated = {"loc": 0} | ({} if self.discrete else {"scale": 1})
            stated |= dict(zip(names, frozen.args, strict=False)) | frozen.kwds
        super().__init__(**stated)
        shapes = slice(given.numargs)
        if (self.lower == self.upper)[shapes].all() and np.isnan(given.support(*self.lower[shapes])).any():
            raise ValueError(f"{self} has impossible parameters: see the documentation of scipy.stats.{given.name}.")

    @property
    def distribution(self) -> Any:
        """SciPy's own object. A listed one is looked up, so that pickles stay small."""
        from scipy import stats

        return getattr(stats, self.scipy_name) if self._custom is None else self._custom

    @property
    def family(self) -> str:
        return f"Scipy({self._label})"

    def __repr__(self) -> str:
        shown = (f", {name}={given}" for name, given in zip(self.names, self.stated, strict=True) if given != Range())
        return f"Scipy({self._label}{''.join(shown)})"

    def scipy_arguments(self, *theta: Any) -> dict[str, Any]:
        return dict(zip(self.names, theta, strict=True))

    @np.errstate(all="ignore")
    def _scipy(self, function: str, theta: tuple[Any, ...], *values: Any) -> Any:
        return getattr(self.distribution, function)(*values, *theta)

    def log_density(self, x: Any, *theta: Any) -> Any:
        return np.fmax(self._scipy("logpmf" if self.discrete else "logpdf", theta, x), -np.inf)

    def in_support(self, x: ndarray) -> ndarray:
        n_shapes = self.distribution.numargs
        low, high = self.distribution.a, self.distribution.b
        if (self.lower == self.upper)[:n_shapes].all():
            low, high = self.distribution.support(*self.lower[:n_shapes])
        least, most = self.lower[n_shapes], self.upper[n_shapes]
        if self.discrete:
            return (x >= low + least) & (x <= high + least) & ((self._custom is not None) | ((x - least) % 1 == 0))
        scales = np.array([self.lower[-1], self.upper[-1]])
        reach = [end * scales if 0 < abs(end) < math.inf else np.array([end]) for end in (low, high)]
        return (x >= least + reach[0].min()) & (x <= most + reach[1].max())

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, *theta: Any) -> ndarray:
        # NumPy's generators want whole-number parameters as integers.
        typed = (
            np.asarray(t, int) if p.known and p.role == "shape" else t
            for p, t in zip(self.parameters, theta, strict=True)
        )
        return np.asarray(self.distribution.rvs(*typed, size=size, random_state=rng), float)

    def fitter(self, sample: Sample) -> Fitter:
        return SearchFitter(self, sample)


def _parameters(distribution: Any, discrete: bool) -> tuple[Parameter, ...]:
    # SciPy has no public list of its shapes' domains. Without one, a value that it refuses just scores -inf.
    described = {info.name: info for info in getattr(distribution, "_shape_info", list)()}
    shapes = []
    for name in (distribution.shapes or "").replace(",", " ").split():
        info = described.get(name)
        low, high = (-math.inf, math.inf) if info is None else map(float, info.endpoints)
        whole = info is not None and info.integrality and distribution.name != "nbinom"  # its n may be any real
        sides = None if discrete else (max(low, -LARGEST_SHAPE), min(high, LARGEST_SHAPE))
        shapes.append(Parameter(name, "shape", (low, high), closed=True, open_sides=sides, known=whole))
    if discrete:
        return (*shapes, Parameter("loc", "location", known=True, default=0))
    return (*shapes, Parameter("loc", "location"), Parameter("scale", "scale", POSITIVE))
