import json

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from support import SHIFT, TAILS, example

import klweights as klw

X = example("sleep_diff") - 1
T_TEST = {"null": klw.Normal(mu=0), "effect": klw.Normal()}


@pytest.fixture(scope="module")
def tree():
    return klw.compare(
        example("portpirie"), TAILS, klw.default_methods("quadrature"), rng=1, folds=5
    )


def test_port_pirie(tree):
    weight = tree["comparison"]["weight"]
    assert weight.dims == ("procedure", "hypothesis")
    assert weight.sel({"procedure": "Bootstrap"}).values == pytest.approx(
        [0.82, 0.02, 0.16], abs=0.035
    )
    assert weight.sel({"procedure": "SpikeAndSlab"}).values == pytest.approx(
        [0.66, 0.09, 0.25], abs=0.01
    )
    frame = klw.summary(tree)
    assert list(frame.index) == list(klw.default_methods())
    assert frame[list(TAILS)].to_numpy().tolist() == weight.values.tolist()


def test_each_row_is_weigh_with_the_same_seed(tree):
    for label, method in klw.default_methods("quadrature").items():
        alone = klw.weigh(example("portpirie"), TAILS, method, rng=1)
        taken = klw.result(tree, label)
        assert (
            tree["comparison"]["weight"].sel({"procedure": label}).values.tolist()
            == alone.weights.values.tolist()
        )
        assert repr(taken) == repr(alone)
        assert taken.method == method
        assert taken.predictive.isf(0.01) == alone.predictive.isf(0.01)


def test_other_methods_and_the_order_of_the_data_change_nothing():
    a = klw.Bootstrap(n_resamples=50)
    b = klw.Harris(n_resamples=50)
    one = klw.compare(X, SHIFT, {"a": a}, rng=3)["comparison"].sel({"procedure": "a"})
    two = klw.compare(X[::-1], SHIFT, {"b": b, "a": a}, rng=3)["comparison"].sel({"procedure": "a"})
    for name in ("weight", "mcse", "elpd", "se"):
        assert one[name].values == pytest.approx(two[name].values, rel=1e-12)


def test_a_drawn_seed_reproduces_the_comparison():
    first = klw.compare(X, SHIFT, [klw.Bootstrap(n_resamples=20)])
    xr.testing.assert_identical(
        first, klw.compare(X, SHIFT, [klw.Bootstrap(n_resamples=20)], rng=int(first.seed))
    )


def test_leave_one_out_scores_have_their_closed_form():
    methods = {"null": klw.FixedWeights([1, 0]), "effect": klw.FixedWeights([0, 1])}
    table = klw.compare(X, SHIFT, methods, folds=1000)["comparison"]
    null = stats.norm.logpdf(X)
    effect = stats.norm.logpdf(X, (X.sum() - X) / (len(X) - 1))
    assert table["elpd_i"].values == pytest.approx(np.array([null, effect]))
    assert effect.sum() > null.sum()
    assert table["elpd_diff"].values == pytest.approx([null.sum() - effect.sum(), 0])
    assert table["dse"].values == pytest.approx([np.sqrt(len(X) * np.var(null - effect)), 0])


def test_the_whole_method_is_refitted_in_each_fold():
    table = klw.compare(X, T_TEST, [klw.Stacking()], folds=3, rng=1)["comparison"]
    assert sorted(np.bincount(table["fold"])) == [3, 3, 4]
    for held in (table["fold"].values == fold for fold in range(3)):
        literal = klw.weigh(X[~held], T_TEST, klw.Stacking()).predictive.logpdf(X[held])
        assert table["elpd_i"].values[0, held] == pytest.approx(literal)


def test_impossible_values_and_failed_folds_are_shown():
    def fragile(x, hypotheses):
        if x.max() < 9:
            raise ValueError("It needs the largest value.")
        return [1, 0, 0]

    x = [*example("portpirie"), 9]
    methods = {
        "bounded": klw.FixedWeights([0, 0, 1]),
        "fragile": fragile,
        "open": klw.FixedWeights([1, 0, 0]),
    }
    tree = klw.compare(x, TAILS | {"Weibull": klw.GEV(xi=-0.2)}, methods, rng=1)
    frame = klw.summary(tree)
    text = repr(klw.describe(tree))
    assert frame.loc["bounded", ["elpd", "elpd_diff", "n_impossible"]].tolist() == [
        -np.inf,
        -np.inf,
        1,
    ]
    assert frame.loc["fragile", ["elpd", "elpd_diff"]].isna().all()
    assert frame.loc["open", "elpd_diff"] == 0
    assert "score -inf" in text
    assert "failed in 1 of 10 folds: It needs the largest value." in text
    with pytest.warns(UserWarning, match="is left out"):
        assert list(klw.elpd_data(tree)) == ["open"]


