"""Stacking of leave-one-out predictive densities."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bayes.components import Components, check_components, with_components
from ..core.inference import WARN_ABOVE, Inference, ResampleWarning
from ..core.problem import Problem
from ..core.solver import Rows
from ..core.weight_kinds import WeightKind
from ..limits import MAX_EXACT_N, check_flag
from .resampling import require_spare_rows


def check_exact(problem: Problem, exact: bool) -> None:
    check_flag("exact", exact)
    if exact and problem.n > MAX_EXACT_N:
        raise ValueError(
            f"exact=True costs n², so it is limited to n of at most {MAX_EXACT_N:,}, "
            f"not {problem.n:,}."
        )


def failed_refits(rows: Rows) -> np.ndarray:
    """For each hypothesis, the number of held-out values without which it has no fit."""
    if not np.isnan(rows.log_density.max()):
        return np.zeros(len(rows.log_density))
    return (np.isnan(rows.log_density) * rows.counts).sum(axis=(1, 2))


def _why_no_refit(problem: Problem, rows: Rows, i: int) -> str:
    """A sentence on the first value without which hypothesis i has no fit."""
    observations = problem.observations
    entry = np.isnan(rows.log_density[i, 0]).argmax()
    others = np.delete(np.arange(problem.n), (observations.labels == entry).argmax())
    cause = problem.models[i].fit(observations.at(others[None])).cause
    return f" Without {observations.values[entry]}, {cause}." if cause else ""


def leave_one_out(problem: Problem, exact: bool) -> tuple[Rows, dict[str, Any]]:
    """The rows log f(x_j; fit without x_j) of the data themselves, and counts of what failed."""
    check_exact(problem, exact)
    require_spare_rows(problem)
    problem.require_fits()
    rows, _ = problem.hold_out(problem.observations.whole, False, 0.0 if exact else 1e-6)
    if rows.log_density.min() > -np.inf:  # also false for a NaN
        return rows, {"failed_refits": dict.fromkeys(problem.names, 0), "skipped_rows": 0}
    skipped = int(problem.observations.counts[rows.matrix.max(axis=1) == -np.inf].sum())
    if skipped == problem.n:
        raise ValueError(
            "No hypothesis can score any value once it is left "
            f"out.{_why_no_refit(problem, rows, 0)}"
        )
    failed = dict(zip(problem.names, failed_refits(rows).astype(int).tolist(), strict=True))
    for i, (name, count) in enumerate(failed.items()):
        if count > WARN_ABOVE * problem.n:
            message = f"{name!r} had no fit without {count} of the {problem.n} values."
            warnings.warn(message + _why_no_refit(problem, rows, i), ResampleWarning, 2)
    return rows, {"failed_refits": failed, "skipped_rows": skipped}


@dataclass(frozen=True, kw_only=True)
class Stacking:
    """The weights that maximise Σ_j log Σ_i w_i f_i(x_j; fit without x_j).

    Parameters
    ----------
    exact
        Search anew for the global maximum without each value, where by default an expansion of the
        likelihood stands in for those with little influence.
    components
        The predictive mixes the fits on the "full" data, or their "integrated" posteriors.
    """

    exact: bool = False
    components: Components = "full"

    def __post_init__(self) -> None:
        check_components(self.components)

    def infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        rows, diagnostics = leave_one_out(problem, self.exact)
        weights = problem.solver.solve(rows)[0][0]
        solved = rows.matrix, problem.observations.counts
        inference = Inference(
            weights,
            problem.mix_fits(weights),
            rows=solved,
            diagnostics=diagnostics,
            kind=WeightKind.MIXTURE,
        )
        return with_components(problem, inference, self.components)
