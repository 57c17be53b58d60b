"""KL where the truth or the predictive depends on covariates: the mean over a design's rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray

from ..core.conditional import AnyPredictive, Part
from ..hypotheses.design import Design
from .futures import POINTS_AT_ONCE, Futures, middles
from .single import rule_for, single_kl
from .truth import Truth

_N_SAMPLES = 2048
_STEP = 0.5  # of each row's grid, in normal scores


def _parts(predictive: AnyPredictive) -> Sequence[Part]:
    if hasattr(predictive, "parts"):
        return predictive.parts
    return [(own, Design(own.theta[0], own.theta[0])) for own in predictive.points]


class RowTruths:
    """A truth for each of a design's distinct rows, with their coded covariates and shares."""

    def __init__(self, truths: Sequence[Truth], coded: ndarray, shares: ndarray) -> None:
        self._truths = truths
        self._coded = coded
        self._shares = shares
        self._futures: dict[int, tuple[ndarray, ndarray, ndarray, Futures]] = {}

    def exceedance(self, predictive: AnyPredictive, quantiles: ndarray) -> ndarray:
        """The true chance of passing the predictive's quantiles."""
        levels = predictive.given(self._coded).ppf(quantiles)
        levels = np.broadcast_to(levels, (len(self._truths), len(quantiles)))
        return self._shares @ [
            truth.sf(own) for truth, own in zip(self._truths, levels, strict=True)
        ]

    @np.errstate(all="ignore")
    def divergence(self, predictive: AnyPredictive, m: int) -> float:
        """For m future values, each at a row drawn at random."""
        each = map(single_kl, self._truths, predictive.at_each(self._coded))
        single = max(float(self._shares @ list(each)), 0.0)
        parts = _parts(predictive)
        if m == 1 or single == np.inf or sum(len(points.theta) for points, _ in parts) == 1:
            return m * single
        return max(self._joint(predictive, m), 0.0) if any(map(self._covers, parts)) else np.inf

    def _covers(self, part: Part) -> bool:
        """Whether some one point can produce every future value."""
        points, design = part
        low, high = points.family.support(*design.parameters(points.theta, self._coded))
        start, end = np.transpose([truth.support for truth in self._truths])
        return bool(((low <= start) & (high >= end)).all(axis=1).any())

    def _grid(self, m: int) -> tuple[ndarray, ndarray, ndarray, Futures]:
        """Its values, coded covariates and true log densities, and samples from it."""
        if m not in self._futures:
            values, chances = zip(*(rule_for(t).grid(_STEP) for t in self._truths), strict=True)
            rows = np.repeat(np.arange(len(values)), list(map(len, values)))
            log_f = [truth.logpdf(x) for truth, x in zip(self._truths, values, strict=True)]
            chance = np.concatenate(chances) * self._shares[rows]
            futures = Futures(chance, np.concatenate(list(map(middles, chances))), m, _N_SAMPLES)
            self._futures[m] = (
                np.concatenate(values),
                self._coded[rows],
                np.concatenate(log_f),
                futures,
            )
        return self._futures[m]

    def _joint(self, predictive: AnyPredictive, m: int) -> float:
        x, coded, log_f, futures = self._grid(m)
        drawn = futures.drawn

        def tables() -> Iterator[tuple[ndarray, ndarray]]:
            for (family, coefficients, log_weights), design in _parts(predictive):
                for start in range(0, len(coefficients), POINTS_AT_ONCE):
                    chunk = slice(start, start + POINTS_AT_ONCE)
                    theta = design.parameters(coefficients[chunk], coded[drawn])
                    yield (
                        family.log_density_rows(x[drawn], theta) - log_f[drawn],
                        log_weights[chunk],
                    )

        return float(futures.kl(tables(), predictive.given(coded).logpdf(x) - log_f))
