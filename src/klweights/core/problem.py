"""Data and hypotheses, checked and fitted once for any number of methods."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from ..data.observations import Observations
from ..data.resamples import Resamples
from ..fitting.coordinates import Coordinates
from ..fitting.infinities import reported
from ..fitting.model import Model
from ..fitting.nesting import contains
from ..hypotheses.fits import Fits, HoldOut
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.named import Hypotheses, check_hypotheses
from ..limits import MAX_DENSITIES
from ..workers import check_jobs, count_workers, in_order, progress_bar
from .predictive import Points
from .sample import Sample, read_sample
from .solver import Rows, Solver

_ROUNDING = 1e-11  # of a log density computed by two routes
_CLEAR_TIE = 1e-5  # columns that differ by more are refitted before they count as tied
_REFIT_TOLERANCE = 1e-7  # that of a full refit
_BLOCK_WORK = 250_000  # values × cost: a few milliseconds
_BLOCK_CELLS = 70_000  # values × hypotheses that stay in the cache
# With many hypotheses a block grows, so that it repays the calls for each.
_MODEL_WORK = 60_000
_MODEL_CELLS = 10_000
_MOST_CELLS = 10_000_000
_FEW_BLOCKS = 4  # too few to repay starting threads
_LARGE_SAMPLE = _BLOCK_CELLS // 20
_LARGE_CHUNK = 30 << 20  # bytes; just under the most that glibc will keep for reuse


def _solver(listed: Iterable[Hypothesis], n_free: list[int], within: ndarray) -> Solver:
    return Solver(n_free, [repr(hypothesis) for hypothesis in listed], within & ~within.T)


@lru_cache(maxsize=32)  # a study asks once per data set
def _solver_for(listed: tuple[Hypothesis, ...]) -> Solver:
    within = np.array([[wider.contains(narrower) for narrower in listed] for wider in listed])
    return _solver(listed, [hypothesis.n_free for hypothesis in listed], within)


def _bounds_of(model: Model) -> object:
    """Of two models of one size with equal bounds, neither is strictly within the other."""
    hypothesis = model.hypothesis
    return hypothesis.stated, *(f for f in hypothesis.formulas.values() if f.comparisons)


class Problem:
    """What a method is given. Arrays over hypotheses follow the order of `names`.

    The fits are made on first use, and raise `ValueError` if a hypothesis has no maximum on the
    data.
    """

    def __init__(
        self,
        x: Any,
        hypotheses: Hypotheses,
        *,
        data: Any = None,
        counts: Any = None,
        nan_policy: str = "raise",
        n_jobs: int = 1,
        progress: bool = False,
    ) -> None:
        self.hypotheses = check_hypotheses(hypotheses)
        self.names = list(self.hypotheses)
        self.listed = list(self.hypotheses.values())
        self.discrete = self.listed[0].family.discrete
        if not isinstance(x, Sample):
            x = read_sample(x, self.hypotheses, data, counts, nan_policy)
        self.sample = x
        self.x: ndarray = x.x
        self.n_omitted: int = x.n_omitted
        self.covariates = self.sample.covariates
        self.designs = (
            [h.design for h in self.listed] if x.covariates is None else x.covariates.designs
        )
        self.n = len(self.x)
        self.k = len(self.names)
        if self.n * self.k > MAX_DENSITIES:
            raise ValueError(
                f"Values × hypotheses is {self.n * self.k:,}, past the limit of {MAX_DENSITIES:,}."
            )
        self.n_jobs = check_jobs(n_jobs)
        self.progress = progress
        self._shared: dict[Hashable, Any] = {}
        self.n_free = np.array([design.n_free for design in self.designs])

    @classmethod
    def of_user_data(cls, x: Any, hypotheses: Hypotheses, **options: Any) -> "Problem":
        """With the checks for a likely mistake, which simulated data would fail by chance."""
        problem = cls(x, hypotheses, **options)
        for family, left_out in dict.fromkeys(
            (each.family, each.left_out) for each in problem.listed
        ):
            family.check_defaults(problem.x, left_out)
        return problem

    def __reduce__(self) -> tuple[Any, ...]:
        # Fitters hold addresses of compiled code, which mean nothing in another process.
        state = {"fits": self.fits} if "fits" in vars(self) else {}
        return Problem, (self.sample, self.hypotheses), state

    def with_sample(self, sample: Sample, *, progress: bool = False) -> "Problem":
        """The same hypotheses on a part of the data, or on other values at their covariates."""
        return Problem(sample, self.hypotheses, n_jobs=self.n_jobs, progress=progress)

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several methods need, which the first of them does."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    @property
    def n_threads(self) -> int:
        return count_workers(self.n_jobs)

    @cached_property
    def observations(self) -> Observations:
        return self.sample.observations()

    @cached_property
    def solver(self) -> Solver:
        if self.covariates is None:
            return _solver_for(tuple(self.listed))
        # The tie rule asks which of two contains the other only if they have as many coefficients.
        within = np.zeros((self.k, self.k), bool)
        bounds = list(map(_bounds_of, self.models))
        for i, j in itertools.permutations(range(self.k if len(set(bounds)) > 1 else 0), 2):
            if bounds[i] != bounds[j] and self.n_free[i] == self.n_free[j]:
                within[i, j] = contains(self.coordinates[i], self.coordinates[j])
        return _solver(self.listed, self.n_free.tolist(), within)

    @cached_property
    def coordinates(self) -> list[Coordinates]:
        return list(map(Coordinates, self.models))

    @cached_property
    def models(self) -> list[Model]:
        """Each hypothesis bound to the data. Values outside a support are refused here."""
        pairs = zip(self.listed, self.designs, strict=True)
        models = [Model(hypothesis, self.observations, design) for hypothesis, design in pairs]
        if self.covariates and self.sample.has_every_row:
            for model, basis in zip(models, self.covariates.bases, strict=True):
                model.basis = basis
        possible = np.array([model.possible_rows() for model in models])
        if possible.all():
            return models
        if not (by_any := possible.any(axis=0)).all():
            value = self._first_value_outside(by_any)
            raise ValueError(f"No hypothesis can produce {value}: it is outside every support.")
        for name, model, by_model in zip(self.names, models, possible, strict=True):
            if model.n_free and not by_model.all():
                raise ValueError(
                    f"Hypothesis {name!r} cannot be fitted: {self._first_value_outside(by_model)} "
                    f"is outside the support of {model.family.name}."
                )
        return models

    def _first_value_outside(self, possible: ndarray) -> str:
        row = np.argmin(possible[self.observations.labels])
        sources = self.sample.sources
        return f"the value {self.x[row]} at row {row if sources is None else sources[row]}"

    @cached_property
    def fits(self) -> list[Fits]:
        """Those on the whole data."""
        fits = self.fit(self.observations.whole)
        for (name, hypothesis), fit in zip(self.hypotheses.items(), fits, strict=True):
            if np.isnan(fit.theta).any():
                raise ValueError(f"Hypothesis {name!r} has no maximum-likelihood fit: {fit.cause}.")
            hypothesis.family.check_fit(self.x, fit.theta[0])
        return fits

    def restore_fits(self, estimates: list[ndarray], log_likelihood: ndarray) -> None:
        """Take saved fits in place of new ones, which another release might not repeat."""
        self.reported_estimates = estimates
        if all(
            np.isfinite(theta).all() for theta in estimates
        ):  # else they cannot be computed with
            self.fits = [
                Fits(theta[None], np.array([maximum]), np.zeros(1))
                for theta, maximum in zip(estimates, log_likelihood, strict=True)
            ]

    def require_fits(self) -> None:
        """Raise now, before any long work, if a hypothesis has no maximum on the data."""
        _ = self.fits

    def bounds_hit(self, estimates: list[ndarray]) -> dict[str, dict[str, ndarray]]:
        """For each hypothesis and each of its bounds, which of its estimates lie on that bound."""
        fits = zip(self.names, self.models, estimates, strict=True)
        return {name: model.bounds_hit(theta) for name, model, theta in fits}

    @property
    def estimates(self) -> list[ndarray]:
        """Each hypothesis's restricted maximum-likelihood coefficients."""
        return [fit.theta[0] for fit in self.fits]

    @cached_property
    def reported_estimates(self) -> list[ndarray]:
        """The estimates, with those of a group that has no events infinite."""
        if self.covariates is None:
            return self.estimates
        return list(map(reported, self.models, self.estimates))

    @property
    def log_likelihood(self) -> ndarray:
        return np.array([fit.log_likelihood[0] for fit in self.fits])

    def log_density(self, values: ndarray) -> ndarray:
        """The (value, hypothesis) log densities under the fits on the whole data.

        With covariates there is one value for each row of the data.
        """
        if self.covariates is not None and len(values) != self.n:
            raise ValueError(f"With covariates, give a value for each of the {self.n:,} rows.")
        rows = Resamples(values, self.sample.coded, *self.observations.whole[2:])
        fits = zip(self.models, self.estimates, strict=True)
        return np.concatenate([model.score_rows(theta[None], rows) for model, theta in fits]).T

    @np.errstate(divide="ignore")
    def mix_fits(self, weights: ndarray, *, log: bool = False) -> list[Points]:
        """One point per hypothesis: its fit on the whole data.

        Given as logarithms, weights too small for a float still count.
        """
        log_weights = weights if log else np.log(weights)
        parts = zip(self.listed, self.estimates, log_weights[:, None], strict=True)
        return [Points(hypothesis.family, theta[None], own) for hypothesis, theta, own in parts]

    def fit(self, resamples: Resamples) -> list[Fits]:
        return [model.fit(resamples) for model in self.models]

    def hold_out(
        self, resamples: Resamples, every_copy: bool, tolerance: float
    ) -> tuple[Rows, list[Fits]]:
        """The weight problems of leave-one-out log densities, and each resample's own fits."""
        n_resamples, width = resamples.counts.shape
        log_density = np.zeros((self.k, n_resamples, width))
        fits = [
            model.fit(resamples, HoldOut(out, every_copy, tolerance))
            for model, out in zip(self.models, log_density, strict=True)
        ]
        errors = np.add(np.transpose([fit.error for fit in fits]), _ROUNDING, order="C")
        rows = Rows(log_density, errors, resamples.counts, resamples.sizes)
        # A whole weight hangs on a tie, so one that only an expansion's error explains is settled
        # by refits.
        if tolerance > _REFIT_TOLERANCE and errors.max() > _CLEAR_TIE:
            unclear = self.solver.tie_gaps(rows) > _CLEAR_TIE
            if unclear.any():
                again, _ = self.hold_out(resamples.select(unclear), every_copy, _REFIT_TOLERANCE)
                log_density[:, unclear] = again.log_density
                errors[unclear] = again.errors
        return rows, fits

    def block_size(self, size: int | None = None, effort: float = 1.0) -> int:
        """How many resamples of this size make one block of work. Results do not depend on it."""
        size = self.observations.effort(size or self.n)
        cost = effort * sum(model.fitter.cost for model in self.models)
        work = max(_BLOCK_WORK, _MODEL_WORK * self.k)
        cells = min(max(_BLOCK_CELLS, _MODEL_CELLS * self.k), _MOST_CELLS)
        return max(1, int(min(work / cost, cells / self.k) / size))

    def map_blocks[A, B](
        self, function: Callable[[A], B], blocks: Iterable[A], n_blocks: int
    ) -> list[B]:
        """Apply a function to blocks of work, on threads and with a progress bar if many."""
        results = []
        if self.n > _LARGE_SAMPLE:
            # Once glibc has freed a chunk this large, it stops returning each block's memory to the
            # system.
            np.empty(_LARGE_CHUNK, np.uint8)
        n_threads = self.n_threads if n_blocks > _FEW_BLOCKS else 1
        with progress_bar("Resampling", n_blocks, self.progress) as advance:
            for result in in_order(function, blocks, n_threads):
                results.append(result)
                advance(1)
        return results
