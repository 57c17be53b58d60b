"""The predictive of hypotheses with covariates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from ..hypotheses.design import Design
from .covariates import Covariates
from .mixtures import Components, mixture_quantiles, mixture_tail
from .predictive import Points, Predictive, draw_points, log_mixture

_CELLS = 1 << 18  # points × rows evaluated at once

type Part = tuple[Points, Design]


class RowsPredictive:
    """The distribution of a value for each of some coded rows. Arrays have an entry for each."""

    def __init__(self, parts: Sequence[Part], covariates: ndarray) -> None:
        self._parts = parts
        self._covariates = covariates
        self.discrete = parts[0][0].family.discrete

    def _chunks(self) -> Iterator[tuple[slice, list[Components]]]:
        size = max(_CELLS // sum(len(points.theta) for points, _ in self._parts), 1)
        for start in range(0, len(self._covariates), size):
            rows = slice(start, start + size)
            components = []
            for (family, coefficients, log_weights), design in self._parts:
                theta = design.parameters(coefficients, self._covariates[rows])
                weights = np.broadcast_to(np.exp(log_weights)[:, None], theta.shape[1:])
                components.append(Components(family, theta.transpose(1, 2, 0), weights))
            yield rows, components

    def _each(self, function: Callable[[slice, list[Components]], ndarray]) -> ndarray:
        return np.concatenate([function(*chunk) for chunk in self._chunks()])

    def logpdf(self, x: ndarray) -> ndarray:
        def mix(rows: slice, components: list[Components]) -> ndarray:
            tables = [
                c.family.log_density_rows(x[rows], c.theta.transpose(2, 0, 1)) for c in components
            ]
            return log_mixture(np.concatenate(tables), log_weights)

        log_weights = np.concatenate([points.log_weights for points, _ in self._parts])
        return self._each(mix)

    def pmf(self, x: ndarray) -> ndarray:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ndarray) -> ndarray:
        tails = self._each(lambda rows, parts: mixture_tail(parts, x[rows, None], upper=False))
        return np.minimum(tails[:, 0], 1.0)

    def ppf(self, q: ndarray) -> ndarray:
        """(row, q) values, for 0 < q < 1."""
        return self._each(
            lambda _, parts: mixture_quantiles(parts, parts[0].weights.shape[1], q, upper=False)
        )

    def mean(self) -> ndarray:
        def mix(_: slice, components: list[Components]) -> ndarray:
            means = (c.weights * c.family.mean(*c.theta.transpose(2, 0, 1)) for c in components)
            return np.sum([mean.sum(axis=0) for mean in means], axis=0)

        return self._each(mix)

    def rvs(self, size: int, *, rng: np.random.Generator) -> ndarray:
        """A value for each row, from a component drawn anew."""
        out = np.empty(size)
        drawn = draw_points([points for points, _ in self._parts], size, rng)
        for (points, design), (rows, coefficients) in zip(self._parts, drawn, strict=True):
            if rows.size:
                theta = design.paired_parameters(coefficients, self._covariates[rows])
                out[rows] = points.family.rvs(rows.shape, rng, *theta)
        return out


class ConditionalPredictive:
    """A `Predictive` for each value of the covariates, which `at` gives."""

    event_shape = ()

    def __init__(self, parts: Iterable[Part], covariates: Covariates, trials: str | None) -> None:
        self._covariates = covariates
        self._trials = trials
        self.parts = [
            (points.select(kept), design)
            for points, design in parts
            if (kept := points.log_weights > -np.inf).any()
        ]
        self.discrete = self.parts[0][0].family.discrete

    def __repr__(self) -> str:
        return f"<Predictive given {', '.join(self._covariates.table.names)}: use .at()>"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(Predictive, name):
            raise AttributeError(name)
        example = ", ".join(f"{column!r}: ..." for column in self._covariates.table.names)
        raise AttributeError(
            f"This predictive depends on covariates: write .at({{{example}}}).{name}."
        )

    def at_each(self, covariates: ndarray) -> Iterator[Predictive]:
        """The predictive at each coded row, with one part for a family however many hypotheses."""
        families = list(dict.fromkeys(points.family for points, _ in self.parts))
        groups = [[part for part in self.parts if part[0].family == family] for family in families]
        log_weights = [np.hstack([points.log_weights for points, _ in own]) for own in groups]
        size = max(_CELLS // sum(map(len, log_weights)), 1)
        for start in range(0, len(covariates), size):
            rows = covariates[start : start + size]
            by_family = [
                np.hstack(
                    [design.parameters(points.theta, rows) for points, design in own]
                ).T.copy()
                for own in groups
            ]
            for thetas in zip(*by_family, strict=True):
                yield Predictive(map(Points, families, thetas, log_weights), self._trials)

    def at(self, covariates: Any) -> Predictive:
        """The predictive at one value of each covariate, as in `at({"year": 2030, "soi": 0})`."""
        coded = self._covariates.encode(covariates)
        if len(coded) != 1:
            raise ValueError(f"at() takes one value of each covariate, not {len(coded):,} rows.")
        return next(self.at_each(coded)).at(covariates)

    def given(self, covariates: ndarray) -> RowsPredictive:
        return RowsPredictive(self.parts, covariates)


type AnyPredictive = Predictive | ConditionalPredictive
