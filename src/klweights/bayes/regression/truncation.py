"""The mass of a multivariate Normal or Cauchy slab in a box."""

import numpy as np
from numpy import ndarray
from scipy import special

from ...core.quasi_random import uniform_points


@np.errstate(all="ignore")
def draws_in_box(kind: str, root: ndarray, box: ndarray, size: int) -> tuple[ndarray, ndarray]:
    """(replicate, point, axis) draws, and log weights whose mean is the mass.

    Each axis is drawn within its bounds, given the earlier ones (the GHK simulator). `root` is the
    lower Cholesky factor of the slab's scale matrix.
    """
    d = len(root)
    uniform = uniform_points(d + 1, size)
    divisor = special.ndtri((1 + uniform[..., d]) / 2) if kind == "cauchy" else np.ones(1)
    standard = np.zeros(uniform[..., :d].shape)
    log_weights = np.zeros(standard.shape[:2])
    for axis in range(d):
        centre = standard[..., :axis] @ root[axis, :axis]
        ends = np.array([end * divisor - centre for end in box[:, axis]]) / root[axis, axis]
        sign = np.where(ends.sum(axis=0) > 0, -1.0, 1.0)  # the lower tail is the accurate one
        start, end = special.ndtr(sign * ends)
        standard[..., axis] = sign * special.ndtri(start + uniform[..., axis] * (end - start))
        log_weights += np.log(abs(end - start))
    return standard @ root.T / divisor[..., None], np.fmax(log_weights, -np.inf)
