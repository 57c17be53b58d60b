"""Study 7: weights crossed with components, on GEV tails, point nulls and regressions."""

import copy
import dataclasses
from typing import Any

import gev_tails
import numpy as np
import pandas as pd
import point_nulls
import regressions
import xarray as xr
from common import Run, legend_below, main, panels
from scoring import trouble, with_error, worst_loss

import klweights as klw
from klweights.bayes.components import with_components

DEFAULT = "Bootstrap, integrated"
REFERENCE = "SpikeAndSlab, posterior"
PAIRS = [
    ("Bootstrap, full", "SpikeAndSlab, full"),
    (DEFAULT, "SpikeAndSlab, integrated"),
    (DEFAULT, "Bootstrap, full"),
    (DEFAULT, "Bootstrap, resampled"),
    (DEFAULT, REFERENCE),
]
SHOWN = [
    DEFAULT,
    "Bootstrap, full",
    "Bootstrap, resampled",
    "IntegratedStacking, integrated",
    "PseudoBMA, integrated",
]


def infer_once(method: Any, problem: klw.Problem, rng: np.random.Generator) -> klw.Inference:
    """What the method alone gives from this state of `rng`, computed once for a data set."""
    return problem.shared(method, lambda: method.infer(problem, copy.deepcopy(rng)))


@dataclasses.dataclass(frozen=True)
class Crossed:
    """A method with another `components`. It spares finding the same weights again."""

    method: Any
    components: str

    def infer(self, problem: klw.Problem, rng: np.random.Generator) -> klw.Inference:
        return with_components(problem, infer_once(self.method, problem, rng), self.components)


@dataclasses.dataclass(frozen=True)
class MeanWeights:
    """The mean of some methods' weights, on integrated components."""

    methods: tuple[Any, ...]

    def infer(self, problem: klw.Problem, rng: np.random.Generator) -> klw.Inference:
        each = [infer_once(method, problem, rng).weights for method in self.methods]
        return klw.FixedWeights(np.mean(each, axis=0), components="integrated").infer(problem, rng)


def methods(n_resamples: int) -> dict[str, Any]:
    """Labelled by their weights, then their components."""
    bootstrap = klw.Bootstrap(n_resamples=n_resamples)
    stacking = klw.IntegratedStacking(n_resamples=n_resamples)
    pseudo_bma = klw.PseudoBMA(n_resamples=n_resamples)
    weights = {
        "Bootstrap": bootstrap,
        "Bootstrap m=n": klw.Bootstrap(n_resamples=n_resamples, m="n"),
        "Akaike": klw.Akaike(),
        "SpikeAndSlab": klw.SpikeAndSlab(),
        "IntegratedStacking": stacking,
        "PseudoBMA": pseudo_bma,
    }
    crossed = {
        f"{name}, {kind}": Crossed(method, kind)
        for kind in ("full", "integrated")
        for name, method in weights.items()
    }
    return crossed | {
        "IntegratedStacking + PseudoBMA, integrated": MeanWeights((stacking, pseudo_bma)),
        "Bootstrap + PseudoBMA, integrated": MeanWeights((bootstrap, pseudo_bma)),
        "Bootstrap, resampled": dataclasses.replace(bootstrap, components="resampled"),
        "SpikeAndSlab, posterior": Crossed(klw.SpikeAndSlab(), "posterior"),
    }


def point_null(n: int, delta: float) -> klw.Scenario:
    """The Normal mean of study 3, with σ estimated."""
    hypotheses = {"null": klw.Normal(mu=0), "effect": klw.Normal()}
    return dataclasses.replace(point_nulls.normal(n, delta), hypotheses=hypotheses)


def simulate(run: Run) -> dict[str, xr.Dataset]:
    compared = methods(run.size(100, 10))

    def study(scenario: Any, n_replicates: int, **axes: list[Any]) -> xr.Dataset:
        cells = {name: run.size(values, values[:1]) for name, values in axes.items()}
        return run.simulate(klw.sweep(scenario, **cells), compared, n_replicates)

    deltas = point_nulls.DELTAS
    return {
        "GEV tails": study(gev_tails.scenario, 300, n=[20, 50, 100], xi=[-0.4, -0.2, 0, 0.2, 0.4]),
        "point null": study(point_null, 400, n=[10, 30, 100], delta=deltas),
        "two groups": study(regressions.two_groups, 200, n=[20, 100], delta=deltas),
        "selection": study(regressions.selection, 100, n=[25, 100], truth=list(regressions.SLOPES)),
    }


