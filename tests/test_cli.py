import io
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import ROOT, TAILS, example

import klweights as klw
from klweights.cli import run

PORT_PIRIE = str(ROOT / "examples" / "portpirie.csv")
QUICK = ["--gev", "--seed", "1", "--resamples", "20"]


@pytest.fixture
def command(capsys):
    def call(*arguments):
        return run([str(argument) for argument in arguments]), *capsys.readouterr()

    return call


def strict_json(outcome):
    status, out, err = outcome
    assert status == 0, err
    return json.loads(out, parse_constant=pytest.fail)


def test_weigh_gives_the_librarys_numbers(command, tmp_path):
    method = klw.Bootstrap(n_resamples=20, components="integrated")
    fit = klw.weigh(example("portpirie"), TAILS, method, rng=1)
    found = strict_json(
        command("weigh", PORT_PIRIE, *QUICK, "--json", "--return-periods", "10,100")
    )
    assert (found["n"], found["columns"]) == (65, ["sea_level_m"])
    assert found["weights"] == fit.weights.to_series().to_dict()
    century = found["return_levels"]["levels"][1]
    assert century["mixture"] == pytest.approx(fit.predictive.isf(0.01))
    assert century["return_level"] == fit.return_levels(100)["return_level"].item()
    status, out, err = command(
        "weigh", PORT_PIRIE, *QUICK, "--save", tmp_path / "fit.nc", "--return-periods", "100"
    )
    assert (status, err) == (0, "")
    assert out.startswith("Read 65 values from column 'sea_level_m'")
    assert repr(fit) in out
    assert f"{fit.predictive.isf(0.01):.4g}" in out
    assert repr(klw.load(tmp_path / "fit.nc")) == repr(fit)


def test_compare_prints_and_saves(command, tmp_path):
    options = ["--engine", "quadrature", "--folds", "2", "--save", tmp_path / "tails.nc"]
    status, out, _ = command("compare", PORT_PIRIE, *QUICK, *options)
    tree = klw.load(tmp_path / "tails.nc")
    assert status == 0
    assert repr(klw.describe(tree)) in out
    found = strict_json(
        command("compare", PORT_PIRIE, *QUICK, *options, "--json", "--return-periods", "10")
    )
    assert list(found["weights"]) == list(found["return_levels"]) == list(klw.default_methods())
    assert found["held_out"]["Harris"]["elpd"] == klw.summary(tree).loc["Harris", "elpd"]
    assert found["diagnostics"]["Harris"]["n_resamples"] == 20


def test_the_overview_is_written_to_the_plot_file(command, tmp_path):
    assert (
        command("compare", PORT_PIRIE, "--gev", "-M", "akaike", "--plot", tmp_path / "tails.PDF")[0]
        == 0
    )
    assert (tmp_path / "tails.PDF").read_bytes().startswith(b"%PDF")


def test_names_method_settings_and_infinite_scores(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(map(str, [*example("portpirie"), 9]))))
    hypotheses = ["-H", "xi=0 (é/$)=GEV(xi=0)", "-H", "gev(xi=-0.2)"]
    methods = [
        "-M",
        "m=n=bootstrap(m=n, n_resamples=30)",
        "-M",
        "short=FixedWeights(weights=[0, 1])",
        "-M",
        "harris",
    ]
    found = strict_json(
        command("compare", "-", *hypotheses, *methods, "--resamples", "9", "--json")
    )
    assert found["weights"]["short"] == {"xi=0 (é/$)": 0, "GEV(xi=-0.2)": 1}
    assert [found["diagnostics"][label]["n_resamples"] for label in ("m=n", "Harris")] == [30, 9]
    assert (found["held_out"]["short"]["elpd"], found["held_out"]["short"]["se"]) == ("-inf", None)


def test_several_columns_and_the_readers_options(command, tmp_path):
    (path := tmp_path / "pairs.csv").write_text("a;b\n1,500;2\n0,250;NA\n2,125;1\n-1,000;3\n")
    hypothesis = "MvNormal(mu=[None, None], cov=[[1, 0], [0, 1]])"
    found = strict_json(
        command("weigh", path, "-H", hypothesis, "-c", "B", "-c", "a", "--decimal", ",", "--json")
    )
    assert (found["n"], found["n_skipped"]) == (3, 1)
    assert list(*(fit.values() for fit in found["estimates"].values())) == pytest.approx(
        [2, np.mean([1.5, 2.125, -1])]
    )


