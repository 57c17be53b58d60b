"""Fisher's expected information."""

import numpy as np
from numpy import ndarray
from scipy import special

from ..fitting.coordinates import Coordinates
from ..hypotheses.family import Family
from ..kernels.links import from_link, to_link

_STEP = 1e-5  # of a central difference: near the cube root of the rounding error
_LOGIT_STEP = 0.25
_LOGITS = _LOGIT_STEP * np.arange(-96, 97)  # they leave 4e-11 in each tail
_COUNT_TAIL = 1e-14  # the probability left out at each end of a discrete family
_MAX_COUNTS = 2000  # past this, the terms vary so slowly that evenly spaced ones stand for all
_POINTS_AT_ONCE = 500
_REGULAR_MARGIN = 0.1  # keeps a shape from where its information grows without bound
_STANDARD = {"location": 0.0, "scale": 1.0, "rate": 1.0}


def _expectation_rule(family: Family, theta: ndarray) -> tuple[ndarray, ndarray]:
    """(point, node) values and weights for a mean under each point's distribution.

    For a continuous one this is a trapezoid rule in the logit of its quantiles.
    """
    parameters = theta.T[..., None]
    if family.discrete:
        low, high = family.ppf(np.array([_COUNT_TAIL, 1 - _COUNT_TAIL]), *parameters).T[..., None]
        stride = 1 + (high - low) // _MAX_COUNTS
        x = low + stride * np.arange(((high - low) // stride).max() + 2)
        return x, stride * np.exp(family.log_density_table(x, theta))
    tail = special.expit(-abs(_LOGITS))
    x = np.where(_LOGITS < 0, family.ppf(tail, *parameters), family.isf(tail, *parameters))
    return x, np.broadcast_to(_LOGIT_STEP * tail * (1 - tail), x.shape)


def _scores(family: Family, theta: ndarray, free: list[int], x: ndarray) -> ndarray:
    """(parameter, point, node) derivatives of the log density in each free parameter's link."""
    points = np.tile(theta, (len(free), 2, 1, 1))
    for row, a in enumerate(free):
        link = family.parameters[a].link
        points[row, ..., a] = from_link(
            link, to_link(link, theta[:, a]) + np.array([[_STEP], [-_STEP]])
        )
    table = family.log_density_table(
        np.tile(x, (2 * len(free), 1)), points.reshape(-1, theta.shape[1])
    )
    ahead, behind = table.reshape(len(free), 2, *x.shape).swapaxes(0, 1)
    return np.nan_to_num((ahead - behind) / (2 * _STEP), nan=0, posinf=0, neginf=0)


def standardised(family: Family, theta: ndarray) -> ndarray:
    """With a location of 0 and a scale of 1, which change the information only by its units."""
    theta = theta.copy()
    for a, role in enumerate(family.roles):
        if role in _STANDARD:
            theta[..., a] = _STANDARD[role]
    return theta


@np.errstate(all="ignore")
def unit_information(family: Family, theta: ndarray, free: list[int]) -> ndarray:
    """That of one value on the free links, at standardised (point, parameter) values."""
    blocks = []
    for start in range(0, len(theta), _POINTS_AT_ONCE):
        points = theta[start : start + _POINTS_AT_ONCE]
        x, weights = _expectation_rule(family, points)
        scores = _scores(family, points, free, x).swapaxes(0, 1)
        blocks.append(scores * weights[:, None] @ scores.mT)
    return np.concatenate(blocks)


def regular(family: Family, theta: ndarray, upper: ndarray) -> ndarray:
    """Parameters along the last axis, kept from infinite information as far as `upper` allows."""
    least = np.array([parameter.regular_above for parameter in family.parameters])
    return np.maximum(theta, np.minimum(least + _REGULAR_MARGIN, upper))


class RowInformation:
    """That of each distinct row at (parameter, row) values. A location's is in units of `scale`."""

    def __init__(self, family: Family, theta: ndarray, counts: ndarray, free: list[int]) -> None:
        self._places = {a: place for place, a in enumerate(free)}
        self.scale = 1.0
        if family.covariance is not None:
            self._rows = (
                np.linalg.inv(family.covariance)[np.ix_(free, free)] * counts[:, None, None]
            )
            return
        roles = family.roles
        points = standardised(family, regular(family, theta.T, np.full(len(roles), np.inf)))
        if np.ptp(points, axis=0).any():
            distinct, which = np.unique(points, axis=0, return_inverse=True)
        else:
            distinct, which = points[:1], np.zeros(len(points), int)
        self._rows = unit_information(family, distinct, free)[which] * counts[:, None, None]
        if "scale" in roles and "location" in roles:
            scales = theta[roles.index("scale")]
            self.scale = float(np.exp(np.average(np.log(scales), weights=counts)))
            units = np.where(
                [roles[a] == "location" for a in free], self.scale / scales[:, None], 1
            )
            self._rows *= units[:, :, None] * units[:, None, :]

    def total(self, coordinates: Coordinates) -> ndarray:
        """That of all the rows, on a model's coordinates."""
        owners = coordinates.owners
        total = np.empty((coordinates.size, coordinates.size))
        for a in set(owners.tolist()):
            for b in set(owners.tolist()):
                weights = self._rows[:, self._places[a], self._places[b]]
                weighted = coordinates.columns[:, owners == a].T * weights
                total[np.ix_(owners == a, owners == b)] = (
                    weighted @ coordinates.columns[:, owners == b]
                )
        return total
