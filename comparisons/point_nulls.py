"""Study 3: every method by expected KL for a point null, at m = 1 and m = n."""

import pandas as pd
import xarray as xr
from common import SHIFT, Run, main
from scipy import stats
from scoring import all_methods, by_method, trouble, with_error, worst_loss

import klweights as klw

DELTAS = [0, 1, 2, 3, 4, 6]
SHOWN = [
    "Bootstrap",
    "Bootstrap resampled",
    "Bootstrap m=n",
    "Regularized",
    "Stacking",
    "Harris",
    "SpikeAndSlab",
]


def normal(n: int, delta: float) -> klw.Scenario:
    """In every model, the true mean lies `delta` standard errors above the null's."""
    return klw.Scenario(klw.Normal(mu=delta / n**0.5, sigma=1), SHIFT, n)


def other(model: str, delta: float, n: int = 30) -> klw.Scenario:
    step = delta / n**0.5
    p = 0.3 + step * (0.3 * 0.7 / 10) ** 0.5
    truth, null, effect = {
        "Poisson": (klw.Poisson(mu=3 + step * 3**0.5), klw.Poisson(mu=3), klw.Poisson()),
        "Binomial": (klw.Binomial(n=10, p=p), klw.Binomial(n=10, p=0.3), klw.Binomial(n=10)),
        "Student t": (
            stats.t(5, loc=step, scale=0.6**0.5),
            klw.Normal(mu=0),
            klw.Normal(),
        ),  # variance 1
    }[model]
    return klw.Scenario(truth, {"null": null, "effect": effect}, n)


def on_one_scale(runs: xr.Dataset, n: xr.DataArray | int) -> xr.Dataset:
    """KL for n future values is of order 1, and so is n times KL for one."""
    kl = runs["kl"]
    return runs.assign(kl=kl.where(kl["m"] == "n", kl * n))


def draw(run: Run, name: str, runs: xr.Dataset) -> None:
    axes = klw.plot_expected_kl(runs, x="delta", methods=SHOWN, ci_prob=0.95)
    for ax in axes:
        ax.set(xlabel="δ", ylabel=ax.get_ylabel() and "Expected KL × n / m")
    run.figure(name, axes[0].figure)


def point_nulls(run: Run) -> None:
    count = run.size(200, 10)
    deltas = run.size(DELTAS, [0, 3])
    methods = all_methods(count)
    sizes = run.size([10, 30, 100], [30])
    models = ["Poisson", "Binomial", "Student t"]
    normals = run.simulate(klw.sweep(normal, n=sizes, delta=deltas), methods, 1000, m=[1, "n"])
    others = run.simulate(klw.sweep(other, model=models, delta=deltas), methods, 400, m=[1, "n"])
    run.csv("nulls-normal", klw.expected_kl(normals, "SpikeAndSlab").to_dataframe())
    run.csv("nulls-other", klw.expected_kl(others, "SpikeAndSlab").to_dataframe())
    run.table("nulls-trouble", trouble(normals, others))

    normals = on_one_scale(normals, normals["n"])
    others = on_one_scale(others, 30)
    draw(run, "nulls-normal", normals)
    draw(run, "nulls-other", others)
    groups = {"Normal": normals["kl"]} | {
        model: others["kl"].sel(model=model, drop=True) for model in models
    }
    for m in normals["m"].values:
        largest = normals["kl"].sel(m=m, n=sizes[-1], drop=True)
        run.table(f"nulls-kl-{m}", by_method(largest.mean("replicate", skipna=False), "delta"), 2)
        losses = pd.concat(
            {name: worst_loss(kl.sel(m=m, drop=True)) for name, kl in groups.items()},
            names=["model"],
        )
        run.csv(f"nulls-worst-{m}", losses)
        cells = with_error(losses["worst loss"], losses["se"])
        run.table(
            f"nulls-worst-{m}", cells.unstack("model").loc[losses.loc["Normal"].index, list(groups)]
        )

    weight = normals["weight"].sel(hypothesis="null", n=sizes[-1], drop=True)
    means = by_method(weight.mean("replicate"), "delta")
    null_true = weight.sel(delta=0, drop=True)
    for level in (0.5, 0.1):
        means[f"below {level} at delta = 0"] = (
            (null_true < level).mean("replicate").to_series().map("{:.1%}".format)
        )
    run.table("nulls-weights", means, 2)


if __name__ == "__main__":
    main(point_nulls)
