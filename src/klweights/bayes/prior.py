"""The spike-and-slab prior, as both engines use it."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from ..core.inference import NotApplicable
from ..core.information import regular, standardised, unit_information
from ..core.problem import Problem
from ..hypotheses.family import Family
from ..hypotheses.hypothesis import Hypothesis
from ..kernels.links import Link, from_link, to_link
from .slab import ON_ARRAYS, Functions, Slab


@dataclass(frozen=True)
class Prior:
    """A prior on the links of a hypothesis's free parameters: the slab for one, else flat."""

    hypothesis: Hypothesis
    slab: Slab | None
    last: int | None = None  # a parameter to put after the others

    @cached_property
    def free(self) -> list[int]:
        """Bounded ones and shapes first, and last the location, whose spread follows the rest."""
        family = self.hypothesis.family
        lower = self.hypothesis.lower
        upper = self.hypothesis.upper

        def rank(a: int) -> tuple[bool, ...]:
            role = family.roles[a]
            unbounded = tuple(family.parameters[a].domain) == (lower[a], upper[a])
            return a == self.last, role == "location", unbounded, role != "shape"

        return sorted(self.hypothesis.free, key=rank)

    @cached_property
    def _free_links(self) -> list[tuple[int, Link]]:
        return [(a, self.hypothesis.family.parameters[a].link) for a in self.free]

    def links(self, theta: ndarray) -> ndarray:
        return np.array([to_link(link, theta[a]) for a, link in self._free_links])

    @cached_property
    def bounds(self) -> tuple[ndarray, ndarray]:
        return self.links(self.hypothesis.lower), self.links(self.hypothesis.upper)

    def theta(self, links: Any) -> list[Any]:
        """Every parameter, from the links of the free ones."""
        theta = self.hypothesis.lower.tolist()
        for axis, (a, link) in enumerate(self._free_links):
            theta[a] = from_link(link, links[axis])
        return theta

    @cached_property
    def _ranges(self) -> dict[int, list[float]]:
        return dict(zip(self.free, np.transpose(self.bounds).tolist(), strict=True))

    @cached_property
    def _log_flat_density(self) -> float:
        tested = self.slab.index if self.slab else None
        lengths = [high - low for a, (low, high) in self._ranges.items() if a != tested]
        return -math.fsum(math.log(length) for length in lengths if length < math.inf)

    def log_density(self, links: Any, theta: Any, functions: Functions = ON_ARRAYS) -> Any:
        """The log density within the bounds. A flat prior with an open side counts as 1."""
        slab = self.slab
        if slab is None or slab.index not in self.free:
            return self._log_flat_density
        low, high = self._ranges[slab.index]
        value = links[self.free.index(slab.index)]
        return self._log_flat_density + slab.log_density(value, low, high, theta, functions)


def check_one_family(listed: list[Hypothesis]) -> None:
    first = listed[0]
    for hypothesis in listed:
        if not hypothesis.family.is_symbolic:
            raise NotApplicable(
                f"SpikeAndSlab has no prior for {hypothesis!r}: give your own with PyMCModels."
            )
        if hypothesis.family != first.family:
            raise NotApplicable(
                "SpikeAndSlab needs one family, "
                f"but these mix {first.family} and {hypothesis.family}."
            )


def _tested_parameter(listed: list[Hypothesis]) -> int | None:
    first = listed[0]
    differences = [(other.lower != first.lower) | (other.upper != first.upper) for other in listed]
    differ = np.flatnonzero(np.any(differences, axis=0))
    if len(differ) > 1:
        names = " and ".join(first.names[a] for a in differ)
        raise NotApplicable(
            "SpikeAndSlab needs hypotheses that differ in one parameter, "
            f"but these differ in {names}."
        )
    return int(differ[0]) if len(differ) else None


def slab_centre(listed: list[Hypothesis], tested: int) -> float:
    """The one null value, or else the one shared boundary, or else the one stated bound."""
    ranges = {hypothesis.stated[tested] for hypothesis in listed}
    ends = Counter(
        end for stated in ranges for end in {stated.low, stated.high} if math.isfinite(end)
    )
    nulls = [stated.low for stated in ranges if stated.low == stated.high]
    parameter = listed[0].family.parameters[tested]
    shared = [end for end, count in ends.items() if count > 1]
    for candidates in (nulls, shared, list(ends)):
        if len(candidates) == 1:
            if candidates[0] in parameter.domain:
                raise NotApplicable(
                    f"The slab cannot be centred on {parameter.name}={candidates[0]:g}, "
                    "the end of its range."
                )
            return float(candidates[0])
    raise NotApplicable(
        f"The slab has no centre: {parameter.name} has no single null value or shared boundary."
    )


def check_regular(family: Family, upper: ndarray) -> None:
    for parameter, value in zip(family.parameters, upper, strict=True):
        if value <= parameter.regular_above:
            raise NotApplicable(
                f"The slab has no width at {parameter.name}={value:g}: "
                f"the information is infinite from {parameter.regular_above:g} down."
            )


@lru_cache(maxsize=256)
def _unit_deviation(
    family: Family, at: tuple[float, ...], free: tuple[int, ...], tested: int
) -> float:
    """√n times the standard error of the tested link, when the `free` parameters are estimated.

    That of a location is in units of the scale. n counts trials, so batching them changes nothing.
    """
    theta = standardised(family, np.array(at))
    check_regular(family, theta)
    (information,) = unit_information(family, theta[None], list(free))
    position = free.index(tested)
    with np.errstate(all="ignore"):
        variance = np.linalg.pinv(information, rcond=0)[position, position]
    if not 0 < variance < np.inf:
        raise NotApplicable(
            f"The slab has no width: {family.names[tested]} has no finite information at the null."
        )
    return math.sqrt(variance * (1 if family.trials is None else theta[family.trials]))


def _slab(problem: Problem, tested: int, kind: str, scale: float) -> Slab:
    first = problem.listed[0]
    centre = slab_centre(problem.listed, tested)
    null = first.with_range(tested, centre)
    roles = first.family.roles
    nuisance = null.free
    at = null.lower.copy()
    if any(roles[a] == "shape" for a in nuisance):
        at = regular(
            null.family, fitted(Problem(problem.sample, {"the null": null}))[0], null.upper
        )
    width = scale * _unit_deviation(null.family, tuple(at.tolist()), (*nuisance, tested), tested)
    times = roles.index("scale") if roles[tested] == "location" and "scale" in roles else None
    link = first.family.parameters[tested].link
    return Slab(kind, index=tested, centre=float(to_link(link, centre)), width=width, times=times)


def fitted(problem: Problem) -> list[ndarray]:
    """The fits, from which both engines start."""
    _ = problem.models  # data outside a support are an error for every method
    try:
        return problem.estimates
    except ValueError as error:
        raise NotApplicable(
            f"{str(error)[:-1]}, so a flat prior need not give a proper posterior."
        ) from None


def spike_and_slab_priors(problem: Problem, kind: str, scale: float) -> list[Prior]:
    """Raises `NotApplicable` unless the hypotheses share a family and differ in one parameter."""
    check_one_family(problem.listed)
    tested = _tested_parameter(problem.listed)
    slab = None
    if tested is not None and any(
        hypothesis.lower[tested] < hypothesis.upper[tested] for hypothesis in problem.listed
    ):
        slab = _slab(problem, tested, kind, scale)
    return [Prior(hypothesis, slab) for hypothesis in problem.listed]