def by_cell(summary: xr.Dataset) -> pd.DataFrame:
    """With one name, "truth", for the axis that is `xi`, δ or the slopes."""
    frame = summary.reset_coords(drop=True).to_dataframe()
    return frame.rename_axis(index={"xi": "truth", "delta": "truth"})


def report_losses(run: Run, scaled: dict[str, xr.Dataset]) -> None:
    by_study = {name: worst_loss(runs["kl"]) for name, runs in scaled.items()}
    losses = pd.concat(by_study, names=["study"])
    run.csv("components-worst", losses)
    cells = with_error(losses["worst loss"], losses["se"]).replace("inf ± nan", "∞")
    overall = losses["worst loss"].groupby("procedure").max().sort_values()
    table = cells.unstack("study").loc[overall.index, list(scaled)]
    run.table("components-worst", table.assign(all=overall), 2)


def differences(runs: xr.Dataset, method: str, other: str) -> pd.DataFrame:
    summary = klw.expected_kl(runs, other).sel(procedure=method, drop=True)
    return by_cell(summary[["kl_diff", "kl_diff_mcse"]])


def tally(cells: pd.DataFrame) -> str:
    """The cells won and lost by two standard errors, or by an infinite KL, and the rest."""
    margin = 2 * cells["kl_diff_mcse"].fillna(0)
    won = (cells["kl_diff"] < -margin).sum()
    lost = (cells["kl_diff"] > margin).sum()
    return f"{won} / {len(cells) - won - lost} / {lost}"


def report_pairs(run: Run, scaled: dict[str, xr.Dataset]) -> None:
    keys = ["method", "against", "study"]
    each = {
        (*pair, name): differences(runs, *pair) for pair in PAIRS for name, runs in scaled.items()
    }
    pairs = pd.concat(each, names=keys)
    run.csv("components-pairs", pairs)
    tallies = pairs.groupby(keys).apply(tally)
    run.table("components-pairs", tallies.unstack("study").loc[PAIRS, list(scaled)])


def draw(run: Run, scaled: dict[str, xr.Dataset]) -> None:
    n_columns = max(runs.sizes["n"] for runs in scaled.values())
    figure, axes = panels(len(scaled), n_columns, squeeze=False)
    for row, (name, runs) in zip(axes, scaled.items(), strict=True):
        for ax, n in zip(row, runs["n"].values, strict=False):
            cells = runs.sel(n=n, drop=True)
            klw.plot_expected_kl(
                cells, reference=REFERENCE, methods=SHOWN, ci_prob=0.95, ax=ax, legend=False
            )
            ax.set(title=f"{name}, n = {n}", ylabel="")
        row[0].set_ylabel("n × expected KL,\nless that of SpikeAndSlab")
        for spare in row[runs.sizes["n"] :]:
            spare.remove()
    legend_below(figure, axes[-1, 0], 3)
    run.figure("components", figure)


def components(run: Run) -> None:
    studies = simulate(run)
    summaries = {name: by_cell(klw.expected_kl(runs, REFERENCE)) for name, runs in studies.items()}
    run.csv("components", pd.concat(summaries, names=["study"]))
    run.table("components-trouble", trouble(*studies.values()))
    excess = differences(studies["GEV tails"], DEFAULT, REFERENCE)
    cells = with_error(excess["kl_diff"], excess["kl_diff_mcse"], digits=4).unstack("truth")
    run.table("components-gev", cells.rename(columns=lambda xi: f"xi = {xi:g}"))

    scaled = {name: runs.assign(kl=runs["kl"] * runs["n"]) for name, runs in studies.items()}
    report_losses(run, scaled)
    report_pairs(run, scaled)
    draw(run, scaled)


if __name__ == "__main__":
    main(components)
