"""What the resampling methods share: settings, resamples, and the averaging of replicates."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import ndarray

from ..core.inference import WARN_ABOVE, Inference, NotApplicable, ResampleWarning
from ..core.predictive import Points
from ..core.problem import Problem
from ..core.replicates import summarise
from ..core.weight_kinds import WeightKind
from ..data.resamples import Resamples
from ..hypotheses.fits import Fits
from ..limits import (
    MAX_IDEAL_N,
    MAX_RESAMPLE_FITS,
    MAX_RESAMPLES,
    MAX_VALUES,
    check_choice,
    check_count,
)

FIT_EFFORT = 0.5  # of a fit alone, beside one with its leave-one-out refits

type FutureSize = int | Literal["n"]


def check_future_size(m: object) -> None:
    if isinstance(m, str):
        check_choice("m, if not a whole number,", m, ("n",))
    else:
        check_count("m", m, 1, MAX_VALUES)


def future_size(m: FutureSize, n: int) -> int:
    return n if m == "n" else m


def check_n_resamples(n_resamples: object) -> None:
    if n_resamples != math.inf:
        check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)


def require_spare_rows(problem: Problem) -> None:
    """Refuse data in which leaving out any row leaves a hypothesis nothing to predict it by."""
    if problem.n == 1:
        raise NotApplicable(
            "One count cannot be resampled or left out: give the trials singly or in a column, "
            "or use SpikeAndSlab or Akaike."
        )
    if problem.covariates is not None and problem.n <= problem.n_free.max():
        raise NotApplicable(
            f"{problem.names[problem.n_free.argmax()]!r} has a coefficient for every row, so none "
            'can be resampled or left out: name a column of trials, as in Binomial(n="trials"), '
            "or use SpikeAndSlab or Akaike."
        )


def count_resamples(problem: Problem, n_resamples: float, size: int) -> int:
    """How many resamples there will be. Work past a limit is refused here, before it starts."""
    if n_resamples == math.inf:
        if max(problem.n, size) > MAX_IDEAL_N:
            raise ValueError(
                f"The ideal bootstrap is limited to n and m of at most {MAX_IDEAL_N}, "
                f"not {max(problem.n, size):,}; "
                "set a finite n_resamples."
            )
        n_resamples = problem.observations.n_distinct_resamples(size)
    if n_resamples * problem.k > MAX_RESAMPLE_FITS:
        raise ValueError(
            f"Resamples × hypotheses is {n_resamples * problem.k:,}, "
            f"past the limit of {MAX_RESAMPLE_FITS:,}."
        )
    return int(n_resamples)


class Blocks(NamedTuple):
    resamples: Iterator[Resamples]
    n_blocks: int


def resample_blocks(
    problem: Problem, n_resamples: float, size: int, block: int, rng: np.random.Generator
) -> Blocks:
    """Random resamples or, for infinitely many, each distinct one."""
    require_spare_rows(problem)
    count = count_resamples(problem, n_resamples, size)
    n_blocks = math.ceil(count / block)
    if n_resamples == math.inf:
        return Blocks(problem.observations.enumerate(size, block), n_blocks)
    return Blocks(problem.observations.draw(count, size, rng, block), n_blocks)


def has_fit(estimates: Sequence[ndarray]) -> ndarray:
    """(resample, hypothesis) flags, from each hypothesis's estimates."""
    return ~np.isnan(np.transpose([theta[:, 0] for theta in estimates]))


def join_fits(blocks: Sequence[list[Fits]]) -> list[Fits]:
    """Each hypothesis's fits over all blocks."""
    return [Fits.join(fits) for fits in zip(*blocks, strict=True)]


def resample_diagnostics(
    problem: Problem, fits: list[Fits], kept: ndarray, probability: ndarray | None
) -> dict[str, Any]:
    """Count failed fits, dropped resamples and fits on a bound, and warn if many fits failed."""
    causes = [f" On one of them, {fit.cause}." if fit.cause else "" for fit in fits]
    if not kept.any():
        raise ValueError(f"No resample left any hypothesis a fit and a score.{max(causes)}")

    def share_of(mask: ndarray) -> float:
        if probability is None:
            return int(np.count_nonzero(mask)) / len(mask)
        return float(probability[mask].sum())

    estimates = [fit.theta for fit in fits]
    failed = {
        name: np.isnan(theta[:, 0]) for name, theta in zip(problem.names, estimates, strict=True)
    }
    for (name, mask), cause in zip(failed.items(), causes, strict=True):
        if (share := share_of(mask)) > WARN_ABOVE:
            message = f"{name!r} had no fit on {share:.0%} of the resamples.{cause}"
            warnings.warn(message, ResampleWarning, 2)
    if (share := share_of(~kept)) > WARN_ABOVE:
        reason = "as no hypothesis had a fit and a score"
        message = f"{share:.0%} of the resamples were dropped, {reason}."
        warnings.warn(message, ResampleWarning, 2)
    on_bound = {}
    for name, hits in problem.bounds_hit(estimates).items():
        shares = {bound: share_of(hit) for bound, hit in hits.items()}
        if any(shares.values()):
            on_bound[name] = {bound: share for bound, share in shares.items() if share}
    return {
        "n_resamples": len(kept),
        "failed_fits": {name: int(np.count_nonzero(mask)) for name, mask in failed.items()},
        "dropped_resamples": int(np.count_nonzero(~kept)),
        "share_on_bound": on_bound,
    }


@np.errstate(divide="ignore")
def mix_resample_fits(problem: Problem, estimates: list[ndarray], shares: ndarray) -> list[Points]:
    """Each resample's fits as points, with these (resample, hypothesis) shares of the whole."""
    return [
        Points(hypothesis.family, theta[share > 0], np.log(share[share > 0]))
        for hypothesis, theta, share in zip(problem.listed, estimates, shares.T, strict=True)
    ]


def average_replicates(
    problem: Problem,
    replicates: ndarray,
    fits: list[Fits],
    probability: ndarray | None,
    *,
    kind: WeightKind,
    resampled_components: bool,
    **diagnostics: Any,
) -> Inference:
    """The mean of each resample's weights. Those with NaN weights are dropped and counted."""
    kept = ~np.isnan(replicates[:, 0])
    diagnostics = resample_diagnostics(problem, fits, kept, probability) | diagnostics
    estimates = [fit.theta for fit in fits]
    if not kept.all():
        replicates = replicates[kept]
        estimates = [theta[kept] for theta in estimates]
    if probability is not None:
        probability = probability[kept] / probability[kept].sum()
    summary = summarise(replicates, probability)
    weights = summary.mean / summary.mean.sum()
    if resampled_components:
        chance = 1 / len(replicates) if probability is None else probability[:, None]
        points = mix_resample_fits(problem, estimates, replicates * chance)
    else:
        points = problem.mix_fits(weights)
    return Inference(
        weights=weights,
        points=points,
        mcse=summary.mcse,
        replicates=replicates,
        resample_estimates=estimates,
        resample_probability=probability,
        diagnostics=diagnostics,
        kind=kind,
    )
