"""A family of distributions: a density and its parameters, with no ranges and no data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..kernels.links import Link, to_link
from .design import Design
from .fits import Fitter
from .parameter import Parameter, Role
from .quantiles import invert_tail
from .ranges import Range


class EndPoint(NamedTuple):
    """The places of the parameters that end the support at location - scale / shape."""

    location: int
    scale: int
    shape: int


class Family(ABC):
    """All that the methods may ask of a family.

    The distribution functions take the parameters as further arguments, in order, and broadcast
    over them.
    """

    parameters: tuple[Parameter, ...]
    discrete = False
    event_shape: tuple[int, ...] = ()
    scipy_name = ""

    # Structure that gives a method an exact or a faster route.
    is_symbolic = False  # `log_density` also takes PyTensor variables
    is_normal = False  # the values, or a fixed function of them, are Normal(*parameters)
    describes_extremes = False
    takes_covariates = False
    trials: int | None = None  # the place of a parameter that counts the trials behind a value
    end_point: EndPoint | None = None
    covariance: ndarray | None = None  # the values are Normal vectors, with the parameters as mean

    @classmethod
    def split_arguments(
        cls, *arguments: Any, **stated: Any
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Of what the user wrote: the family's own arguments, and what is stated of parameters."""
        if arguments:
            names = ", ".join(parameter.name for parameter in cls.parameters)
            raise TypeError(f"give each value with its name ({names}).")
        return (), stated

    @property
    def name(self) -> str:
        return type(self).__name__

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def roles(self) -> list[Role]:
        """The parameters' roles for the values, or for the function of them that has a scale."""
        return [parameter.role for parameter in self.parameters]

    @cached_property
    def slope_links(self) -> tuple[Link, ...]:
        """The scale on which each parameter is linear in covariates."""
        return tuple(parameter.link for parameter in self.parameters)

    @cached_property
    def link_limits(self) -> tuple[tuple[float, float], ...]:
        """On those scales, the range that each parameter keeps to in every row."""
        ranges = np.array([parameter.open_range for parameter in self.parameters], float)
        return tuple((low, high) for low, high in map(to_link, self.slope_links, ranges))

    @property
    def is_built_in(self) -> bool:
        """Whether its text alone says what it is, as no code of the user's is involved."""
        return type(self).__module__.startswith("klweights.")

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def stated_texts(self, stated: Sequence[object]) -> list[str]:
        pairs = zip(self.names, stated, strict=True)
        return [f"{name}={given}" for name, given in pairs if given != Range()]

    def describe(self, stated: Sequence[object]) -> str:
        """The text that states a hypothesis with these ranges."""
        return f"{self.name}({', '.join(self.stated_texts(stated))})"

    def check_stated(self, stated: Sequence[Range]) -> None:  # noqa: B027
        """Raise ValueError if ranges within the domains are impossible all the same."""

    def check_defaults(self, x: ndarray, left_out: frozenset[str]) -> None:  # noqa: B027
        """Raise ValueError if a user's data show a mistake, such as a parameter left out."""

    def check_fit(self, x: ndarray, theta: ndarray) -> None:  # noqa: B027
        """Raise ValueError if the fit to these data is no distribution."""

    @abstractmethod
    def fitter(self, observations: Observations, design: Design) -> Fitter:
        """The means to fit a design, which has a free coefficient, to resamples of the rows."""

    def scan(self, values: ndarray, lower: ndarray, upper: ndarray) -> tuple[int, ndarray]:
        """A parameter in which the likelihood may have several maxima, and nodes between them.

        The nodes rise. Values and bounds are standardised, and positive parameters are on the
        log scale.
        """
        return 0, np.empty(0)

    @abstractmethod
    def log_density(self, x: Any, *theta: Any) -> Any:
        """The log density or log probability, -inf outside the support."""

    @np.errstate(all="ignore")
    def log_density_table(self, x: ndarray, points: ndarray) -> ndarray:
        """Log densities (point, value). `x` is (1, value), or has a row for each of the points."""
        return np.ascontiguousarray(self.log_density(x, *points.T[..., None]))

    @np.errstate(all="ignore")
    def log_density_rows(self, x: ndarray, theta: ndarray) -> ndarray:
        """Log densities (point, row) of a value for each row, at (parameter, point, row) values."""
        return self.log_density(x, *theta)

    def in_support(self, x: ndarray) -> ndarray:
        """Which values the family can produce at all."""
        return np.ones(len(x), bool)

    def can_produce(self, x: ndarray, lower: ndarray, upper: ndarray) -> ndarray:
        """Which values may lie in the support of some member within these bounds."""
        return self.in_support(x)

    def sufficient_sum(self, m: int, theta: ndarray) -> "tuple[Family, ndarray] | None":
        """The family and the (point, parameter) values of the sum of m values.

        None unless that sum is sufficient for telling these points apart.
        """
        return None

    def scipy_arguments(self, *theta: Any) -> dict[str, Any]:
        """The arguments that make `scipy.stats.<scipy_name>` this distribution."""
        raise NotImplementedError

    @np.errstate(all="ignore")
    def _scipy(self, function: str, theta: tuple[Any, ...], *values: Any) -> Any:
        from scipy import stats

        distribution = getattr(stats, self.scipy_name)
        return getattr(distribution, function)(*values, **self.scipy_arguments(*theta))

    def cdf(self, x: Any, *theta: Any) -> Any:
        return self._scipy("cdf", theta, x)

    def sf(self, x: Any, *theta: Any) -> Any:
        return self._scipy("sf", theta, x)

    def ppf(self, q: Any, *theta: Any) -> Any:
        return self._quantile(q, theta, upper=False)

    def isf(self, q: Any, *theta: Any) -> Any:
        return self._quantile(q, theta, upper=True)

    def _quantile(self, q: Any, theta: tuple[Any, ...], *, upper: bool) -> Any:
        levels = self._scipy("isf" if upper else "ppf", theta, q)
        # SciPy gives up on counts in the billions, and on far upper tails.
        if self.discrete and np.isnan(levels).any():
            return self._search_counts(q, theta, self.support(*theta), upper=upper)
        return levels

    def _search_counts(
        self, q: Any, theta: tuple[Any, ...], bracket: tuple[Any, Any], *, upper: bool
    ) -> Any:
        tail = self.sf if upper else self.cdf
        q, low, high = np.broadcast_arrays(q, *bracket)
        levels = invert_tail(lambda x: tail(x, *theta), q, (low, high), upper=upper, density=None)
        return levels[()]

    def mean(self, *theta: Any) -> Any:
        return self._scipy("mean", theta)

    def support(self, *theta: Any) -> tuple[Any, Any]:
        return self._scipy("support", theta)

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, *theta: Any) -> ndarray:
        """Random values of shape `size`, against which the parameters broadcast."""
        least_chance = 1e-17  # at 0 the quantile may be infinite
        return np.asarray(self.ppf(np.maximum(rng.random(size), least_chance), *theta), float)
