"""The multivariate Normal family with a known covariance."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from ..data.arrays import as_numbers
from ..data.observations import Observations
from ..fitting.normal_mean import MeanFitter
from ..hypotheses.design import Design
from ..hypotheses.family import Family
from ..hypotheses.fits import Fitter
from ..hypotheses.hypothesis import StatesHypotheses
from ..hypotheses.parameter import Parameter
from ..hypotheses.ranges import Range, number_text

MAX_DIMENSION = 100
_SINGULAR = 1e-12  # the least eigenvalue of the correlation matrix


class MvNormal(Family, metaclass=StatesHypotheses):
    """Normal vectors with the known covariance matrix `cov`. The data are an (n, d) array.

    `mu` lists the mean's components, each a number, a range or None for free; left out, all are
    free. They are named `mu[0]`, `mu[1]`, ... in results. The fit is the point of their box that is
    nearest to the sample mean in the Mahalanobis metric.

    Examples
    --------
    >>> from klweights import above
    >>> MvNormal(mu=[0, above(0)], cov=[[1, 0.5], [0.5, 1]])
    MvNormal(mu=[0, above(0)], cov=[[1, 0.5], [0.5, 1]])
    """

    covariance: ndarray

    def __init__(self, covariance: ndarray) -> None:
        d = len(covariance)
        sd = np.sqrt(np.diag(covariance))
        correlation = covariance / sd / sd[:, None]
        eigenvalues = np.linalg.eigvalsh(correlation)
        if not eigenvalues[0] > _SINGULAR:
            raise ValueError(
                "cov must be positive definite, but is singular or has a negative eigenvalue."
            )
        self.covariance = covariance
        self.event_shape = (d,)
        self.parameters = tuple(Parameter(f"mu[{i}]", "location") for i in range(d))
        root = np.linalg.cholesky(correlation)
        self._root = root * sd[:, None]
        self._whiten = np.linalg.inv(root) / sd
        log_volume = np.log(eigenvalues).sum() + d * math.log(2 * math.pi)
        self._log_normaliser = np.log(sd).sum() + log_volume / 2
        rows = (f"[{', '.join(map(number_text, row))}]" for row in covariance)
        self._covariance_text = f"cov=[{', '.join(rows)}]"

    @classmethod
    def split_arguments(
        cls, mu: Iterable[float | Range | None] | None = None, cov: Any = None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        covariance = _check_covariance(cov)
        d = len(covariance)
        if mu is not None and (isinstance(mu, str) or not np.iterable(mu)):
            raise TypeError(f"mu must be a list of {d} numbers, ranges or None, not {mu!r}.")
        components = [None] * d if mu is None else list(mu)
        if len(components) != d:
            raise ValueError(f"mu has {len(components)} components, but cov is {d} × {d}.")
        return (covariance,), {f"mu[{i}]": given for i, given in enumerate(components)}

    def __repr__(self) -> str:
        return f"MvNormal({self._covariance_text})"

    def describe(self, stated: Sequence[object]) -> str:
        if set(stated) == {Range()}:
            return repr(self)
        mu = ", ".join("None" if given == Range() else repr(given) for given in stated)
        return f"MvNormal(mu=[{mu}], {self._covariance_text})"

    def log_density_at(self, x: ndarray, mu: ndarray) -> ndarray:
        # Unlike BLAS, einsum gives a row the same bits in any batch, so equal fits give equal
        # columns.
        z = np.einsum("...j,ij->...i", x - mu, self._whiten)
        return -0.5 * np.einsum("...i,...i->...", z, z) - self._log_normaliser

    def log_density(self, x: Any, *theta: Any) -> Any:
        return self.log_density_at(x, self.mean(*theta))

    def log_density_table(self, x: ndarray, points: ndarray) -> ndarray:
        return self.log_density_at(x, points[:, None])

    def fitter(self, observations: Observations, design: Design) -> Fitter:
        return MeanFitter(self.covariance, self.log_density_at, observations, design)

    def mean(self, *theta: Any) -> ndarray:
        return np.stack(np.broadcast_arrays(*theta), axis=-1)

    def support(self, *theta: Any) -> tuple[Any, Any]:
        return np.full_like(theta[0], -np.inf, float), np.full_like(theta[0], np.inf, float)

    def rvs(self, size: tuple[int, ...], rng: np.random.Generator, *theta: Any) -> ndarray:
        standard = rng.normal(size=(*size, len(theta)))
        return self.mean(*theta) + np.einsum("...j,ij->...i", standard, self._root)

    def cdf(self, x: Any, *theta: Any) -> NoReturn:
        raise ValueError(
            "Tail probabilities and quantiles need one-dimensional values, "
            "but MvNormal has vectors."
        )

    sf = ppf = isf = cdf  # type: ignore[assignment]


def _check_covariance(cov: Any) -> ndarray:
    if cov is None:
        raise ValueError("MvNormal needs its known covariance matrix: pass cov=[[...], ...].")
    matrix = as_numbers(cov, "entries of cov")
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1] <= MAX_DIMENSION:
        raise ValueError(
            f"cov must be a square matrix of at most {MAX_DIMENSION} rows, "
            f"not of shape {matrix.shape}."
        )
    if not np.isfinite(matrix).all() or not (np.diag(matrix) > 0).all():
        raise ValueError("cov must be finite, with positive variances on its diagonal.")
    sd = np.sqrt(np.diag(matrix))
    if (abs(matrix - matrix.T) > 1e-10 * np.outer(sd, sd)).any():
        raise ValueError("cov must be symmetric.")
    matrix = np.tril(matrix) + np.tril(matrix, -1).T
    matrix.flags.writeable = False
    return matrix
