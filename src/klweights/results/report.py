"""What a result prints."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..core.inclusion import included_terms
from ..core.problem import Problem
from ..core.result import MethodResult
from ..data.labels import listed
from ..kernels.links import Link
from ..text.method_text import method_text
from ..text.printing import ALMOST_ALL, Report, Table, fixed, significant

MCSE_NOTE = "mcse is the Monte Carlo standard error of a weight, not its sampling uncertainty."
_MOST_SHOWN = 16  # hypotheses; of more, only the heaviest are printed
_N_HEAVIEST = 10


def shown_hypotheses(weights: ndarray) -> list[int]:
    """All in order or, of many, those with the largest of some (method, hypothesis) weights."""
    if weights.shape[1] <= _MOST_SHOWN:
        return list(range(weights.shape[1]))
    return np.argsort(-weights.max(axis=0), kind="stable")[:_N_HEAVIEST].tolist()


def hidden_note(n_shown: int, k: int) -> Iterator[str]:
    if n_shown < k:
        yield f"These are the {n_shown} heaviest of {k:,} hypotheses."


def inclusion_blocks(
    terms: list[str], labels: list[str], inclusion: ndarray
) -> Iterator[str | Table]:
    """From (method, term) sums. With fewer than two terms, the weights say it all."""
    if len(terms) > 1:
        rows = [(term, *map(fixed, own)) for term, own in zip(terms, inclusion.T, strict=True)]
        yield Table([("term", *labels), *rows])
        yield "A term's inclusion is the summed weight of the hypotheses that have it."


def covariate_notes(problem: Problem) -> Iterator[str]:
    if problem.covariates is None:
        return
    table = problem.covariates.table
    for name, levels in table.levels.items():
        codes = table.values[:, table.names.index(name)].astype(int)
        if lone := [
            levels[code]
            for code in np.flatnonzero(np.bincount(codes, problem.covariates.counts) == 1)
        ]:
            yield f"Of the levels of {name}, one row alone has {listed(lone)}."
    links = {h.names[a]: h.family.slope_links[a] for h in problem.listed for a in h.formulas}
    scales = [
        f"{link.name.lower()}({name})" for name, link in links.items() if link != Link.IDENTITY
    ]
    if scales:
        yield f"Coefficients are those of {' and '.join(scales)}."


def data_line(n: int, n_omitted: int, seed: object) -> str:
    omitted = f" ({n_omitted:,} missing omitted)" if n_omitted else ""
    return f"{n:,} values{omitted}, seed {seed}"


def fits_tables(
    stated: Mapping[str, str],
    log_likelihood: ndarray,
    estimates: Sequence[Mapping[str, float]],
    x: ndarray,
) -> Iterator[Table]:
    """Each hypothesis with its fit. The coefficients of formulas get a table of their own."""
    data_range = (float(x.min()), float(x.max()))
    texts = [
        {
            name: _estimate_text(value, *data_range)
            for name, value in theta.items()
            if not math.isnan(value)
        }
        for theta in estimates
    ]
    header = ("hypothesis", "states", "log likelihood")
    rows = [
        (*pair, fixed(maximum, 2))
        for pair, maximum in zip(stated.items(), log_likelihood, strict=True)
    ]
    names = list(dict.fromkeys(name for own in texts for name in own))
    if not any(name.endswith("[Intercept]") for name in names):
        joined = (", ".join(map("=".join, own.items())) for own in texts)
        yield Table(
            [
                (*header, "estimates"),
                *((*row, text) for row, text in zip(rows, joined, strict=True)),
            ],
            words=(1, 3),
        )
        return
    yield Table([header, *rows], words=(1,))
    parameters = list(dict.fromkeys(name.partition("[")[0] for name in names))
    names.sort(key=lambda name: parameters.index(name.partition("[")[0]))
    yield Table(
        [("estimate", *stated), *((name, *(own.get(name, "") for own in texts)) for name in names)]
    )


def _estimate_text(value: float, low: float, high: float) -> str:
    """An estimate within the data's range keeps enough digits to be placed in it."""
    return significant(value, high - low) if low <= value <= high else significant(value)


