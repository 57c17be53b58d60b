"""Study 5: every method by expected KL on two groups and on variable selection."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from common import SEED, Run, main
from scoring import all_methods, trouble, with_error, worst_loss

import klweights as klw

TERMS = ["x1", "x2", "x3", "x4", "x5"]
SLOPES = {"none": [0, 0, 0, 0, 0], "sparse": [0.8, 0, 0, 0, 0], "dense": [0.3] * 5}
CORRELATION = 0.5
N_ROWS = 25
REFERENCE = "SpikeAndSlab"
SHOWN = [
    "Bootstrap",
    "Bootstrap resampled",
    "Akaike",
    "Bootstrap on posteriors",
    "SpikeAndSlab on fits",
    "SpikeAndSlab",
]


class PosteriorWeightsOnFits:
    """The weights of `SpikeAndSlab`, with the components of `Bootstrap`."""

    def infer(self, problem: klw.Problem, rng: np.random.Generator) -> klw.Inference:
        weights = klw.SpikeAndSlab().infer(problem, rng).weights
        return klw.FixedWeights(weights).infer(problem, rng)


@dataclass(frozen=True)
class BootstrapWeightsOnPosteriors:
    """The weights of `Bootstrap`, with the components of `SpikeAndSlab`."""

    n_resamples: int

    def infer(self, problem: klw.Problem, rng: np.random.Generator) -> klw.Inference:
        wanted = klw.Bootstrap(n_resamples=self.n_resamples).infer(problem, rng).weights
        evidence = klw.SpikeAndSlab().infer(problem, rng).weights  # in proportion
        # The prior under which the posterior probabilities are the wanted weights.
        prior = wanted / evidence
        return klw.SpikeAndSlab(prior_weights=prior / prior.sum()).infer(problem, rng)


def full_model(x: Any, hypotheses: dict[str, Any]) -> np.ndarray:
    """All weight on the last hypothesis, which has every term."""
    return np.eye(len(hypotheses))[-1]


def methods(n_resamples: int) -> dict[str, Any]:
    return all_methods(n_resamples) | {
        "Akaike AICc": klw.Akaike("aicc"),
        "Full model": full_model,
        "Bootstrap on posteriors": BootstrapWeightsOnPosteriors(n_resamples),
        "SpikeAndSlab on fits": PosteriorWeightsOnFits(),
    }


def two_groups(n: int, delta: float) -> klw.Scenario:
    """Equal groups, whose means lie `delta` standard errors of their difference apart."""
    difference = 2 * delta / n**0.5
    mean = klw.linear("0 + group", where=f"group[a] = 0, group[b] = {difference}")
    hypotheses = {"same": klw.Normal(), "differ": klw.Normal(mu=klw.linear("group"))}
    return klw.Scenario(klw.Normal(mu=mean, sigma=1), hypotheses, n, {"group": ["a", "b"]})


def covariates() -> pd.DataFrame:
    """Rows whose own means are 0, variances 1 and correlations `CORRELATION`, exactly."""
    draws = np.random.default_rng(SEED).normal(size=(N_ROWS, len(TERMS)))
    orthonormal = np.linalg.qr(draws - draws.mean(axis=0)).Q
    covariance = CORRELATION + (1 - CORRELATION) * np.eye(len(TERMS))
    root = np.linalg.cholesky(N_ROWS * covariance, upper=True)
    return pd.DataFrame(orthonormal @ root, columns=TERMS)


def selection(n: int, truth: str) -> klw.Scenario:
    slopes = [f"{term} = {slope}" for term, slope in zip(TERMS, SLOPES[truth], strict=True)]
    mean = klw.linear(" + ".join(TERMS), where=", ".join(["Intercept = 0", *slopes]))
    hypotheses = klw.subsets(klw.Normal, mu=TERMS)
    return klw.Scenario(klw.Normal(mu=mean, sigma=1), hypotheses, n, covariates())


def mean_inclusion(weight: xr.DataArray) -> pd.DataFrame:
    """Over the data sets, and over the terms that a truth has or that are idle in it."""
    names = weight["hypothesis"]
    has_term = xr.concat([names.str.contains(term) for term in TERMS], "term")
    inclusion = xr.dot(weight.mean("replicate"), has_term)
    is_true = xr.DataArray(pd.DataFrame(SLOPES) != 0, dims=("term", "truth"))
    means = {
        "true": inclusion.where(is_true).mean("term"),
        "idle": inclusion.where(~is_true).mean("term"),
    }
    return xr.Dataset(means).reset_coords(drop=True).to_dataframe(["n", "procedure", "truth"])


def report(run: Run, name: str, runs: xr.Dataset, axis: str) -> pd.DataFrame:
    """Write a study's results, table and figure, and return its worst losses in n × KL."""
    run.csv(f"regressions-{name}", klw.expected_kl(runs, REFERENCE).to_dataframe())
    scaled = runs.assign(kl=runs["kl"] * runs["n"])
    summary = klw.expected_kl(scaled).to_dataframe(["n", "procedure", axis])
    cells = with_error(summary["kl"], summary["kl_mcse"]).unstack(axis, sort=False)
    run.table(f"regressions-{name}", cells.rename(columns=lambda value: f"{axis} = {value}"))

    axes = klw.plot_expected_kl(scaled, x=axis, reference=REFERENCE, methods=SHOWN, ci_prob=0.95)
    first = np.ravel(axes)[0]
    first.set_ylabel(f"n × expected KL,\nless that of {REFERENCE}")
    run.figure(f"regressions-{name}", first.figure)
    return worst_loss(scaled["kl"])


def regressions(run: Run) -> None:
    pairs = klw.sweep(
        two_groups, n=run.size([20, 100], [20]), delta=run.size([0, 1, 2, 3, 4, 6], [0, 3])
    )
    subsets = klw.sweep(
        selection, n=run.size([25, 100], [25]), truth=run.size(list(SLOPES), ["sparse"])
    )
    compared = methods(run.size(100, 10))
    groups = run.simulate(pairs, compared, 200)
    selections = run.simulate(subsets, compared, 80)
    run.table("regressions-trouble", trouble(groups, selections))

    by_study = {
        "two groups": report(run, "groups", groups, "delta"),
        "selection": report(run, "selection", selections, "truth"),
    }
    losses = pd.concat(by_study, names=["study"])
    run.csv("regressions-worst", losses)
    cells = with_error(losses["worst loss"], losses["se"]) + " (" + losses["where"] + ")"
    order = by_study["selection"].index
    run.table("regressions-worst", cells.unstack("study").loc[order, list(by_study)])

    inclusion = mean_inclusion(selections["weight"])
    run.csv("regressions-inclusion", inclusion)
    wide = inclusion.unstack("truth", sort=False).dropna(axis="columns")
    wide.columns = [f"{truth}: {kind} terms" for kind, truth in wide.columns]
    run.table("regressions-inclusion", wide, 2)


if __name__ == "__main__":
    main(regressions)
