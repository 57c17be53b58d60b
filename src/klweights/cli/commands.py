"""The commands. They import the numerical code only when they run, so that --help is quick."""

import contextlib
import sys
import warnings
from typing import Annotated

import typer

from . import options

app = typer.Typer(
    help="Weigh statistical hypotheses, and compare ways of weighing them.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"klweights {version('klweights')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
)


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@app.command()
def weigh(
    file: options.File,
    hypothesis: options.Hypotheses = None,
    gev: options.Gev = False,
    subsets: options.Subsets = None,
    method: options.Method = None,
    resamples: options.Resamples = None,
    engine: options.Engine = None,
    seed: options.Seed = None,
    jobs: options.Jobs = -1,
    column: options.Columns = None,
    counts: options.Counts = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    keep: options.Keep = None,
    encoding: options.Encoding = None,
    return_periods: options.Periods = None,
    at: options.At = None,
    json: options.Json = False,
    save: options.Save = None,
) -> None:
    """Weigh hypotheses about a column of numbers, by one method."""
    from .. import weighing
    from . import inputs, output

    hypotheses = inputs.hypotheses(hypothesis, subsets, gev=gev)
    periods = inputs.periods(return_periods, hypotheses)
    covariates = inputs.at(at, hypotheses, has_periods=bool(periods))
    if method and len(method) > 1:
        raise ValueError("weigh takes one method: use klweights compare for several.")
    (chosen,) = inputs.methods(
        method or ["Bootstrap(components=integrated)"], resamples, engine, len(hypotheses)
    ).values()
    inputs.check_outputs(file, save)
    data = inputs.read(
        file,
        column,
        counts,
        hypotheses,
        decimal=decimal,
        delimiter=delimiter,
        header=header,
        sheet=sheet,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    output.announce(data.column, as_json=json)
    with contextlib.redirect_stdout(sys.stderr):
        fit = weighing.weigh(data.x, hypotheses, chosen, **data.options, rng=seed, n_jobs=jobs)
        levels = fit.return_levels(periods, at=covariates) if periods else None
    try:
        output.save(fit, save)
    finally:
        output.show_weighing(data.column, fit, levels, as_json=json)


@app.command()
def compare(
    file: options.File,
    hypothesis: options.Hypotheses = None,
    gev: options.Gev = False,
    subsets: options.Subsets = None,
    method: options.Methods = None,
    resamples: options.Resamples = None,
    engine: options.Engine = None,
    folds: options.Folds = 10,
    seed: options.Seed = None,
    jobs: options.Jobs = -1,
    column: options.Columns = None,
    counts: options.Counts = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
    keep: options.Keep = None,
    encoding: options.Encoding = None,
    return_periods: options.Periods = None,
    at: options.At = None,
    json: options.Json = False,
    save: options.Save = None,
    plot: options.Plot = None,
) -> None:
    """Weigh by several methods, and score each on held-out values."""
    from ..comparison import methods
    from ..io.restore import result
    from ..results.datatree import method_labels
    from . import inputs, output

    hypotheses = inputs.hypotheses(hypothesis, subsets, gev=gev)
    periods = inputs.periods(return_periods, hypotheses)
    covariates = inputs.at(at, hypotheses, has_periods=bool(periods))
    chosen = inputs.methods(method, resamples, engine, len(hypotheses))
    inputs.check_outputs(file, save, plot)
    data = inputs.read(
        file,
        column,
        counts,
        hypotheses,
        decimal=decimal,
        delimiter=delimiter,
        header=header,
        sheet=sheet,
        missing=missing,
        keep=keep,
        encoding=encoding,
    )
    output.announce(data.column, as_json=json)
    warnings.simplefilter("ignore", methods.LeftOutWarning)  # the output gives the reasons
    with contextlib.redirect_stdout(sys.stderr):
        tree = methods.compare(
            data.x, hypotheses, chosen, **data.options, rng=seed, folds=folds, n_jobs=jobs
        )
        labels = method_labels(tree) if periods else []
        levels = {
            label: result(tree, label).return_levels(periods, at=covariates) for label in labels
        }
    try:
        output.save(tree, save)
        output.plot(tree, plot)
    finally:
        output.show_comparison(data.column, tree, levels, as_json=json)