def test_a_method_that_does_not_apply_is_left_out_with_its_reason():
    with pytest.warns(klw.LeftOutWarning, match="SpikeAndSlab"):
        tree = klw.compare(example("aircondit"), [klw.Gamma(), klw.LogNormal()], rng=1, folds=None)
    reason = json.loads(tree.attrs["left_out"])["SpikeAndSlab"]
    assert len(klw.summary(tree)) == 7
    assert "elpd" not in klw.summary(tree)
    assert reason in " ".join(repr(klw.describe(tree)).split())
    assert "classical" not in tree.children
    with pytest.raises(ValueError, match="was left out"):
        klw.result(tree, "SpikeAndSlab")


def test_classical_evidence_sits_apart_from_the_weights():
    tree = klw.compare(X, T_TEST, [klw.Akaike()], folds=0)
    p = stats.ttest_1samp(X, 0).pvalue
    assert tree["classical"]["p_value"].item() == pytest.approx(p)
    assert list(klw.summary(tree).index) == ["Akaike"]
    assert f"{p:.4g}" in repr(klw.describe(tree))


def test_a_hypothesis_named_like_a_column_keeps_its_weight():
    tree = klw.compare(
        X, dict(zip(["elpd", "b"], SHIFT.values(), strict=True)), [klw.FixedWeights([1, 3])]
    )
    assert klw.summary(tree)["weight[elpd]"].item() == 0.25


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": {}}, "at least one"),
        ({"methods": klw.Akaike()}, "dict of labels"),
        ({"methods": {1: klw.Akaike()}}, "name must be text"),
        ({"methods": [klw.Akaike(), klw.Akaike()]}, "same text"),
        ({"folds": 1}, "folds must be"),
        ({"folds": True}, "folds must be"),
        ({"folds": "3"}, "folds must be"),
    ],
)
def test_bad_settings(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        klw.compare(X, SHIFT, **options)


def test_arviz_reads_the_subtrees(tree):
    import arviz as az
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    bootstrap = klw.subtree(tree, "Bootstrap")
    bayes = klw.subtree(tree, "SpikeAndSlab")
    means = az.summary(bootstrap, kind="stats", round_to="none")["mean"]
    assert means.to_numpy() == pytest.approx(bootstrap["weights"]["weight"].values)
    for label in ("Bootstrap", "Harris", "SpikeAndSlab"):
        az.plot_dist(klw.subtree(tree, label), kind="ecdf")
        az.plot_forest(klw.subtree(tree, label), combined=True)
    az.plot_ppc_dist(klw.subtree(tree, "Stacking"))
    az.plot_compare(klw.summary(tree, sort=True))
    plt.close("all")
    literal = klw.compare(
        example("portpirie"), TAILS, [klw.SpikeAndSlab()], folds=65, classical=False
    )
    assert az.loo(bayes).elpd == pytest.approx(literal["comparison"]["elpd"].item(), abs=0.3)
    theirs = az.compare(klw.elpd_data(tree), round_to="none")
    for name in ("elpd", "se", "elpd_diff", "dse"):
        assert theirs[name].to_numpy() == pytest.approx(
            klw.summary(tree).loc[theirs.index, name].to_numpy()
        )


def test_draws_follow_the_exact_posterior_and_predictive():
    tree = klw.weigh(X, SHIFT, klw.SpikeAndSlab(), rng=1).to_datatree()
    mu = tree["posterior"]["mu"].values
    weight = tree["weights"]["weight"].values
    assert (mu == 0).mean() == pytest.approx(weight[0], abs=0.04)
    assert mu[mu != 0].mean() == pytest.approx(X.sum() / (len(X) + 1), abs=0.04)
    assert tree["log_likelihood"]["x"].values == pytest.approx(stats.norm.logpdf(X, mu[..., None]))
    noise = tree["posterior_predictive"]["x"].values - mu[:, :100, None]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.001


def test_the_default_comparison_holds_pymc_fits(tmp_path):
    import arviz as az

    klw.save(klw.compare(X, T_TEST, rng=1, folds=2), tmp_path / "default.nc")
    tree = klw.load(tmp_path / "default.nc")
    fits = klw.subtree(tree, "SpikeAndSlab")["pymc"]
    assert az.summary(fits["effect"], round_to="none")["r_hat"].max() < 1.05
    assert set(az.compare(dict(fits.children)).index) == set(T_TEST)
    exact = klw.compare(X, T_TEST, [klw.SpikeAndSlab()], rng=1, folds=2)["comparison"].sel(
        {"procedure": "SpikeAndSlab"}
    )
    sampled = tree["comparison"].sel({"procedure": "SpikeAndSlab"})
    assert sampled["weight"].values == pytest.approx(exact["weight"].values, abs=0.01)
    assert sampled["elpd"].item() == exact["elpd"].item()
    assert "divergent draws, an R-hat of 1.0" in repr(klw.describe(tree))
    assert list(klw.result(tree, "SpikeAndSlab").inference.subtrees) == list(T_TEST)
