"""Data and hypotheses that many tests share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import klweights as klw

ROOT = Path(__file__).parents[1]
TAILS = {
    "Gumbel": klw.GEV(xi=0),
    "Frechet": klw.GEV(xi=klw.above(0)),
    "Weibull": klw.GEV(xi=klw.below(0)),
}
SHIFT = {"null": klw.Normal(mu=0, sigma=1), "effect": klw.Normal(sigma=1)}
GROUPS = {
    "same": klw.Normal(),
    "ordered": klw.Normal(mu=klw.linear("group", "group[trt1] < group[ctrl] < group[trt2]")),
    "different": klw.Normal(mu=klw.linear("group")),
}
ARMS = {"same": klw.Binomial(n="trials"), "differ": klw.Binomial(n="trials", p=klw.linear("arm"))}
TRENDS = {
    "steady": klw.GEV(),
    "rising": klw.GEV(mu=klw.linear("year", where="year > 0")),
    "both": klw.GEV(mu=klw.linear("year + soi")),
}


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def example(name):
    """The last column of an example file, without its missing values."""
    lines = (ROOT / "examples" / f"{name}.csv").read_text().split()[1:]
    return np.array([float(cell) for line in lines if (cell := line.split(",")[-1]) != "NA"])


def table(name):
    return pd.read_csv(ROOT / "examples" / f"{name}.csv")


def normal_with_t(n, t, seed=0):
    """Normal values with variance exactly 1 and √n × mean exactly t."""
    z = np.random.default_rng(seed).normal(size=n)
    return (z - z.mean()) / z.std() + t / np.sqrt(n)
