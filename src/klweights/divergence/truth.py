"""One interface to a known distribution, be it a fixed hypothesis or SciPy's."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from ..core.predictive import Predictive
from ..families.mvnormal import MvNormal
from ..families.scipy_family import is_listed
from ..hypotheses.family import Family
from ..hypotheses.hypothesis import Hypothesis

type Function = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Truth:
    text: str
    discrete: bool
    logpdf: Function
    draw: Callable[[int, np.random.Generator], ndarray]
    event_shape: tuple[int, ...] = ()
    hypothesis: Hypothesis | None = None  # if it is one
    # The rest are for one dimension only.
    support: tuple[float, float] = (-np.inf, np.inf)
    cdf: Any = None
    sf: Any = None
    ppf: Any = None
    isf: Any = None
    public_text: str | None = None  # all that decides it, unless the user's own code has a part
    prepared: dict[str, Any] = field(default_factory=dict)  # such as its quadrature nodes

    def check_comparable(self, other: Predictive | Family) -> None:
        if self.discrete != other.discrete:
            own = "discrete" if self.discrete else "continuous"
            others = "discrete" if other.discrete else "continuous"
            raise ValueError(
                f"The truth is {own} and the hypotheses are {others}, so they cannot be compared."
            )
        if self.event_shape != other.event_shape:
            raise ValueError(
                f"The truth's values have shape {self.event_shape}, "
                f"but those of the hypotheses {other.event_shape}."
            )


def as_truth(source: Any) -> Truth:
    """A fixed hypothesis, a frozen SciPy distribution or a SciPy random variable, checked."""
    if _is_built_in(source):
        return _built_in_truth(source)
    return _convert(source)  # anew each time, as the user's own code may have changed


def _is_built_in(source: Any) -> bool:
    if isinstance(source, Hypothesis):
        return source.family.is_built_in
    if type(source).__name__ == "multivariate_normal_frozen":
        return True
    if hasattr(source, "iccdf"):
        return type(source).__module__ == "scipy.stats._new_distributions"
    return hasattr(source, "rvs") and is_listed(getattr(source, "dist", source))


@functools.lru_cache(maxsize=16)  # so that what is prepared for a truth serves again
def _built_in_truth(source: Any) -> Truth:
    truth = _convert(source)
    # SciPy's newer random variables print their parameters rounded.
    return truth if hasattr(source, "iccdf") else replace(truth, public_text=truth.text)


def _convert(source: Any) -> Truth:
    if isinstance(source, Hypothesis):
        return _of_hypothesis(source)
    if not isinstance(source, type):
        if hasattr(source, "iccdf"):
            return _of_random_variable(source)
        if type(source).__name__ == "multivariate_normal_frozen":
            family = MvNormal.family(source.cov.copy())
            return _of_hypothesis(
                Hypothesis(family, dict(zip(family.names, source.mean.tolist(), strict=True)))
            )
        if hasattr(source, "rvs") and hasattr(source, "isf"):
            return _of_frozen(source)
    raise TypeError(
        "The truth must be a hypothesis with every parameter fixed, "
        "or a SciPy distribution that is one-dimensional "
        f"or multivariate Normal, not {type(source).__name__}."
    )


def _of_hypothesis(hypothesis: Hypothesis) -> Truth:
    predictive = Predictive.of(hypothesis)
    theta = hypothesis.lower

    def fixed(function: Callable[..., Any]) -> Function:
        return lambda x: function(x, *theta)

    def draw(n: int, rng: np.random.Generator) -> ndarray:
        return hypothesis.family.rvs((n,), rng, *theta)

    common = repr(hypothesis), hypothesis.family.discrete, predictive.logpdf, draw
    if hypothesis.family.event_shape:
        return Truth(*common, event_shape=hypothesis.family.event_shape, hypothesis=hypothesis)
    return Truth(
        *common,
        hypothesis=hypothesis,
        support=predictive.support(),
        cdf=fixed(hypothesis.family.cdf),
        sf=fixed(hypothesis.family.sf),
        ppf=fixed(hypothesis.family.ppf),
        isf=fixed(hypothesis.family.isf),
    )


def _checked_support(distribution: Any, text: str) -> tuple[float, float]:
    low, high = distribution.support()
    if np.ndim(low) or np.ndim(high):
        raise ValueError(
            f"The truth must be one distribution, but {text} has arrays as parameters."
        )
    if not low <= high:
        raise ValueError(f"The truth {text} has impossible parameters.")
    return float(low), float(high)


def _of_frozen(frozen: Any) -> Truth:
    family = getattr(frozen, "dist", frozen)
    name = getattr(family, "name", type(family).__name__)
    if name == "vonmises":
        raise ValueError("vonmises repeats along the whole line: use vonmises_line as the truth.")
    if family is frozen and getattr(family, "shapes", None):
        raise TypeError(
            f"The truth needs its parameters: write {name}({family.shapes}), with numbers."
        )
    arguments = [
        *map(str, getattr(frozen, "args", ())),
        *(f"{k}={v}" for k, v in getattr(frozen, "kwds", {}).items()),
    ]
    text = f"scipy.stats.{name}({', '.join(arguments)})"
    discrete = hasattr(family, "pmf")
    support = _checked_support(frozen, text)
    if discrete and frozen.logpmf(median := float(frozen.ppf(0.5))) == 0:
        support = median, median  # SciPy states the family's support also for binom(5, 0)

    def draw(n: int, rng: np.random.Generator) -> ndarray:
        return frozen.rvs(size=n, random_state=rng)

    logpdf = frozen.logpmf if discrete else frozen.logpdf
    return Truth(
        text=text,
        discrete=discrete,
        logpdf=logpdf,
        draw=draw,
        support=support,
        cdf=frozen.cdf,
        sf=frozen.sf,
        ppf=frozen.ppf,
        isf=frozen.isf,
    )


def _of_random_variable(variable: Any) -> Truth:
    text = " ".join(str(variable).split())
    support = _checked_support(variable, text)
    discrete = any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__)

    def draw(n: int, rng: np.random.Generator) -> ndarray:
        return variable.sample(n, rng=rng)

    logpdf = variable.logpmf if discrete else variable.logpdf
    return Truth(
        text=text,
        discrete=discrete,
        logpdf=logpdf,
        draw=draw,
        support=support,
        cdf=variable.cdf,
        sf=variable.ccdf,
        ppf=variable.icdf,
        isf=variable.iccdf,
    )
