"""Whether one model lies within another on their observations, however each is written."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .coordinates import Coordinates

_ROUNDING = 1e-12
TOLERANCE = 1e-7  # relative; the working columns' own rounding is far less


class Embedding(NamedTuple):
    """The wider model's coordinates are origin + directions @ the narrower one's."""

    origin: ndarray
    directions: ndarray

    @property
    def is_held(self) -> ndarray:
        """Which of the wider model's coordinates the narrower one does not move."""
        return ~self.directions.any(axis=1)


def express(targets: ndarray, columns: ndarray) -> ndarray | None:
    """The weights of (row, column) values that give each of some others, if there are any."""
    weights = np.linalg.lstsq(columns, targets)[0]
    sizes = TOLERANCE * abs(targets).max(axis=0)
    if not (abs(columns @ weights - targets) <= sizes).all():
        return None
    return np.where(abs(weights) > sizes, weights, 0.0)


@np.errstate(invalid="ignore")
def embed(narrow: Coordinates, wide: Coordinates) -> Embedding | None:
    """With no regard to the bounds. It is None if the wider model lacks some term."""
    if narrow.model.family != wide.model.family:
        return None
    solution = np.zeros((wide.size, narrow.size + 1))
    for a, (ours, theirs) in enumerate(zip(narrow.offsets, wide.offsets, strict=True)):
        inner = narrow.owners == a
        outer = wide.owners == a
        if a in narrow.plain and a in wide.plain and outer.any():  # its value may be infinite
            solution[outer, np.append(inner, not inner.any())] = 1.0 if inner.any() else ours[0]
            continue
        is_same = np.allclose(
            ours, theirs, rtol=_ROUNDING, atol=_ROUNDING * np.nan_to_num(np.ptp(ours))
        )
        shift = np.zeros(len(ours)) if is_same else ours - theirs
        targets = np.column_stack([narrow.columns[:, inner], shift])
        weights = express(targets, wide.columns[:, outer]) if np.isfinite(shift).all() else None
        if weights is None:
            return None
        solution[np.ix_(outer, np.append(inner, True))] = weights
    return Embedding(solution[:, -1], solution[:, :-1])


@np.errstate(invalid="ignore")
def reach(narrow: Coordinates, embedding: Embedding) -> ndarray:
    """The (end, coordinate) range that the narrower model takes up in the wider one."""
    ends = embedding.directions * np.array([narrow.lower, narrow.upper])[:, None]
    ends[:, embedding.directions == 0] = 0.0
    return embedding.origin + np.sort(ends, axis=0).sum(axis=2)


def are_level(first: ndarray, second: ndarray) -> ndarray:
    return np.isclose(first, second, rtol=TOLERANCE, atol=0)


def contains(wide: Coordinates, narrow: Coordinates) -> bool:
    if (embedding := embed(narrow, wide)) is None:
        return False
    low, high = reach(narrow, embedding)
    is_above = (low >= wide.lower) | are_level(low, wide.lower)
    is_below = (high <= wide.upper) | are_level(high, wide.upper)
    return bool((is_above & is_below).all())
