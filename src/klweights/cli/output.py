"""What the commands print and write."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..data.table import label_text
from ..diagnostics.return_levels import FIT_MEANING, MEANINGS, PERIOD_MEANING
from ..io.atomic_write import atomic_write
from ..io.reading import Column
from ..results.report import weighing_report
from ..text.method_text import method_text, to_json
from ..text.printing import Report, Table, significant
from ..weighing import Weighing

if TYPE_CHECKING:
    import xarray as xr


def announce(data: Column, *, as_json: bool) -> None:
    """Say what was read before the work starts. JSON says it in the object."""
    if not as_json:
        print(Report([f"{data}."]), flush=True)


def save(value: Weighing | xr.DataTree, path: str | None) -> None:
    if path is not None:
        from ..io import netcdf

        netcdf.save(value, path)


def plot(tree: xr.DataTree, path: str | None) -> None:
    if path is not None:
        from ..plots import plot_overview

        figure = plot_overview(tree)
        with atomic_write(path) as scratch:
            figure.savefig(scratch)


def _print_json(data: Column, content: dict[str, Any]) -> None:
    """As strict JSON, in which NaN becomes null, and an infinity the text "inf" or "-inf"."""
    read = {"n": len(data), "columns": data.names, "n_skipped": data.n_skipped, "read": data.report}
    words = {"NaN": None, "Infinity": str(math.inf), "-Infinity": str(-math.inf)}
    strict = json.loads(to_json(read | content), parse_constant=words.get)
    print(json.dumps(strict, indent=2))


def _records(table: xr.Dataset) -> list[dict[str, Any]]:
    return table.to_dataframe().reset_index().to_dict("records")  # type: ignore[return-value]


def _levels_json(levels: xr.Dataset) -> dict[str, Any]:
    return {**levels.attrs, "levels": _records(levels)}


def _level_rows(table: xr.Dataset, columns: list[str]) -> Iterator[tuple[str, ...]]:
    for record in _records(table):
        scale = 10 * (record["upper"] - record["lower"])  # the digits resolve a tenth of that
        covariates = (
            f"{name}={label_text(record[str(name)])}" for name in table.coords if name != "period"
        )
        row_name = ", ".join([f"{record['period']:g}", *covariates])
        yield row_name, *(significant(record[name], scale) for name in columns)


def _levels_blocks(levels: dict[str, xr.Dataset]) -> Iterator[str | Table]:
    """A table for each kind of interval, with the mixture of each method that has that kind."""
    by_kind: dict[str, dict[str, xr.Dataset]] = {}
    for label, table in levels.items():
        kind = f"{table.attrs['level']:.0%}, {table.attrs['interval']}"
        by_kind.setdefault(kind, {})[label] = table
    for place, (kind, tables) in enumerate(by_kind.items()):
        first = next(iter(tables.values()))
        mixtures = {
            "mixture" if len(levels) == 1 else f"mixture[{label}]": own["mixture"]
            for label, own in tables.items()
        }
        fits = [] if place else [str(name) for name in first.data_vars if name not in MEANINGS]
        columns = ["return_level", "lower", "upper", *mixtures, *fits]
        yield Table(
            [
                ("return period", "level", *columns[1:]),
                *_level_rows(first.assign(mixtures), columns),
            ]
        )
        yield f"Interval: {kind}."
    if levels:
        yield f"level is {MEANINGS['return_level']}."
        yield f"mixture is {MEANINGS['mixture']}, and fit {FIT_MEANING}."
        yield PERIOD_MEANING


def show_weighing(data: Column, fit: Weighing, levels: xr.Dataset | None, *, as_json: bool) -> None:
    if not as_json:
        labelled = {} if levels is None else {type(fit.method).__name__: levels}
        print(Report([*weighing_report(fit).blocks, *_levels_blocks(labelled)]))
        return
    arrays = {
        "weights": fit.inference.weights,
        "mcse": fit.mcse_values,
        "log_likelihood": fit.problem.log_likelihood,
        "log_evidence": fit.inference.log_evidence,
    }
    by_hypothesis = {
        key: dict(zip(fit.problem.names, row, strict=True))
        for key, row in arrays.items()
        if row is not None
    }
    content: dict[str, Any] = {
        "method": method_text(fit.method),
        "seed": fit.seed,
        "hypotheses": fit.hypotheses,
        **by_hypothesis,
        "meaning": fit.inference.kind.meaning,
        "estimates": fit.estimates,
        "diagnostics": fit.diagnostics,
    }
    if fit.problem.covariates is not None:
        content["inclusion"] = fit.inclusion
    if levels is not None:
        content["return_levels"] = _levels_json(levels)
    _print_json(data, content)


def show_comparison(
    data: Column, tree: xr.DataTree, levels: dict[str, xr.Dataset], *, as_json: bool
) -> None:
    from ..comparison.report import describe
    from ..comparison.tables import FAILURE_COUNTS, SCORES
    from ..results.datatree import stated_hypotheses, subtree

    if not as_json:
        print(Report([*describe(tree).blocks, *_levels_blocks(levels)]))
        return
    table = tree["comparison"].to_dataset()
    labels = table["procedure"].values.tolist()
    attrs = {label: subtree(tree, label).attrs for label in labels}
    estimates = {row["hypothesis"].item(): row.dropna("parameter") for row in table["estimate"]}
    content = {
        "seed": int(tree.attrs["seed"]),
        "hypotheses": stated_hypotheses(tree),
        "weights": dict(zip(labels, table["weight"], strict=True)),
        "mcse": dict(zip(labels, table["mcse"], strict=True)),
        "meaning": {label: attrs[label]["meaning"] for label in labels},
        "left_out": json.loads(tree.attrs["left_out"]),
        "log_likelihood": table["log_likelihood"],
        "estimates": estimates,
        "diagnostics": {label: json.loads(attrs[label]["diagnostics"]) for label in labels},
    }
    if "inclusion" in table:
        content["inclusion"] = dict(zip(labels, table["inclusion"], strict=True))
    if "elpd" in table:
        scores = table[[*SCORES, *FAILURE_COUNTS]].to_dataframe()
        content["held_out"] = scores.to_dict("index")
        content["folds"] = table.attrs["n_folds"]
        content["fold_failures"] = json.loads(table.attrs["fold_failures"])
    if "classical" in tree.children:
        content["classical"] = _records(tree["classical"].to_dataset())
    if levels:
        content["return_levels"] = {label: _levels_json(found) for label, found in levels.items()}
    _print_json(data, content)
