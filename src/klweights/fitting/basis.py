"""The coefficients in which a model with slopes is fitted.

Their columns are uncorrelated and of unit size as far as the bounds allow, so that no fit depends
on a covariate's units or origin, or on a factor's coding.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..hypotheses.design import Design, Slope

# A column is aliased if the earlier ones leave no more than these shares of its spread or its size.
_OF_SPREAD = 1e-7
_OF_SIZE = 1e-13


class Basis(NamedTuple):
    given: Design
    design: Design  # its bounds are a box, and each slope has the column of its own number
    matrix: ndarray  # (given coefficient, coefficient)
    sources: ndarray  # for each coefficient, the given bounds' place that it was made from
    aliased: list[int]  # the given bounds' places whose columns add nothing; they are held

    def columns(self, covariates: ndarray) -> ndarray:
        """The (row, slope) values."""
        p = self.given.n_parameters
        used = [slope.covariate for slope in self.given.slopes]
        intercepts = self.matrix[self.design.owners[p:], np.arange(p, self.matrix.shape[1])]
        return intercepts + covariates[:, used] @ self.matrix[p:, p:]


class _Block(NamedTuple):
    """One parameter's part of a basis. Its first coefficient is the intercept."""

    matrix: ndarray
    bounds: ndarray  # (end, coefficient)
    sources: ndarray
    aliased: ndarray


def _triangle(columns: ndarray) -> ndarray:
    """R of the columns' QR decomposition, square and with no negative diagonal."""
    k = columns.shape[1]
    upper = np.zeros((k, k))
    upper[: len(columns)] = np.linalg.qr(columns, mode="r")
    return upper * np.where(np.diag(upper) < 0, -1.0, 1.0)[:, None]


def _unaliased(weighted: ndarray, roots: ndarray, order: list[int]) -> list[int]:
    spread = np.linalg.norm(weighted - np.outer(roots, roots @ weighted), axis=0)
    least = np.maximum(_OF_SPREAD * spread, _OF_SIZE * np.linalg.norm(weighted, axis=0))
    kept = list(order)
    while kept and (is_aliased := np.diag(_triangle(weighted[:, kept])) <= least[kept]).any():
        del kept[is_aliased.argmax()]
    return kept


def _for_parameter(design: Design, parameter: int, covariates: ndarray, roots: ndarray) -> _Block:
    assert design.sums is not None
    places = design.places[parameter]
    low = design.lower[places]
    high = design.upper[places]
    from_box = np.linalg.inv(design.sums[np.ix_(places, places)])
    weighted = design.columns(parameter, covariates) @ from_box * roots[:, None]
    units = abs(weighted).max(axis=0)  # so that no square overflows
    units[units == 0] = 1.0
    is_open = np.isinf(low) & np.isinf(high)
    loose = [*np.flatnonzero(is_open), *np.flatnonzero(~is_open & (low < high))]
    kept = _unaliased(weighted / units, roots, loose)
    held = np.clip(0.0, low, high)
    held[kept] = 0.0

    # The open columns become orthonormal. The bounded ones and the offset only lose their share
    # in those, which leaves the bounds a box.
    upper = _triangle(np.column_stack([(weighted / units)[:, kept], weighted @ held]))
    directions = np.column_stack([(from_box / units)[:, kept], from_box @ held])
    k = np.count_nonzero(is_open[kept])
    orthonormal = directions[:, :k] @ np.linalg.inv(upper[:k, :k])
    sizes = np.append(np.linalg.norm(upper[k:, k:-1], axis=0), 1.0)
    others = (directions[:, k:] - orthonormal @ upper[:k, k:]) / sizes
    matrix = np.column_stack([orthonormal, others])
    scales = np.append(np.ones(k), sizes[:-1]) * units[kept]
    bounds = np.column_stack([np.array([low[kept], high[kept]]) * scales, [1.0, 1.0]])

    sources = [*kept, 0]
    ones = np.eye(len(places))[0]
    if kept and kept[0] == 0 and is_open[0] and (from_box[:, 0] == ones).all():
        matrix[:, 0] = ones
        bounds[:, 0] = design.limits[parameter]  # the intercept is now the mean over the rows
    else:
        matrix = np.column_stack([ones, matrix])
        bounds = np.column_stack([[0.0, 0.0], bounds])
        sources = [0, *sources]
    size = len(bounds.T) - (not held.any() and len(bounds.T) > 2)  # no offset, and another slope
    aliased = places[sorted(set(loose) - set(kept))]
    return _Block(matrix[:, :size], bounds[:, :size], places[sources[:size]], aliased)


def working_basis(design: Design, covariates: ndarray, counts: ndarray) -> Basis:
    p = design.n_parameters
    roots = np.sqrt(counts / counts.sum())
    blocks = {a: _for_parameter(design, a, covariates, roots) for a in design.sloped}
    owners = [a for a, block in blocks.items() for _ in block.sources[1:]]
    bounds = np.zeros((2, p + len(owners)))
    bounds[:, :p] = design.lower[:p], design.upper[:p]
    slopes = tuple(Slope(a, column) for column, a in enumerate(owners))
    working = Design(bounds[0], bounds[1], (), slopes, design.links, design.limits)
    matrix = np.zeros((len(design.lower), len(working.lower)))
    matrix[:p, :p] = np.eye(p)
    sources = np.arange(len(working.lower))
    for a, block in blocks.items():
        places = working.places[a]
        matrix[np.ix_(design.places[a], places)] = block.matrix
        bounds[:, places] = block.bounds
        sources[places] = block.sources
    aliased = [int(place) for block in blocks.values() for place in block.aliased]
    return Basis(design, working, matrix, sources, aliased)
