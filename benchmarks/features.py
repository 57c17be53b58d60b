"""Everything else, small and large, on GEV data and all cores."""

import io
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from measure import TAILS, duration, header, row, run, seconds
from processes import COMMAND

import klweights as klw

SIZES = (100, 10_000)


def draw(plot, tree):
    np.ravel(plot(tree))[0].figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def integrated(x):
    """A new result, which has not yet computed its components."""
    return klw.weigh(x, TAILS, klw.Akaike(components="integrated"))


def features(x, folder):
    truth = klw.GEV(mu=0, sigma=1, xi=0)
    table = folder / "x.csv"
    saved = folder / "x.nc"
    np.savetxt(table, x, header="level", comments="")
    methods = klw.default_methods(engine="quadrature")
    tree = klw.compare(x, TAILS, methods, rng=1, folds=None)
    fit = klw.result(tree, "Bootstrap")
    harris = klw.result(tree, "Harris")
    q = np.linspace(0.001, 0.999, 100)
    return {
        "`weigh`": lambda: klw.weigh(x, TAILS, rng=1),
        "`klweights weigh`": lambda: run(*COMMAND, "weigh", table, "--gev"),
        "`compare` by quadrature, no folds": lambda: klw.compare(
            x, TAILS, methods, rng=1, folds=None
        ),
        "`compare` by quadrature, ten folds": lambda: klw.compare(x, TAILS, methods, rng=1),
        "`logpdf` of the data, 1,000 components": lambda: harris.predictive.logpdf(x),
        "`ppf` of 100 values, 1,000 components": lambda: harris.predictive.ppf(q),
        "`kl_divergence`, 3 components": lambda: klw.kl_divergence(truth, fit.predictive),
        "`kl_divergence`, 1,000 components": lambda: klw.kl_divergence(truth, harris.predictive),
        "`kl_divergence`, 3 components, m = 100": lambda: klw.kl_divergence(
            truth, fit.predictive, m=100
        ),
        "`Akaike`, and integrated components": lambda: integrated(x).predictive.sf(0),
        "`Akaike`, and `return_levels` for 3 periods": lambda: integrated(x).return_levels(
            [10, 100, 1000]
        ),
        "`PseudoBMA`": lambda: klw.weigh(x, TAILS, klw.PseudoBMA(), rng=1),
        "`classical_evidence`": lambda: klw.classical_evidence(x, TAILS, rng=1),
        "`goodness_of_fit` of `Stacking`": lambda: klw.goodness_of_fit(
            klw.result(tree, "Stacking"), rng=1
        ),
        "`read_column`": lambda: klw.read_column(table),
        "`save` of a comparison": lambda: klw.save(tree, saved),
        "`load`": lambda: klw.load(saved),
        "`plot_weights` to PNG": lambda: draw(klw.plot_weights, tree),
        "`plot_overview` to PNG": lambda: draw(klw.plot_overview, tree),
    }


def main(rng):
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder:
        columns = [
            {
                name: duration(seconds(work, budget=0.2))
                for name, work in features(rng.gumbel(size=n), Path(folder)).items()
            }
            for n in SIZES
        ]
    header("feature", *(f"n = {n:,}" for n in SIZES))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
