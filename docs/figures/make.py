"""Draws the figures of the README and docs/plots.md: python docs/figures/make.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import klweights as klw

HERE = Path(__file__).parent
TAILS = {
    "Gumbel": klw.GEV(xi=0),
    "Frechet": klw.GEV(xi=klw.above(0)),
    "Weibull": klw.GEV(xi=klw.below(0)),
}
GROUPS = {
    "same": klw.Normal(),
    "ordered": klw.Normal(mu=klw.linear("group", where="group[trt1] < group[ctrl] < group[trt2]")),
    "different": klw.Normal(mu=klw.linear("group")),
}


def save(name, drawn, dpi=100):
    np.ravel(drawn)[0].figure.savefig(HERE / f"{name}.png", dpi=dpi)


def scenario(xi, n):
    return klw.Scenario(klw.GEV(mu=3, sigma=1, xi=xi), TAILS, n)


def draw_groups():
    plants = klw.read_table(HERE.parents[1] / "examples" / "plants.csv")
    methods = klw.default_methods(engine="quadrature")
    tree = klw.compare("weight", GROUPS, methods, data=plants, rng=1, folds=None)
    figure = plt.figure(figsize=(10.995, 5.0), layout="constrained")  # as wide as weights.png
    left, right = figure.subfigures(1, 2, width_ratios=[1, 2.12])
    klw.plot_response(tree, ax=left).set_ylabel("Dry weight of a plant")
    klw.plot_weights(tree, ax=right)
    figure.savefig(HERE / "groups.png", dpi=100)


if __name__ == "__main__":
    draw_groups()
    tree = klw.compare(
        klw.read_column(HERE.parents[1] / "examples" / "portpirie.csv"), TAILS, rng=1, folds=None
    )
    save("weights", klw.plot_weights(tree), dpi=130)
    save("overview", klw.plot_overview(tree), dpi=85)
    save("parameter", klw.plot_parameter(tree))
    methods = {
        "Bootstrap": klw.Bootstrap(n_resamples=60),
        "Akaike": klw.Akaike(),
        "SpikeAndSlab": klw.SpikeAndSlab(),
    }
    scenarios = klw.sweep(scenario, xi=[-0.4, -0.2, 0, 0.2, 0.4], n=[30, 100])
    runs = klw.simulate(scenarios, methods | {"PlugIn": klw.PlugIn()}, n_replicates=100, rng=1)
    save("expected-kl", klw.plot_expected_kl(runs))
