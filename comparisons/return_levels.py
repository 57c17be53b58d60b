"""Study 6: how often return levels are passed, and how often their intervals hold the truth."""

import importlib.util
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import SEED, Run, main, tails
from joblib import Parallel, delayed
from scipy import stats

import klweights as klw

PERIODS = np.array([10, 100])
FAMILIES = {
    "GEV": klw.GEV(),
    "LogNormal": klw.LogNormal(),
    "Gamma": klw.Gamma(),
    "Weibull": klw.Weibull(),
}
MEMBERS = {
    "GEV": stats.genextreme(-0.1, 100, 25),
    "LogNormal": stats.lognorm(0.5, scale=100),
    "Gamma": stats.gamma(4, scale=25),
    "Weibull": stats.weibull_min(2.5, scale=100),
}
TRENDS = {
    "steady": klw.GEV(),
    "rising": klw.GEV(mu=klw.linear("time", where="time > 0")),
    "falling": klw.GEV(mu=klw.linear("time", where="time < 0")),
}


class Cell(NamedTuple):
    """Values are the truth's plus `rise` × time, and the levels are those at the last time, 0."""

    truth: Any
    hypotheses: dict[str, Any]
    n: int
    rise: float = 0.0
    has_peer: bool = False


def peer_level(x: np.ndarray) -> float:
    from fitdistcp import genextreme

    return genextreme.ppf(x, [1 - 1 / PERIODS[-1]])["cp_quantiles"][0]


def one_data_set(cell: Cell, rng: np.random.Generator) -> dict[str, float]:
    time = np.linspace(-1, 0, cell.n)
    x = cell.truth.rvs(cell.n, random_state=rng) + cell.rise * time
    # Every frequentist method gives the same level and interval, and this one is the quickest.
    fit = klw.weigh(x, cell.hypotheses, klw.Akaike(), data={"time": time})
    levels = fit.return_levels(PERIODS, at={"time": 0})
    true = cell.truth.isf(1 / PERIODS)
    covers = (levels["lower"].values <= true) & (true <= levels["upper"].values)
    outcomes = {f"covers, T = {period}": own for period, own in zip(PERIODS, covers, strict=True)}
    outcomes["above upper"] = true[-1] > levels["upper"].values[-1]
    outcomes["passed"] = cell.truth.sf(levels["return_level"].values[-1])
    outcomes["Akaike's mixture"] = cell.truth.sf(levels["mixture"].values[-1])
    if cell.has_peer:
        outcomes["fitdistcp"] = cell.truth.sf(peer_level(x))
    return outcomes


def summarise(cell: Cell, count: int, seed: np.random.SeedSequence) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rows = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(count):
            try:
                rows.append(one_data_set(cell, rng))
            except ValueError:
                continue
    outcomes = 100 * pd.DataFrame(rows).astype(float)
    means = outcomes.mean(skipna=False).to_dict()
    return means | {"se of passed": outcomes["passed"].sem(), "refused": count - len(rows)}


def study(run: Run, name: str, axes: list[str], cells: dict[tuple[Any, ...], Cell]) -> None:
    seeds = np.random.SeedSequence([SEED, *name.encode()]).spawn(len(cells))
    count = run.size(1000, 3)
    jobs = map(delayed(summarise), cells.values(), [count] * len(cells), seeds)
    table = pd.DataFrame(Parallel(run.n_jobs)(jobs), pd.MultiIndex.from_tuples(cells, names=axes))
    run.csv(f"levels-{name}", table)
    run.table(f"levels-{name}", table, 2)


def return_levels(run: Run) -> None:
    has_peer = importlib.util.find_spec("fitdistcp") is not None
    shapes = run.size([-0.3, -0.15, 0, 0.15, 0.3], [0.0])
    sizes = run.size([20, 50, 100], [20])
    trends = {
        (n, xi, rise): Cell(stats.genextreme(-xi), TRENDS, n, rise)
        for n in run.size([30, 70], [30])
        for xi, rise in ((-0.2, 0.0), (0.2, 1.5))
    }
    study(run, "trend", ["n", "xi", "rise"], trends)
    mixed = {
        (n, name): Cell(truth, FAMILIES, n)
        for n in run.size([20, 50], [20])
        for name, truth in MEMBERS.items()
    }
    study(run, "mixed", ["n", "truth"], mixed)
    steady = {
        (n, xi): Cell(stats.genextreme(-xi), tails(), n, has_peer=has_peer)
        for n in sizes
        for xi in shapes
    }
    study(run, "gev", ["n", "xi"], steady)


if __name__ == "__main__":
    main(return_levels)
