"""Formulas and their constraints, and the tables that they read."""

import itertools
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import GROUPS, table

import klweights as klw
from klweights import linear

rng = np.random.default_rng(0)
N = 60
DATA = pd.DataFrame(
    {
        "y": rng.normal(size=N),
        "x": rng.uniform(1, 5, N),
        "z": rng.normal(size=N),
        "g": rng.permutation(np.resize(["a", "b", "c"], N)),
        "h": np.resize(["low dose", "high dose"], N),
        "dose": rng.permutation(np.resize([0.5, 1, 2], N)),
        "body mass": rng.uniform(1, 2, N),
        "año": rng.normal(size=N),
        "Sepal.Length": rng.uniform(1, 2, N),
    }
)


def fit(formula, where=None, data=DATA, **options):
    hypotheses = {"h": klw.Normal(mu=linear(formula, where))}
    return klw.weigh("y", hypotheses, klw.Akaike(), data=data, **options)


def maximum(residuals):
    return stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()


@pytest.mark.parametrize(
    "formula",
    [
        *("x + z", "g", "0 + g", "g - 1 + x", "0 + x", "g * h", "g:h", "g:x", "g / x", "x * z * h"),
        *("(x + z + g)**2", "C(dose) + dose:z", "log(x) + I(x**2) + np.sqrt(x)", "{x * z}"),
        *("poly(x, 3)", "bs(x, df=5)", "center(x):scale(z)", "`body mass` + log(`body mass`)"),
        *("año + Q('body mass')", "I(x > 3) + I(g == 'b')"),
    ],
)
def test_the_columns_span_what_formulaics_own_do(formula):
    columns = model_matrix(formula, DATA).to_numpy(float)
    residuals = DATA.y - columns @ np.linalg.lstsq(columns, DATA.y)[0]
    found = fit(formula)
    assert found.log_likelihood.item() == pytest.approx(maximum(residuals), abs=1e-8)
    assert found.problem.n_free[0] == np.linalg.matrix_rank(columns) + 1
    means = [found.predictive.at(row).mean() for _, row in DATA[:3].iterrows()]
    assert_allclose(means, (DATA.y - residuals)[:3], atol=1e-8)


def test_coefficients_are_named_and_in_the_users_units():
    estimates = fit("g + x:z + log(Sepal.Length) + offset(2 * z)").estimates["h"]
    columns = np.c_[
        np.ones(N), DATA.g == "b", DATA.g == "c", np.log(DATA["Sepal.Length"]), DATA.x * DATA.z
    ]
    names = ["Intercept", "g[b]", "g[c]", "log(Sepal.Length)", "x:z"]
    expected = np.linalg.lstsq(columns, DATA.y - 2 * DATA.z)[0]
    assert_allclose([estimates[f"mu[{name}]"] for name in names], expected, atol=1e-10)
    assert estimates["mu[offset(2 * z)]"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("where", "rows", "lows", "highs"),
    [
        ("x > 0, z < 0", [[0, 0, 0, 1, 0], [0, 0, 0, 0, 1]], [0, -np.inf], [np.inf, 0]),
        ("0.2 < x < 0.3", [[0, 0, 0, 1, 0]], [0.2], [0.3]),
        ("x = 2*z - 1", [[0, 0, 0, 1, -2]], [-1], [-1]),
        ("g[a] = g[c] and x + z >= 1", [[0, 0, 1, 0, 0], [0, 0, 0, 1, 1]], [0, 1], [0, np.inf]),
        ("g[b] > g[a]/2 + g['c']/2 + 1", [[0, 1, -0.5, 0, 0]], [1], [np.inf]),
        (
            "g[a] < g[b] < g[c]; g[a] < g[c]",
            [[0, 1, 0, 0, 0], [0, -1, 1, 0, 0]],
            [0, 0],
            [np.inf] * 2,
        ),
        ("g[c] < g[b] < g[a]", [[0, -1, 0, 0, 0], [0, 1, -1, 0, 0]], [0, 0], [np.inf] * 2),
    ],
)
def test_constraints_give_the_constrained_maximum(where, rows, lows, highs):
    columns = np.c_[np.ones(N), DATA.g == "b", DATA.g == "c", DATA.x, DATA.z]
    constraints = [optimize.LinearConstraint(*each) for each in zip(rows, lows, highs, strict=True)]
    best = optimize.minimize(
        lambda b: ((DATA.y - columns @ b) ** 2).sum(),
        np.zeros(5),
        constraints=constraints,
        tol=1e-13,
    )
    estimates = fit("g + x + z", where).estimates["h"]
    found = [estimates[f"mu[{name}]"] for name in ("Intercept", "g[b]", "g[c]", "x", "z")]
    assert_allclose(found, best.x, atol=1e-5)


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_an_order_is_the_isotonic_regression(order):
    groups = DATA.groupby("g").y
    means = optimize.isotonic_regression(groups.mean()[list(order)]).x
    found = fit("g", " < ".join(f"g[{level}]" for level in order))
    assert_allclose([found.predictive.at({"g": level}).mean() for level in order], means, atol=1e-7)


