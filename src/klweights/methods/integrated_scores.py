"""Weights from the integrated components' own leave-one-out scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy import special

from ..bayes.components import Components, check_components, with_components
from ..bayes.held_out import held_out_scores
from ..core.inference import Inference
from ..core.problem import Problem
from ..core.replicates import summarise
from ..core.solver import Rows
from ..core.weight_kinds import WeightKind
from ..limits import MAX_RESAMPLES, check_count
from .resampling import count_resamples, require_spare_rows

_BLOCK_CELLS = 200_000  # resamples × rows that are weighed at once
_IMPOSSIBLE = -1e200  # stands for -inf where a weight multiplies it


@dataclass(frozen=True, kw_only=True)
class _OnScores:
    n_resamples: int = 1000
    components: Components = "integrated"

    def __post_init__(self) -> None:
        check_count("n_resamples", self.n_resamples, 2, MAX_RESAMPLES)
        check_components(self.components)

    def _average(
        self, problem: Problem, weigh: Callable[[ndarray, ndarray, int], ndarray], kind: WeightKind
    ) -> Inference:
        """`weigh` takes the scores, the rows' counts and a number of resamples."""
        require_spare_rows(problem)
        count = count_resamples(problem, self.n_resamples, problem.n)
        scores = held_out_scores(problem)
        is_possible = scores.max(axis=1) > -np.inf  # not where any score is NaN
        if not is_possible.any():
            raise ValueError("No value can be scored by all hypotheses once it is left out.")
        counts = problem.observations.counts[is_possible]
        block = max(_BLOCK_CELLS // len(counts), 1)
        sizes = np.diff([*range(0, count, block), count])
        replicates = np.concatenate([weigh(scores[is_possible], counts, size) for size in sizes])
        summary = summarise(replicates)
        inference = Inference(
            weights=summary.mean / summary.mean.sum(),
            points=[],
            mcse=summary.mcse,
            replicates=replicates,
            diagnostics={"n_resamples": count, "skipped_rows": int(problem.n - counts.sum())},
            kind=kind,
        )
        return with_components(problem, inference, self.components)


@dataclass(frozen=True, kw_only=True)
class IntegratedStacking(_OnScores):
    """Stacking of the integrated components' leave-one-out scores, averaged over resamples of them.

    A score is log p(x_j | the other rows) under flat priors. Nothing is refitted to a resample.

    Parameters
    ----------
    n_resamples, components
        As in `Bootstrap`.
    """

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        def stack(scores: ndarray, counts: ndarray, size: int) -> ndarray:
            rows = Rows.of(scores)
            drawn = np.zeros((size, rows.counts.shape[1]))
            drawn[:, : len(counts)] = rng.multinomial(counts.sum(), counts / counts.sum(), size)
            return problem.solver.solve(rows._replace(counts=drawn))[0]

        return self._average(problem, stack, WeightKind.MIXTURE)


@dataclass(frozen=True, kw_only=True)
class PseudoBMA(_OnScores):
    """Pseudo-BMA+ (Yao, Vehtari, Simpson and Gelman, 2018) on the scores of `IntegratedStacking`.

    The weights are in proportion to exp(Σ_j score_j), averaged over a Bayesian bootstrap of the
    rows.

    Parameters
    ----------
    n_resamples, components
        As in `Bootstrap`.
    """

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        def softmax(scores: ndarray, counts: ndarray, size: int) -> ndarray:
            totals = counts.sum() * rng.dirichlet(counts, size) @ np.fmax(scores, _IMPOSSIBLE)
            return special.softmax(totals, axis=1)

        return self._average(problem, softmax, WeightKind.SCORE)