@pytest.mark.parametrize("name", ["weigh", "compare"])
def test_missing_values_and_encodings(command, tmp_path, name):
    path = tmp_path / "flows.csv"
    path.write_bytes("расход\n1,5\n-999,0\n***\n2,5\n9999\n4\n".encode("cp1251"))
    arguments = [name, path, "-H", "Normal", "-M", "Akaike", "--json", "--encoding", "cp1251"]
    arguments += ["--folds", 0] if name == "compare" else []
    status, _, err = command(*arguments, "--missing", "***")
    assert (status, "--missing '-999'" in err) == (1, True)
    found = strict_json(command(*arguments, "--missing", "***", "--missing", -999, "--keep", 9999))
    assert (found["columns"], found["n"], found["n_skipped"]) == (["расход"], 4, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("weigh", "FILE"),
        ("wiegh", "No such command"),
        ("weigh DATA", "--gev"),
        ("weigh absent.csv --gev", "cannot be read"),
        ("weigh DATA --gev --colum x", "No such option"),
        ("weigh DATA --gev --column depth", "depth"),
        ("weigh DATA --gev -c 1 -c 2", "--column once"),
        ("weigh DATA --gev --seed x", "--seed"),
        ("weigh DATA --gev --seed -1", "negative"),
        ("weigh DATA -H a=Normal(mu=0", "write it like"),
        ("weigh DATA -H a=Normal -H a=Gamma", "named 'a'"),
        ("weigh DATA -H Poisson -H Normal", "cannot be mixed"),
        ("weigh DATA -H Poisson", "outside every support"),
        ("weigh DATA --gev -M magic", "Unknown method"),
        ("weigh DATA --gev -M Harris(m=2)", "parametric, n_resamples"),
        ("weigh DATA --gev -M Harris(parametric=no)", "True or False"),
        ("weigh DATA --gev -M Harris -M Akaike", "one method"),
        ("weigh DATA --gev --engine stan", "--engine"),
        ("weigh DATA --gev --resamples 1000000000", "limit"),
        ("weigh DATA --gev --return-periods 10,x", "above 1"),
        ("weigh DATA -H MvNormal(cov=[[1]]) --return-periods 10", "--return-periods needs"),
        ("weigh DATA -H caf\udce9=Normal", "not valid text"),
        ("weigh DATA -H Gamma -H Normal -M SpikeAndSlab", "family"),
        ("compare DATA --gev --folds 1", "folds"),
        ("compare DATA --gev --save DATA", "input file"),
        ("compare DATA --gev --save absent/a.nc", "does not exist"),
        ("compare DATA --gev --plot a.txt", ".png"),
        ("compare DATA --gev --plot a.png --save a.png", "same file"),
    ],
)
def test_bad_input_is_one_line(command, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DATA").write_bytes((ROOT / "examples" / "portpirie.csv").read_bytes())
    status, out, err = command(*arguments.split(), *(["--json"] if "DATA" in arguments else []))
    assert status in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert "Unexpected" not in err


def test_a_warning_is_one_plain_line(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n1\n1\n2\n"))
    status, _, err = command(
        "weigh", "-", "-H", "null=Normal(mu=0)", "-H", "effect=Normal()", "--seed", "1"
    )
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("Warning: 'effect' had no fit")


def test_a_write_that_runs_out_of_room_is_one_line(tmp_path):
    target = tmp_path / "old.nc"
    target.write_text("old")
    limited = (
        "import resource, klweights.cli, klweights.io.netcdf as s; save = s.save; "
        "s.save = lambda *a: (resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)), save(*a)); "
        "klweights.cli.main()"
    )
    arguments = ["weigh", PORT_PIRIE, "-H", "Normal", "-M", "Akaike", "--save", target]
    done = subprocess.run(
        [sys.executable, "-c", limited, *arguments], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (
        1,
        f"Error: Cannot write {str(target)!r}: file too large.\n",
    )
    assert target.read_text() == "old"


def test_ctrl_c_inside_a_finaliser_is_not_lost(command, monkeypatch):
    class Garbage:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def long_work(*arguments, **options):
        Garbage()
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr("klweights.weighing.weigh", long_work)
    assert command("weigh", PORT_PIRIE, "--gev", "--json") == (130, "", "Interrupted.\n")


def test_ctrl_c_exits_cleanly(tmp_path):
    arguments = [
        "weigh",
        PORT_PIRIE,
        "--gev",
        "--resamples",
        "1000000",
        "--save",
        tmp_path / "fit.nc",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "klweights", *arguments], **pipes) as process:
        assert process.stdout.readline().startswith("Read 65")
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "Interrupted.\n")
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy"}),
        (["--version"], {"numpy"}),
        (
            ["weigh", PORT_PIRIE, *QUICK, "--json"],
            {"xarray", "pandas", "scipy.stats", "pymc", "matplotlib"},
        ),
    ],
)
def test_quick_commands_import_little(arguments, unwanted):
    script = (
        f"import sys, klweights.cli as cli; assert cli.run({arguments}) == 0; print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(done.stdout.splitlines()[-1].split())