def test_without_an_intercept_a_level_is_the_groups_own_value():
    found = fit("0 + h", "h[low dose] > 1, h[high dose] = -2")
    assert found.predictive.at({"h": "low dose"}).mean() == pytest.approx(1)
    assert found.predictive.at({"h": "high dose"}).mean() == pytest.approx(-2)
    assert fit("C(dose)", "dose[0.5] = C(dose)[1.0]").problem.n_free == [3]


def test_known_standard_errors_are_an_offset():
    found = klw.weigh(
        "y", {"h": klw.Normal(sigma=linear("0 + offset(log(x))"))}, klw.Stacking(), data=DATA
    )
    mean = np.average(DATA.y, weights=DATA.x**-2)
    assert found.estimates["h"]["mu"] == pytest.approx(mean)
    assert found.log_likelihood.item() == pytest.approx(
        stats.norm.logpdf(DATA.y, mean, DATA.x).sum()
    )


@pytest.mark.parametrize(
    "hypothesis",
    [
        *GROUPS.values(),
        klw.GEV(mu=linear("`a b` + I(c == 'x')", ["`a b` > 0"]), sigma=linear("año"), xi=0),
        klw.Binomial(n="trials", p=linear("arm")),
        klw.GeneralizedPareto(mu="threshold"),
    ],
    ids=repr,
)
def test_text_gives_the_hypothesis_back(hypothesis):
    assert klw.parse_hypothesis(repr(hypothesis)) == hypothesis