def _percent(share: float) -> str:
    """Rounded, but never to all or nothing."""
    if 0 < share < 0.005:
        return "under 1%"
    if 0.995 <= share < ALMOST_ALL:
        return "over 99%"
    return f"{share:.0%}"


def bound_notes(diagnostics: Mapping[str, Any], names: Sequence[str]) -> Iterator[str]:
    """Which fits lie on a bound, on the data and in what share of resamples."""
    on_data = diagnostics.get("on_bound", {})
    shares = diagnostics.get("share_on_bound", {})
    for name in filter(names.__contains__, {**on_data, **shares}):
        hit_on_data = on_data.get(name, [])
        hit_in_resamples = shares.get(name, {})
        for bound in dict.fromkeys([*hit_on_data, *hit_in_resamples]):
            where = ["on the data"] if bound in hit_on_data else []
            if "share_on_bound" in diagnostics:
                where.append(f"in {_percent(hit_in_resamples.get(bound, 0.0))} of resamples")
            yield f"The fit of {name} lies on the bound {bound} {' and '.join(where)}."


def method_notes(diagnostics: Mapping[str, Any], names: Sequence[str]) -> Iterator[str]:
    """What failed or was passed over, and what the method chose."""
    for name, count in diagnostics.get("failed_fits", {}).items():
        if count and name in names:
            yield f"{name} had no fit on {count:,} of {diagnostics['n_resamples']:,} resamples."
    for name, count in diagnostics.get("failed_refits", {}).items():
        if count and name in names:
            yield f"{name} had no fit without {count:,} of the values left out."
    if count := diagnostics.get("dropped_resamples"):
        yield f"{count:,} resample(s) left no hypothesis a fit, and were dropped."
    if count := diagnostics.get("skipped_rows"):
        yield f"{count:,} held-out row(s) were impossible under every fit, and were skipped."
    if sampled := diagnostics.get("sampling", {}).values():
        divergent = np.max([fit["divergent"] for fit in sampled])
        r_hat = np.max([fit["r_hat"] for fit in sampled])
        ess = np.min([fit["ess"] for fit in sampled])
        yield (
            f"PyMC's fits had at worst {divergent:.1%} divergent draws, an R-hat of {r_hat:.3f} "
            f"and {ess:,.0f} effective draws."
        )
    if "penalty" in diagnostics:
        yield f"Cross-validation chose the penalty {diagnostics['penalty']:.3g}."


def weighing_report(weighing: MethodResult) -> Report:
    problem = weighing.problem
    inference = weighing.inference
    diagnostics = weighing.diagnostics
    data = data_line(problem.n, problem.n_omitted, weighing.seed)
    title = f"{method_text(weighing.method)} on {data}"
    if "n_resamples" in diagnostics:
        title += f", {diagnostics['n_resamples']:,} resamples"
    columns = {
        "hypothesis": problem.names,
        "weight": [fixed(weight) for weight in inference.weights],
    }
    has_random_resamples = (
        inference.replicates is not None and inference.resample_probability is None
    )
    if weighing.mcse_values.any() or has_random_resamples:
        columns["mcse"] = [fixed(mcse, 4) for mcse in weighing.mcse_values]
    if inference.log_evidence is not None:
        columns["log evidence"] = [fixed(value) for value in inference.log_evidence]
    shown = shown_hypotheses(inference.weights[None])
    names = [problem.names[i] for i in shown]
    rows = list(zip(*columns.values(), strict=True))
    blocks: list[str | Table] = [title, Table([list(columns), *(rows[i] for i in shown)])]
    blocks += hidden_note(len(shown), problem.k)
    if problem.covariates is not None:
        terms, has_term = included_terms(problem)
        blocks += inclusion_blocks(terms, ["inclusion"], inference.weights[None] @ has_term)
    stated = {name: repr(problem.hypotheses[name]) for name in names}
    estimates = [weighing.estimates[name] for name in names]
    blocks += fits_tables(stated, problem.log_likelihood[shown], estimates, problem.x)
    blocks += covariate_notes(problem)
    blocks += [*bound_notes(diagnostics, names), *method_notes(diagnostics, names)]
    if "mcse" in columns:
        blocks.append(MCSE_NOTE)
    return Report([*blocks, inference.kind.meaning])
