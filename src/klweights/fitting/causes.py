"""Why a hypothesis has no maximum-likelihood fit on a sample."""

import itertools

import numpy as np
from numpy import ndarray

from ..hypotheses.design import Design
from ..hypotheses.family import Family

EXACT_FIT = (
    "its coefficients can fit too many rows exactly, which leaves the likelihood unbounded "
    "(a group with a scale of its own needs several different values)"
)
_FAR = 1e100  # stands for an open side
_RESOLVED = 1e-6  # the least relative spread that the searches are known to resolve


def ties(value: float, count: float, n: float) -> str:
    """For a density that closes in on one value."""
    if count == n:
        return f"all {n:.0f} values are equal" if n > 1 else "one value is too few"
    if count == 1:
        return f"{n:.0f} values are too few, as the density can close in on one of them"
    tied = f"{count:.0f} of the {n:.0f} values tie at {value:.10g}"
    return f"{tied}, which leaves the likelihood unbounded"


@np.errstate(all="ignore")
def _misses_values(family: Family, design: Design, values: ndarray) -> bool:
    # An end of the support is monotone in each parameter, on each side of 0.
    low = np.maximum(design.lower, -_FAR)
    high = np.minimum(design.upper, _FAR)
    corners = np.array(list(itertools.product(*zip(low, np.clip(0, low, high), high, strict=True))))
    start, end = family.support(*corners.T)
    misses = (values[0] < start) | (values[-1] > end)
    return bool(np.any(misses) and np.all(misses | np.isnan(start)))


def other_cause(family: Family, design: Design, values: ndarray, counts: ndarray) -> str:
    """What the sorted distinct values show, where the fitter itself saw no pole."""
    if not design.slopes and _misses_values(family, design, values):
        span = f"from {values[0]:.10g} to {values[-1]:.10g}"
        return f"no distribution in its range can produce values {span}"
    if len(values) == 1:
        return ties(values[0], counts[0], counts[0])
    if np.ptp(values) < _RESOLVED * abs(values).max():
        return "the values differ by too little for their size"
    if design.slopes and not family.discrete:
        return EXACT_FIT
    return "the search did not converge to a maximum"
