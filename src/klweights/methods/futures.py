"""The weight problem for m > 1: each row scores one resample under the fits on another."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.inference import Inference
from ..core.predictive import Points
from ..core.problem import Problem
from ..core.solver import Rows
from ..core.weight_kinds import WeightKind
from ..data.resamples import Resamples
from ..hypotheses.fits import Fits
from ..limits import MAX_IDEAL_ROWS
from .resampling import (
    FIT_EFFORT,
    count_resamples,
    has_fit,
    join_fits,
    mix_resample_fits,
    require_spare_rows,
    resample_blocks,
    resample_diagnostics,
)

_FIT_ERROR = 1e-8  # of one log density, from the convergence of a fit


class Futures(NamedTuple):
    rows: Rows
    estimates: list[ndarray]  # per hypothesis, the fit behind each row
    probability: ndarray | None  # of each row, for the ideal bootstrap
    diagnostics: dict[str, Any]

    @property
    def counts(self) -> ndarray:
        return self.rows.counts[0, : self.rows.sizes[0]]

    def mix_fits(self, problem: Problem, weights: ndarray) -> list[Points]:
        """Each hypothesis's weight, spread over its fits on the resamples."""
        counts = has_fit(self.estimates) * self.counts[:, None]
        totals = counts.sum(axis=0)
        shares = weights * counts / np.where(totals > 0, totals, 1.0)
        return mix_resample_fits(problem, self.estimates, shares)

    @np.errstate(divide="ignore")
    def inference(
        self,
        weights: ndarray,
        points: list[Points],
        *,
        solve: Callable[[Rows], ndarray],
        n_repeats: int,
        rng: np.random.Generator,
    ) -> Inference:
        """For the weights that `solve` gave. A row's replicate is the shares of its mixture."""
        matrix = self.rows.matrix
        log_shares = matrix + np.log(weights)
        shares = np.exp(log_shares - log_shares.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        mcse = partial(_spread_over_rows, solve, self.rows, n_repeats, int(rng.integers(2**63)))
        return Inference(
            weights=weights,
            points=points,
            mcse=mcse if self.probability is None else None,
            replicates=shares,
            resample_estimates=self.estimates,
            resample_probability=self.probability,
            rows=(matrix, self.counts),
            diagnostics=self.diagnostics,
            kind=WeightKind.MIXTURE,
        )


def _spread_over_rows(
    solve: Callable[[Rows], ndarray], rows: Rows, n_repeats: int, seed: int
) -> ndarray:
    """Rows are independent draws, so resampling them shows the error, even of a weight near 0."""
    rng = np.random.default_rng(seed)
    size = rows.sizes[0]
    repeats = []
    for _ in range(n_repeats):
        counts = np.bincount(rng.integers(size, size=size), minlength=rows.counts.shape[1])
        repeats.append(solve(rows._replace(counts=counts[None].astype(float))))
    return np.std(repeats, axis=0, ddof=1)


def _random_rows(
    problem: Problem, m: int, n_resamples: float, rng: np.random.Generator
) -> tuple[ndarray, list[Fits]]:
    def score(pair: tuple[Resamples, Resamples]) -> tuple[ndarray, list[Fits]]:
        past, future = pair
        fits = problem.fit(past)
        tables = (
            model.score_cells(fit.theta, past, future)
            for model, fit in zip(problem.models, fits, strict=True)
        )
        return np.stack([future.total(table) for table in tables], axis=1), fits

    block = problem.block_size(max(problem.n, m), effort=FIT_EFFORT)
    past_rng, future_rng = (np.random.default_rng(seed) for seed in rng.integers(2**63, size=2))
    pasts, n_blocks = resample_blocks(problem, n_resamples, problem.n, block, past_rng)
    futures, _ = resample_blocks(problem, n_resamples, m, block, future_rng)
    blocks = problem.map_blocks(score, zip(pasts, futures, strict=True), n_blocks)
    scores, fits = zip(*blocks, strict=True)
    return np.concatenate(scores), join_fits(fits)


def _ideal_rows(problem: Problem, m: int) -> tuple[ndarray, list[Fits], ndarray]:
    observations = problem.observations
    composite = problem.n_free.any()
    n_futures = count_resamples(problem, math.inf, m)
    n_pasts = count_resamples(problem, math.inf, problem.n) if composite else 1
    n_pairs = n_pasts * n_futures
    if n_pairs * max(problem.k, 3) > 3 * MAX_IDEAL_ROWS:
        raise ValueError(
            f"The ideal bootstrap would score {n_pairs:,} pairs of resamples, past its limit of "
            f"{MAX_IDEAL_ROWS:,} for three hypotheses; set a finite n_resamples."
        )
    futures = next(observations.enumerate(m, n_futures))
    pasts = next(observations.enumerate(problem.n, n_pasts)) if composite else observations.whole
    fits = problem.fit(pasts)
    scores = []
    for model, fit in zip(problem.models, fits, strict=True):
        table = model.predict_rows(fit.theta, pasts)
        cells = zip(futures.index.T, futures.counts.T, strict=True)
        with np.errstate(invalid="ignore"):
            scores.append(sum(table[:, index] * counts for index, counts in cells))
    probability = np.kron(observations.probability(pasts), observations.probability(futures))
    log_density = np.fmax(np.stack(scores, axis=-1).reshape(-1, problem.k), -np.inf)
    fits = [fit._replace(theta=np.repeat(fit.theta, n_futures, axis=0)) for fit in fits]
    return log_density, fits, probability / probability.sum()


def score_futures(
    problem: Problem, m: int, n_resamples: float, rng: np.random.Generator
) -> Futures:
    require_spare_rows(problem)
    problem.require_fits()
    probability = None
    if n_resamples == math.inf:
        log_density, fits, probability = _ideal_rows(problem, m)
    else:
        log_density, fits = _random_rows(problem, m, n_resamples, rng)
    estimates = [fit.theta for fit in fits]
    fitted = has_fit(estimates)
    log_density[~fitted] = -np.inf
    diagnostics = resample_diagnostics(problem, fits, fitted.any(axis=1), probability)
    kept = (log_density > -np.inf).any(axis=1)
    if not kept.any():
        raise ValueError(f"No hypothesis can produce any of the resamples of {m} future values.")
    diagnostics |= {"m": m, "skipped_rows": int((fitted.any(axis=1) & ~kept).sum())}
    if probability is not None:
        probability = probability[kept] / probability[kept].sum()
    errors = m * np.maximum(np.median([fit.error for fit in fits], axis=1), _FIT_ERROR)
    rows = Rows.of(log_density[kept], 1.0 if probability is None else probability, errors)
    return Futures(rows, [theta[kept] for theta in estimates], probability, diagnostics)
