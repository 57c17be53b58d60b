"""The comparison studies run, and the findings page agrees with the committed results."""

import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import integrate, special, stats
from support import ROOT

import klweights as klw

FOLDER = ROOT / "comparisons"
TABLE = re.compile(r"<!-- table (\S+) -->\n(.*?)<!-- end -->", re.DOTALL)


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


def script(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


def written(folder):
    return {
        path.relative_to(folder)
        for part in ("results", "figures")
        for path in (folder / part).iterdir()
    }


def test_quick_run_writes_every_table_result_and_figure(tmp_path, monkeypatch):
    page = (FOLDER / "README.md").read_text(encoding="utf-8")
    blank = TABLE.sub(r"<!-- table \1 -->\n<!-- end -->", page)
    (tmp_path / "README.md").write_text(blank, encoding="utf-8")
    monkeypatch.setattr(
        sys, "argv", ["run_all.py", "--quick", "--jobs", "1", "--out", str(tmp_path)]
    )
    runpy.run_path(str(FOLDER / "run_all.py"), run_name="__main__")

    filled = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert [name for name, table in TABLE.findall(filled) if "| --- |" not in table] == []
    assert TABLE.sub("", filled) == TABLE.sub("", page)
    assert written(tmp_path) == written(FOLDER)
    assert all(f"({path.as_posix()})" in page for path in written(FOLDER) if path.suffix == ".png")
    for name in (
        "nulls-normal",
        "nulls-other",
        "gev",
        "regressions-groups",
        "regressions-selection",
        "components",
    ):
        results = pd.read_csv(tmp_path / "results" / f"{name}.csv")
        assert (results["failures"] == 0).all()
        assert (results["kl"] >= 0).all()
    assert (FOLDER / "README.md").read_text(encoding="utf-8") == page


def test_the_study_of_the_goodness_of_fit_test_runs():
    study = script("goodness_size")
    shares = {name: study["outcomes"](*case, 2) for name, case in study["CASES"].items()}
    assert shares["the same, rounded to whole cm"].tolist() == [0, 0, 100]
    page = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
    assert [name for name in shares if f"| {name} |" not in page] == []


def test_a_table_needs_its_place_on_the_page(tmp_path):
    (tmp_path / "README.md").write_text("No markers.")
    with pytest.raises(ValueError, match="one place for the table lost"):
        script("common")["Run"](tmp_path, True, 1).table("lost", pd.DataFrame({"a": [1.0]}))


def test_one_infinite_replicate_makes_the_worst_loss_infinite():
    values = [[[1, 1, 1], [2, 2, 2], [0.5, 0.5, np.inf]], [[4, 4, 4], [2, 2, 2], [1.5, 1.5, 1.5]]]
    kl = xr.DataArray(
        values, {"n": [20, 50], "procedure": ["a", "b", "c"]}, ("n", "procedure", "replicate")
    )
    worst_loss = script("scoring")["worst_loss"]
    by_mean = worst_loss(kl)
    assert list(by_mean["worst loss"].items()) == [("b", 1), ("a", 2.5), ("c", np.inf)]
    assert by_mean["where"].tolist() == ["n = 20", "n = 50", "1 of 2 cells"]
    assert worst_loss(kl, np.median)["worst loss"].to_dict() == {"c": 0, "b": 1.5, "a": 2.5}


def test_limits_agree_with_simulation():
    z = np.random.default_rng(0).normal(size=1_000_000)
    limit_weight = script("thesis_composite")["limit_weight"]
    at_fixed_delta = script("thesis_simple")["limit_at_fixed_delta"]
    for value in (0.5, 1.96, 4):
        assert limit_weight(value) == pytest.approx(
            np.minimum(1, (z + value) ** -2).mean(), abs=0.002
        )
        assert at_fixed_delta(value) == pytest.approx(
            np.clip(1 - 2**0.5 * z / value, 0, 1).mean(), abs=0.002
        )


def test_squared_bridge_distribution():
    cdf = script("empirical_processes")["squared_bridge_cdf"]
    assert integrate.quad(lambda x: 1 - cdf(np.array([x]))[0], 0, 5)[0] == pytest.approx(1 / 6)
    test = stats.cramervonmises(np.random.default_rng(0).random(5000), "uniform")
    assert 1 - cdf(np.array([test.statistic]))[0] == pytest.approx(test.pvalue, abs=0.001)


def findings():
    return (FOLDER / "README.md").read_text(encoding="utf-8")


def table_on_page(name):
    lines = dict(TABLE.findall(findings()))[name].strip().splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return pd.DataFrame(rows, columns=header).set_index(header[0])


def claim(pattern):
    """What the page's prose puts in the pattern's groups."""
    return re.search(pattern, " ".join(findings().split())).groups()


@pytest.mark.parametrize("m", ["1", "n"])
def test_the_page_gives_the_results_for_point_nulls(m):
    path = FOLDER / "results" / f"nulls-worst-{m}.csv"
    losses = pd.read_csv(path, index_col=["model", "procedure"])["worst loss"]
    shown = table_on_page(f"nulls-worst-{m}").map(lambda cell: float(cell.split(" ± ")[0]))
    assert shown.unstack().to_dict() == pytest.approx(losses.to_dict(), abs=0.005)
    winners = {
        "Normal": r"\*\*([\w ]+) has the smallest worst-case loss where the model is right",
        "Student t": r"`(\w+)` has the smallest worst-case loss for the Student t truth",
    }
    for model, pattern in winners.items():
        assert claim(pattern) == (losses[model].idxmin(),)


def test_the_page_gives_the_results_for_gev_tails():
    results = pd.read_csv(FOLDER / "results" / "gev-worst.csv", index_col="procedure")
    losses = results["worst loss"]
    shown = table_on_page("gev-worst")["worst loss"].replace("∞", "inf").astype(float)
    assert shown.to_dict() == pytest.approx(losses.to_dict(), abs=1e-4)
    finite = list(losses[np.isfinite(losses)].sort_values().index)
    assert claim(r"`(\w+)` has the smallest worst-case loss\*\*, by the mean") == (finite[0],)
    assert claim(r"By the strict mean it is `(\w+)`") == (finite[1],)
    assert claim(r"`(\w+)` is finite, but by far the worst") == (finite[-1],)
    n_won = results.loc[finite[0], "cells won"]
    assert claim(r"least expected KL in (\d+) of the 15 cells") == (str(n_won),)


def full_model_kl(n, p):
    """The expected KL of a plug-in Normal regression with p coefficients, over its own rows."""
    log_ratio = special.digamma((n - p) / 2) + np.log(2 / n)
    return (log_ratio + (n + p) / (n - p - 2) - 1) / 2


def test_the_kl_of_a_regression_is_that_of_its_least_squares_fit():
    study = script("regressions")
    scenarios = {"dense": study["selection"](50, "dense")}
    runs = klw.simulate(scenarios, {"full": study["full_model"]}, n_replicates=5, rng=1, n_jobs=1)
    design = np.tile(study["covariates"]().assign(intercept=1), (2, 1))
    true_mean = design @ [*study["SLOPES"]["dense"], 0]
    for number, kl in enumerate(runs["kl"].values.ravel()):
        y = klw.replay(runs, scenarios, "dense", number).x
        fitted = design @ np.linalg.lstsq(design, y)[0]
        variance = np.mean((y - fitted) ** 2)
        squared_error = 1 + np.mean((fitted - true_mean) ** 2)
        assert kl == pytest.approx((np.log(variance) + squared_error / variance - 1) / 2)


def test_the_covariates_have_the_stated_moments():
    covariates = script("regressions")["covariates"]()
    (correlation,) = claim(r"with variances 1 and correlations ([\d.]+)")
    expected = np.where(np.eye(5), 1, float(correlation))
    assert covariates.cov(ddof=0).values == pytest.approx(expected)


def test_the_controls_swap_weights_and_components():
    study = script("regressions")
    scenarios = {"pair": study["two_groups"](20, 2)}
    methods = study["methods"](20)
    runs = klw.simulate(scenarios, methods, n_replicates=1, rng=1, n_jobs=1)
    replicate = klw.replay(runs, scenarios, "pair", 0)
    for control, original, mixes_fits in [
        ("Bootstrap on posteriors", "Bootstrap", False),
        ("SpikeAndSlab on fits", "SpikeAndSlab", True),
    ]:
        inference = replicate.weigh(methods[control]).inference
        assert inference.weights == pytest.approx(runs["weight"].sel(procedure=original).squeeze())
        assert all(len(points.theta) == 1 for points in inference.points) == mixes_fits


def regression_results(name, n_labels=3):
    path = FOLDER / "results" / f"regressions-{name}.csv"
    return pd.read_csv(path, index_col=list(range(n_labels)))


def scaled(name, column="kl"):
    """n times a column of the results, with a row for each cell and a column for each method."""
    table = regression_results(name)[column].unstack("procedure")
    return table.mul(table.index.get_level_values("n"), axis=0)


def assert_stated(sentence, *values):
    """The page has this sentence, with the values to two decimals in place of its braces."""
    assert sentence.format(*(f"{value:.2f}" for value in values)) in " ".join(findings().split())


@pytest.mark.parametrize(("name", "p"), [("groups", 2), ("selection", 6)])
def test_the_full_model_has_its_closed_form(name, p):
    full = regression_results(name).xs("Full model", level="procedure")
    exact = full_model_kl(full.index.get_level_values("n").values, p)
    assert (abs(full["kl"] - exact) < 3 * full["kl_mcse"]).all()


@pytest.mark.parametrize("name", ["groups", "selection"])
def test_the_page_tabulates_the_regressions(name):
    shown = table_on_page(f"regressions-{name}").set_index("procedure", append=True)
    means = shown.map(lambda cell: float(cell.split(" ± ")[0]))
    results = scaled(name)
    for (n, method), row in means.iterrows():
        cells = results.loc[int(n), method].rename(lambda value: f"{value}")
        in_order = cells[[column.split(" = ")[1] for column in row.index]]
        assert row.values == pytest.approx(in_order.values, abs=0.0051)


def test_the_page_gives_the_results_for_two_groups():
    kl = scaled("groups")
    lead = kl["Bootstrap"] - kl["SpikeAndSlab"]
    assert_stated("beats `Bootstrap` at every δ**, by {} to {}.", lead[20].min(), lead[20].max())

    on_fits = (kl["SpikeAndSlab on fits"] - kl["Bootstrap"])[20]
    assert on_fits.min().round(2) >= 0
    assert_stated("no better than `Bootstrap`'s, and up to {} worse.", on_fits.max())

    z = (lead / scaled("groups", "kl_diff_mcse")["Bootstrap"])[100]
    clear = claim(r"clearly ahead at δ = (\d) and (\d), and clearly behind at δ = (\d) and (\d)")
    assert list(map(int, clear)) == [*z.index[z < -2], *z.index[z > 2]]


def test_the_page_gives_the_results_for_selection():
    kl = scaled("selection")
    lead = (kl["Bootstrap"] - kl["SpikeAndSlab"]).unstack("n")
    gains = lead.drop("dense").values
    losses = -lead.loc["dense"]
    assert_stated("beats `Bootstrap` by {} to {} with no slope", gains.min(), gains.max())
    assert_stated("loses by {} to {} with a dense one", losses.min(), losses.max())

    on_fits = (kl["Bootstrap"] - kl["SpikeAndSlab on fits"])[100]
    kept = on_fits.drop("dense")
    assert (on_fits / lead[100] > 0.5).all()
    assert_stated("still gains {} to {}, and loses {}.", kept.min(), kept.max(), -on_fits["dense"])


def test_the_page_gives_the_losses_in_regressions():
    results = regression_results("worst", 2)
    groups = results.loc["two groups", "worst loss"]
    selection = results.loc["selection", "worst loss"]
    mean = results["mean loss"].unstack("study")
    pair = ["Bootstrap", "SpikeAndSlab"]
    assert_stated("level: {} for `Bootstrap` and {} for `SpikeAndSlab`", *groups[pair])
    assert_stated("smaller worst loss in selection**, {} against {},", *selection[pair])
    assert_stated("the larger mean loss, {} against {}.", *mean.loc[pair, "selection"])

    assert groups.drop("Full model").idxmax() == "Regularized"
    assert_stated("`Regularized` is level with it there, at {},", selection["Regularized"])
    assert_stated("worst for two groups, at {}.", groups["Regularized"])
    assert set(claim(r"\*\*([\w ]+) has the least mean loss in both")) == set(mean.idxmin())

    costliest = ["PlugIn", "Full model", "Harris"]
    assert set(selection.nlargest(4).index) == {*costliest, "Harris parametric"}
    assert_stated("{} for `PlugIn`, {} for the full model, and {} for", *selection[costliest])
    criteria = selection.filter(like="Akaike")
    assert_stated("AIC, AICc or BIC leaves {} to {}.", criteria.min(), criteria.max())


def test_the_page_gives_the_inclusion():
    inclusion = regression_results("inclusion")
    sparse = inclusion.xs((100, "sparse"), level=("n", "truth"))
    assert_stated("get {} and {} from `Bootstrap`", *sparse.loc["Bootstrap"])
    assert_stated("and {} and {} from `SpikeAndSlab`", *sparse.loc["SpikeAndSlab"])
    harris = inclusion["idle"].xs("Harris", level="procedure")
    assert_stated("whose mean inclusion is {} even for idle terms", harris.min())


@pytest.mark.parametrize("name", ["gev", "trend", "mixed"])
def test_the_page_gives_the_calibration_of_levels(name):
    results = pd.read_csv(FOLDER / "results" / f"levels-{name}.csv")
    covers = results.filter(like="covers").stack()
    assert_stated(f"Coverage is from {covers.min():.1f} to {covers.max():.1f}%")
    assert_stated("passed from {} to {}% of the time", results.passed.min(), results.passed.max())
    shown = table_on_page(f"levels-{name}")["passed"].astype(float)
    assert shown.values == pytest.approx(results.passed.values, abs=0.0051)
    assert not results.refused.any()


DEFAULT = "Bootstrap, integrated"
BAYES = "SpikeAndSlab, posterior"


def crossed_results(name, *labels):
    path = FOLDER / "results" / f"{name}.csv"
    return pd.read_csv(path, index_col=list(labels)).sort_index()


def crossed_losses(column="worst loss"):
    """A row for each method, and a column for each problem."""
    return crossed_results("components-worst", "procedure", "study")[column].unstack()


def paired_cells(method, against):
    pairs = crossed_results("components-pairs", "method", "against", "study", "n", "truth")
    return pairs.loc[method, against]


def won_and_lost(cells):
    """Which cells the method wins, and which it loses."""
    difference = cells["kl_diff"]
    is_clear = np.isinf(difference) | (abs(difference) > 2 * cells["kl_diff_mcse"])
    return cells.index[is_clear & (difference < 0)], cells.index[is_clear & (difference > 0)]


def test_the_crossed_methods_are_the_librarys():
    study = script("components")
    crossed = study["methods"](20)
    plain = {
        DEFAULT: klw.Bootstrap(n_resamples=20, components="integrated"),
        "Bootstrap m=n, full": klw.Bootstrap(n_resamples=20, m="n"),
        "PseudoBMA, full": klw.PseudoBMA(n_resamples=20, components="full"),
        "IntegratedStacking, integrated": klw.IntegratedStacking(n_resamples=20),
        "SpikeAndSlab, integrated": klw.SpikeAndSlab(components="integrated"),
        BAYES: klw.SpikeAndSlab(),
    }
    scenario = study["point_null"](10, 2)
    ours, theirs = (
        klw.simulate(scenario, methods, n_replicates=2, rng=1, n_jobs=1)
        for methods in (crossed, plain)
    )
    assert ours["kl"].sel(procedure=list(plain)).values == pytest.approx(theirs["kl"].values)
    weight = ours["weight"]
    mean = weight.sel(procedure=[DEFAULT, "PseudoBMA, full"]).mean("procedure")
    mixed = weight.sel(procedure="Bootstrap + PseudoBMA, integrated")
    assert mixed.values == pytest.approx(mean.values)


def test_the_page_tabulates_weights_and_components():
    shown = table_on_page("components-worst").drop(columns="all").replace("∞", "inf")
    losses = shown.map(lambda cell: float(cell.split(" ± ")[0]))
    assert losses.stack().to_dict() == pytest.approx(crossed_losses().stack().to_dict(), abs=0.0051)

    tallies = table_on_page("components-pairs").set_index("against", append=True).stack()
    for (method, against, study), tally in tallies.items():
        cells = paired_cells(method, against).loc[study]
        won, lost = map(len, won_and_lost(cells))
        assert tally == f"{won} / {len(cells) - won - lost} / {lost}"


@pytest.mark.parametrize(
    ("method", "against", "pattern"),
    [
        ("Bootstrap, full", "SpikeAndSlab, full", r"in (\d+) of 51 cells, and lose in (\d+)"),
        ("Bootstrap, full", "SpikeAndSlab, full", r"\*\*: they win (\d+) cells and lose (\d+)"),
        (DEFAULT, "SpikeAndSlab, integrated", r"too, they win (\d+) and lose (\d+)"),
        (DEFAULT, "SpikeAndSlab, integrated", r"level: they win (\d+) cells and lose (\d+)"),
        (DEFAULT, "Bootstrap, full", r"weights they win (\d+) cells and lose (\d+)"),
        (DEFAULT, "Bootstrap, resampled", r"wins (\d+) cells against them and loses (\d+)"),
        (DEFAULT, BAYES, r"wins (\d+) cells against it and loses (\d+)"),
    ],
)
def test_the_page_counts_the_cells_won_and_lost(method, against, pattern):
    cells = paired_cells(method, against)
    assert len(cells) == 51
    assert list(map(int, claim(pattern))) == list(map(len, won_and_lost(cells)))


def test_the_page_gives_the_results_for_the_default():
    results = crossed_results("components", "procedure", "study", "n", "truth")
    assert (results.filter(like=", integrated", axis=0)["share_infinite"] == 0).all()
    excess = results.loc[DEFAULT, "GEV tails"]
    n, xi = excess["kl_diff"].idxmax()
    largest, error = excess.loc[(n, xi), ["kl_diff", "kl_diff_mcse"]]
    assert_stated(f"at most {largest:.4f} ± {error:.4f} higher, at n = {n} and `xi` = {xi}.")
    assert_stated(f"at most {largest:.3f} behind")

    worst = crossed_losses().max(axis=1)
    assert_stated("worst loss**, {} against {}, but", *worst[[DEFAULT, BAYES]])
    assert round(worst[BAYES] / worst[DEFAULT]) == 2
    _, lost = won_and_lost(paired_cells(DEFAULT, "Bootstrap, full"))
    assert list(lost) == [("selection", 100, "dense")]


def test_the_page_gives_the_results_for_resampled_components():
    losses = crossed_losses()
    null = losses.loc[["Bootstrap, resampled", "Bootstrap, full", DEFAULT], "point null"]
    assert_stated("worst loss is {}, against {} for the fits and {} for the default.", *null)
    assert round(null["Bootstrap, resampled"] / null[DEFAULT]) == 2
    assert losses.loc["Bootstrap, resampled", "GEV tails"] == np.inf


def test_the_page_gives_the_least_worst_losses():
    losses = crossed_losses()
    worst = losses.max(axis=1).sort_values()
    in_library = worst[~worst.index.str.contains("+", regex=False)]
    halved = in_library[in_library < worst[BAYES] / 2]
    named = [f"{loss:.2f} for `{label.split(',')[0]}`" for label, loss in halved.items()]
    assert_stated("On integrated components it is {}, {} and {}, each".format(*named))
    assert round(worst[BAYES] / worst["PseudoBMA, integrated"]) == 3
    places = crossed_losses("where").loc[[*halved.index, DEFAULT, BAYES], "selection"]
    assert set(places) == {"n = 100, truth = dense"}
    assert set(losses.loc[places.index].idxmax(axis=1)) == {"selection"}

    gev = losses["GEV tails"]
    assert_stated("the least is {}, for `IntegratedStacking`, against {}.", gev.min(), gev[BAYES])
    assert_stated("least worst loss of all, {}, within", worst.filter(like="+").min())
    gain = halved.min() - worst.min()
    assert 0 < gain < crossed_losses("se").loc[worst.idxmin(), "selection"]


def test_the_advice_names_the_winners():
    page = (ROOT / "docs" / "choosing.md").read_text(encoding="utf-8")

    def method_before(words):
        return re.search(rf"`(\w+)\([^`]*`[^`]*{words}", page)[1]

    least = crossed_losses().idxmin()
    winners = {
        "had the least for GEV tails": least["GEV tails"],
        "least worst loss for a point null": least["point null"],
        "and for two groups": least["two groups"],
        "least mean loss for GEV tails": crossed_losses("mean loss")["GEV tails"].idxmin(),
    }
    for words, label in winners.items():
        assert method_before(words) == label.split(",")[0]