@pytest.mark.parametrize(
    "formula",
    [
        "I(open({path!r}, 'w'))",
        "{{__import__('pathlib').Path({path!r}).touch()}}",
        "log(x, out=open({path!r}, 'w'))",
        "np.save({path!r}, x)",
        "x.to_csv({path!r})",
        "poly(x, degree=open({path!r}, 'w'))",
        "I([open({path!r}, 'w') for _ in x])",
    ],
)
def test_a_formula_is_never_run(formula, tmp_path):
    text = f"Normal(mu=linear({formula.format(path=str(tmp_path / 'made'))!r}))"
    with pytest.raises(ValueError, match="cannot read the formula"):
        klw.weigh("y", [klw.parse_hypothesis(text)], data=DATA)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "where", "cause"),
    [
        ("y ~ x", None, "right of the ~"),
        ("body mass", None, "backticks"),
        ("x + (1 | g)", None, "Cannot read the formula"),
        ("x + x**2", None, r"I\(x\*\*2\)"),
        ("x-z", None, "removes a term"),
        ("x + y", None, "column of values"),
        ("mass", None, "goes in backticks"),
        ("I(x^2)", None, r"x\*\*2"),
        ("(a + b + c + d)**30", None, "too many terms"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), None, "too many terms"),
        ("wt", None, "no column 'wt': the data have 'y', 'x'"),
        ("log(z)", None, r"log\(z\) has no finite value at z=-"),
        ("log(g)", None, "labels can only be compared"),
        ("I(g == 'd')", None, "no row has that label"),
        ("x + I(2 * x)", None, r"collinear terms, as mu\[I\(2 \* x\)\]"),
        ("dose + C(dose)", None, "collinear"),
        ("I(x > 0)", None, "the same in every row"),
        ("C(x)", None, "61 coefficients, more than the 60 rows"),
        ("C(x):C(z)", None, "limit of 200"),
        ("g", "g[d] > g[a]", "no level 'd', only 'a', 'b', 'c'"),
        ("g", "g > 0", "needs a level"),
        ("g", "g[b] > 0", "only beside another's"),
        ("x", "z > 0", "expected a term of the formula"),
        ("x", "x", "expected <, > or ="),
        ("x", "x > 1, x < 0", "contradicts"),
        ("x", "x[1] > 0", "is a number"),
        ("x + z", "x * z > 0", "expected a number"),
        ("g * x", "x > 0", "differs between groups"),
        ("g", "g[a] < g[b] < g[c] < g[a]", "loop"),
        ("x + z + año + dose", "x < año, x < dose, z < año, z < dose", "loop"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, where, cause):
    with pytest.raises(ValueError, match=cause):
        fit(formula, where)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (lambda: klw.Scipy("norm", loc=linear("x")), "takes no covariates"),
        (lambda: klw.MvNormal(mu=[linear("x")], cov=[[1]]), "takes no covariates"),
        (lambda: klw.GeneralizedPareto(mu=linear("x")), "cannot be estimated"),
        (lambda: klw.GEV(mu="year"), r"write linear\('year'\)"),
        (lambda: fit("x", data={"y": DATA.y, "x": DATA.x.sort_values()}), "different indexes"),
        (lambda: fit("x", counts=DATA.x.sort_values().round()), "different indexes"),
        (lambda: fit("g", data=DATA.assign(g=np.resize(["m", "M", "F"], N))), "has both"),
        (lambda: fit("bs(x, df=4)").predictive.at({"x": 9}), "range of the data"),
        (lambda: klw.Binomial(n=linear("x")), "cannot be estimated"),
        (lambda: klw.subsets(klw.Normal, mu=list("abcdefghijk")), "limit of 10 terms"),
        (lambda: klw.subsets(klw.Normal, mu=["a + b"]), "one term"),
        (lambda: klw.weigh("y", GROUPS), "pass data="),
        (lambda: klw.weigh(DATA.y[:5].to_numpy(), GROUPS, data=table("plants")), "5 rows, but"),
        (lambda: fit("g", data=DATA.assign(g="a")), "from 2 to the limit of 200 levels"),
        (lambda: fit("g", data=DATA.assign(g=np.resize(["ctrl", "Ctrl "], N))), "has both"),
        (lambda: fit("x", data=DATA.assign(x=DATA.x.astype(str))), "numbers as text"),
        (lambda: fit("x", data=DATA.assign(x=pd.date_range("2000", periods=N))), "dates"),
        (lambda: fit("x", data=DATA.assign(x=np.inf)), "column 'x' is infinite"),
        (lambda: fit("g * h", data=DATA.query("g != 'c' or h != 'low dose'")), "levels that the"),
        (lambda: fit("x", counts=-np.ones(N)), "whole numbers and not negative"),
        (lambda: fit("x", counts=np.full(N, 1e6)), "limit of 10,000,000"),
        (lambda: fit("g").predictive.at({"g": "d"}), "no level 'd': it has 'a'"),
        (lambda: fit("g + x").predictive.at({"g": "a"}), "need a value of 'x'"),
        (lambda: fit("x").predictive.at({"x": [1, 2]}), "one value of each"),
        (lambda: fit("x").predictive.at({"x": "a"}), "must be a number"),
        (lambda: fit("x").return_levels([10]), "pass at="),
    ],
)
def test_bad_input_names_its_cause(state, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        state()


def test_reserved_words_intervals_flags_and_single_precision():
    bins = pd.cut(DATA.x, [0, 3, 5])
    doses = (DATA.dose / 5).astype("float32")
    data = DATA.assign(**{"yield": DATA.x, "class": DATA.z > 0}, bins=bins, dose=doses)
    where = "bins[(0, 3]] < bins[(3, 5]], class[True] > class[False], dose[0.1] = dose[0.2]"
    found = fit("log(yield) + C(`class`) + bins + C(dose)", where, data)
    renamed = DATA.assign(a=DATA.x > 3, b=DATA.z > 0, c=DATA.dose > 1)
    expected = fit("log(x) + a + b + c", "a > 0, b > 0", renamed)
    assert found.log_likelihood.item() == pytest.approx(expected.log_likelihood.item())
    means = found.predictive.at(data.iloc[0]).mean(), expected.predictive.at(renamed.iloc[0]).mean()
    assert means[0] == pytest.approx(means[1])


def test_a_predictive_with_covariates_asks_for_them():
    with pytest.raises(AttributeError, match=r"\.at\(\{'x': \.\.\.\}\)\.sf"):
        fit("x").predictive.sf(1)


def test_missing_covariates_are_refused_or_counted():
    holed = DATA.assign(g=DATA.g.mask(DATA.index < 2), x=DATA.x.mask(DATA.index == 7), z=np.nan)
    with pytest.raises(ValueError, match=r"values of 'g' have 2 missing .* row 0"):
        fit("g + x", data=holed)
    found = fit("g + x", data=holed, nan_policy="omit")
    assert found.diagnostics["n_omitted"] == 3
    assert found.estimates == fit("g + x", data=DATA.drop([0, 1, 7])).estimates


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.to_dict("list"),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: pl.DataFrame(frame.to_dict("list")).cast({"g": pl.Categorical}),
        lambda frame: pl.DataFrame(frame.to_dict("list")).cast(
            {"g": pl.Enum(["d", "c", "b", "a"])}
        ),
        lambda frame: frame.astype(
            {"g": pd.CategoricalDtype(["c", "d", "a", "b"]), "año": "Float64"}
        ),
        lambda frame: frame.rename(columns=lambda name: unicodedata.normalize("NFD", name)),
    ],
)
def test_every_kind_of_table_gives_one_result(convert):
    found = fit("g + año", data=convert(DATA))
    assert found.log_likelihood.item() == pytest.approx(fit("g + año").log_likelihood.item())


def test_subsets_are_named_and_keep_margins_offsets_and_stated_terms():
    assert list(klw.subsets(klw.Normal, mu=["x", "g", "x:g"])) == [
        "none",
        "x",
        "g",
        "x + g",
        "x + g + x:g",
    ]
    counts = klw.subsets(klw.Poisson, mu=["x", "body mass", "offset(z)"], always=["x"])
    assert counts == {
        "none": klw.Poisson(mu=linear("x + offset(z)")),
        "body mass": klw.Poisson(mu=linear("x + `body mass` + offset(z)")),
    }
    both = klw.subsets(klw.GEV, mu=["x"], sigma=["x"], xi=0)
    assert both["sigma[x]"] == klw.GEV(sigma=linear("x"), xi=0)
    odd = klw.subsets(klw.Normal, mu=pd.Index(["none", "age-group"]), always="g")
    assert list(odd) == ["(none)", "none", "age-group", "none + age-group"]
    assert odd["age-group"] == klw.Normal(mu=linear("g + `age-group`"))
    assert len(klw.subsets(klw.Normal, mu=list("abcdefghij"))) == 1024
