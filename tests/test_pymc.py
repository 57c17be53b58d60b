"""The PyMC engine and users' own models."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from support import SHIFT, TAILS, example, normal_with_t

import klweights as klw

X = normal_with_t(100, 5)
EXACT = 12.5 * 100 / 101 - np.log(101) / 2
QUICK = {"draws": 400, "tune": 200, "chains": 2}


def shift_models(x, prior=lambda: pm.Normal("mu", 0, 1)):
    with pm.Model() as null:
        pm.Normal("x", 0, 1, observed=x)
    with pm.Model() as effect:
        pm.Normal("x", prior(), 1, observed=x)
    return {"null": null, "effect": effect}


def log_factor(fit):
    return float(fit.log_evidence[1] - fit.log_evidence[0])


def test_far_from_the_null_reproducibly_and_quietly(capfd):
    first, second = (klw.weigh(X, SHIFT, klw.SpikeAndSlab(engine="pymc", **QUICK), rng=1) for _ in range(2))
    assert log_factor(first) == pytest.approx(EXACT, abs=0.03)
    assert log_factor(first) == log_factor(second)
    assert capfd.readouterr().out == ""


def test_gev_agrees_with_quadrature_and_gives_arviz_trees():
    x = example("portpirie") * 1e3 + 1e6
    exact, fit = (klw.weigh(x, TAILS, klw.SpikeAndSlab(engine=engine), rng=1) for engine in ("quadrature", "pymc"))
    assert fit.log_evidence.values == pytest.approx(exact.log_evidence.values, abs=0.03)
    assert (abs(fit.weights - exact.weights) < 4 * fit.mcse).all()
    assert all(quality["divergent"] <= 0.005 for quality in fit.diagnostics["sampling"].values())
    tree = fit.inference.subtrees["Weibull"]
    assert {"sample_stats", "log_likelihood", "observed_data", "posterior_predictive"} <= set(tree.children)
    assert set(az.summary(tree).index) == {"mu", "sigma", "xi"}
    assert az.loo(tree).elpd == pytest.approx(float(fit.log_likelihood[2]) - 3, abs=1)
    assert fit.predictive.ppf(0.5) == pytest.approx(exact.predictive.ppf(0.5), abs=5)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_in_which_gradients_overflow_are_declined(unit):
    with pytest.raises(klw.NotApplicable, match="rescale the data"):
        klw.weigh(X * unit, [klw.Normal(mu=0), klw.Normal()], klw.SpikeAndSlab(engine="pymc"))


def test_own_models_give_a_predictive():
    fit = klw.weigh(X, SHIFT, klw.PyMCModels(shift_models, **QUICK), rng=1)
    assert log_factor(fit) == pytest.approx(EXACT, abs=0.03)
    assert fit.predictive.mean() == pytest.approx(0.5, abs=0.03)


def test_a_transformed_prior_under_another_name_gives_no_predictive():
    models = shift_models(X, lambda: pm.HalfNormal("gain", 1))
    fit = klw.weigh(X, SHIFT, klw.PyMCModels(models, **QUICK), rng=1)
    assert log_factor(fit) == pytest.approx(EXACT + np.log(2), abs=0.03)
    assert fit.inference.points == []
    assert "log_likelihood" in fit.inference.subtrees["effect"].children


def test_more_steps_than_memory_holds_are_refused():
    with pytest.raises(ValueError, match="limit of 500,000"):
        klw.PyMCModels(shift_models, draws=100_000, chains=100)


def test_poor_sampling_is_reported():
    with pytest.warns(klw.PosteriorWarning, match="sampled poorly"):
        klw.weigh(X, SHIFT, klw.PyMCModels(shift_models, draws=50, tune=20, chains=2), rng=1)


@pytest.mark.parametrize("name", ["mu", "gain"])
def test_a_model_may_have_initial_values(name):
    models = shift_models(X, lambda: pm.TruncatedNormal(name, 0, 1, lower=0, initval=0.5))
    fit = klw.weigh(X, SHIFT, klw.PyMCModels(models, **QUICK), rng=1)
    assert log_factor(fit) == pytest.approx(EXACT + np.log(2), abs=0.03)
    assert fit.inference.subtrees["effect"]["log_likelihood"]["x"].shape == (2, 400, 100)
    assert list(models["effect"].rvs_to_initial_values.values()) == [0.5]


def walk_from_anywhere():
    return pm.GaussianRandomWalk("walk", init_dist=pm.Flat.dist(), steps=1)[0]


def cut_prior():
    mu = pm.Normal("mu")
    pm.Potential("cut", pm.math.switch(mu > 0, 0, -np.inf))
    return mu


@pytest.mark.parametrize(
    ("models", "shared", "reason"),
    [
        (lambda x: shift_models(x, lambda: pm.Flat("mu")), (), "not known to be proper"),
        (lambda x: shift_models(x, lambda: pm.Flat("mu")), "mu", "'null' lacks"),
        (lambda x: shift_models(x, lambda: pm.Normal("mu", transform=pm.distributions.transforms.log)), (), "proper"),
        (lambda x: shift_models(x, walk_from_anywhere), (), "'walk' in 'effect' is not known to be proper"),
        (lambda x: shift_models(x, cut_prior), (), "potential 'cut'"),
        (lambda x: shift_models(x, lambda: pm.Bernoulli("on", 0.5)), (), "discrete"),
        (lambda x: shift_models(x + 1), (), "other data"),
    ],
)
def test_refusals(models, shared, reason):
    with pytest.raises(klw.NotApplicable, match=reason):
        klw.weigh(X, SHIFT, klw.PyMCModels(models, shared=shared))


def test_the_built_in_models_can_be_passed_back():
    x, hypotheses = example("darwin"), {"null": klw.Normal(mu=0), "effect": klw.Normal()}
    models = klw.SpikeAndSlab("cauchy").models(x, hypotheses)
    fit = klw.weigh(x, hypotheses, klw.PyMCModels(models, shared="sigma", **QUICK), rng=1)
    assert log_factor(fit) == pytest.approx(0.2707, abs=0.03)
