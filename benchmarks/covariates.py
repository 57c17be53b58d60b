"""Hypotheses with covariates, small and large, on one core."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import duration, header, row, run, seconds
from processes import COMMAND
from scipy import special

import klweights as klw

SIZES = (100, 10_000)
TERMS = [f"x{i}" for i in range(10)]
METHODS = {
    "Bootstrap": klw.Bootstrap(),
    "m = n": klw.Bootstrap(m="n"),
    "SpikeAndSlab": klw.SpikeAndSlab(),
}


def simulate(n, rng):
    table = pd.DataFrame(rng.normal(size=(n, len(TERMS))), columns=TERMS)
    signal = (2 * table.x0 + table.x1) / np.sqrt(n)
    return table.assign(
        group=np.resize(list("abcd"), n),
        site=np.arange(n) % 20,
        y=signal + rng.normal(size=n),
        event=rng.binomial(1, special.expit(2 * signal)),
        count=rng.poisson(np.exp(1 + signal / 2)),
        peak=signal + rng.gumbel(size=n),
    )


def nested(family, name, **known):
    return [family(**{name: klw.linear(terms)}, **known) for terms in ("1", "x0", "x0 + x1 + x2")]


def analyses():
    order = "group[a] < group[b] < group[c] < group[d]"
    ordered = [
        klw.Normal(),
        *(klw.Normal(mu=klw.linear("group", where)) for where in (order, None)),
    ]
    return {
        "Normal, three nested models": ("y", nested(klw.Normal, "mu")),
        "logistic, the same": ("event", nested(klw.Binomial, "p", n=1)),
        "Poisson, the same": ("count", nested(klw.Poisson, "mu")),
        "four groups: same, ordered, different": ("y", ordered),
        "GEV, steady against a trend": ("peak", [klw.GEV(), klw.GEV(mu=klw.linear("x0"))]),
        "Poisson, 20 groups": ("count", [klw.Poisson(), klw.Poisson(mu=klw.linear("C(site)"))]),
        "Normal, the 32 subsets of five terms": ("y", klw.subsets(klw.Normal, mu=TERMS[:5])),
    }


def timed(column, hypotheses, table):
    return [
        duration(seconds(klw.weigh, column, hypotheses, method, data=table, n_jobs=1, budget=0.2))
        for method in METHODS.values()
    ]


def command(table, column, hypotheses):
    listed = hypotheses.values() if isinstance(hypotheses, dict) else hypotheses
    options = [word for hypothesis in listed for word in ("-H", hypothesis)]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        arguments = *COMMAND, "weigh", path, "--column", column, "--jobs", 1, *options
        return duration(seconds(run, *arguments, budget=0.2))


def main(rng):
    small, large = (simulate(n, rng) for n in SIZES)
    header(" / ".join(f"n = {n:,}" for n in SIZES), *METHODS, "`klweights weigh`")
    for name, (column, hypotheses) in analyses().items():
        times = [timed(column, hypotheses, table) for table in (small, large)]
        row(name, *map(" / ".join, zip(*times, strict=True)), command(small, column, hypotheses))
    every = klw.subsets(klw.Normal, mu=TERMS)
    row(
        "Normal, the 1,024 subsets of ten terms, n = 200",
        *timed("y", every, simulate(200, rng)),
        "",
    )
    trials = {"arm": ["a", "b"], "wins": [120_000, 121_000], "trials": [10**6] * 2}
    arms = [klw.Binomial(n="trials"), klw.Binomial(n="trials", p=klw.linear("arm"))]
    row("two arms of a million trials", *timed("wins", arms, trials), "")
