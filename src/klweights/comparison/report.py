"""What a comparison prints."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..core.weight_kinds import WeightKind
from ..results.datatree import stated_hypotheses, subtree
from ..results.report import (
    bound_notes,
    data_line,
    fits_tables,
    hidden_note,
    inclusion_blocks,
    method_notes,
    shown_hypotheses,
)
from ..text.printing import Report, Table, fixed, significant
from .tables import FAILURE_COUNTS, SCORES, comparison_table

type Blocks = Iterator[str | Table]

_MOST_PAIRS = 12
_CLASSICAL_FIGURES = {
    "p_value": "p-value",
    "mean_p_value": "bootstrap mean p",
    "relative_likelihood": "relative likelihood",
}


def _weights(table: xr.Dataset) -> Blocks:
    rows = [("method", *table["hypothesis"].values.tolist(), "mcse", "kind of weight")]
    columns = (table[name].values.tolist() for name in ("procedure", "weight", "mcse", "kind"))
    for label, weights, mcse, kind in zip(*columns, strict=True):
        largest_error = fixed(np.max(mcse), 4) if np.any(mcse) else "0"
        rows.append((label, *map(fixed, weights), largest_error, kind))
    yield Table(rows, words=(len(rows[0]) - 1,))
    for kind in dict.fromkeys(table["kind"].values.tolist()):
        meaning = WeightKind(kind).meaning
        yield f"{kind.capitalize()}: {meaning[0].lower()}{meaning[1:]}"
    yield "mcse is the largest Monte Carlo standard error in the row, not sampling uncertainty."


def _scores(table: xr.Dataset, dim: str, heading: str) -> Table:
    rows: list[tuple[str, ...]] = [(heading, *SCORES)]
    columns = (table[name].values for name in SCORES)
    for label, *scores in zip(table[dim].values.tolist(), *columns, strict=True):
        rows.append((label, *(fixed(score, 2) for score in scores)))
    return Table(rows)


def _held_out(table: xr.Dataset) -> Blocks:
    n_folds = table.attrs["n_folds"]
    reasons = json.loads(table.attrs["fold_failures"])
    yield _scores(table, "procedure", "method")
    yield (
        "elpd is the log score of single held-out values, with each method run anew in "
        f"{n_folds} folds; higher is better. elpd_diff is the difference from the best, and means "
        "little within two dse."
    )
    counts = (table[name].values.tolist() for name in ("procedure", *FAILURE_COUNTS))
    for label, n_impossible, n_failed in zip(*counts, strict=True):
        if n_impossible:
            yield (
                f"{label}: {n_impossible:,} held-out value(s) lay outside the predictive's "
                "support, and score -inf."
            )
        if n_failed:
            yield (
                f"{label} has no score, as it failed in {n_failed} of {n_folds} folds: "
                f"{reasons[label]}"
            )


def _classical(evidence: xr.Dataset) -> Blocks:
    interval = f"{100 * evidence.attrs['level']:g}% likelihood interval"
    rows = [["classical evidence", "test", *_CLASSICAL_FIGURES.values(), interval]]
    n_pairs = evidence.sizes["pair"]
    for i in range(min(n_pairs, _MOST_PAIRS)):
        pair = {name: variable.values[i] for name, variable in evidence.variables.items()}
        width = pair["upper"] - pair["lower"]
        ends = ", ".join(significant(pair[end], width) for end in ("lower", "upper"))
        figures = (significant(pair[name]) for name in _CLASSICAL_FIGURES)
        within = "-" if np.isnan(pair["lower"]) else f"{pair['parameter']} in [{ends}]"
        rows.append([str(pair["pair"]), str(pair["test"]), *figures, within])
    yield Table(rows, words=(1, 5))
    if n_pairs > _MOST_PAIRS:
        yield f'These are the first {_MOST_PAIRS} of {n_pairs} pairs in tree["classical"].'
    yield "These classical figures are not weights, nor probabilities that a hypothesis is true."


def _fits(tree: xr.DataTree, table: xr.Dataset) -> Blocks:
    parameters = table["parameter"].values.tolist()
    estimates = [dict(zip(parameters, theta, strict=True)) for theta in table["estimate"].values]
    x = tree.children["observed_data"].dataset["x"].values
    texts = stated_hypotheses(tree)
    stated = {name: texts[name] for name in table["hypothesis"].values.tolist()}
    yield from fits_tables(stated, table["log_likelihood"].values, estimates, x)
    yield from json.loads(tree.attrs.get("notes", "[]"))


def _method_notes(tree: xr.DataTree, table: xr.Dataset) -> Blocks:
    labels = table["procedure"].values.tolist()
    names = table["hypothesis"].values.tolist()
    diagnostics = {label: json.loads(subtree(tree, label).attrs["diagnostics"]) for label in labels}
    # The fits on the data are shared, and so are the resamples, in distribution.
    shown = next((label for label in labels if "share_on_bound" in diagnostics[label]), labels[0])
    yield from bound_notes(diagnostics[shown], names)
    for label in labels:
        yield from (f"{label}: {note}" for note in method_notes(diagnostics[label], names))
        bases = json.loads(subtree(tree, label).attrs.get("component_notes", "{}"))
        for name, basis in bases.items():
            if name in names:
                yield f"{label}: the component of {name} rests on {basis}."


def _of_methods(tree: xr.DataTree, table: xr.Dataset) -> Blocks:
    yield f"Comparison on {data_line(tree.attrs['n'], tree.attrs['n_omitted'], tree.attrs['seed'])}"
    k = table.sizes["hypothesis"]
    table = table.isel(hypothesis=shown_hypotheses(table["weight"].values))
    yield from hidden_note(table.sizes["hypothesis"], k)
    yield from _weights(table)
    if "inclusion" in table:
        terms, labels = (table[dim].values.tolist() for dim in ("term", "procedure"))
        yield from inclusion_blocks(terms, labels, table["inclusion"].values)
    for label, reason in json.loads(tree.attrs["left_out"]).items():
        yield f"{label} is left out: {reason}"
    if "elpd" in table:
        yield from _held_out(table)
    if "classical" in tree.children:
        yield from _classical(tree.children["classical"].to_dataset())
    yield from _fits(tree, table)
    yield from _method_notes(tree, table)


def _of_models(tree: xr.DataTree, table: xr.Dataset) -> Blocks:
    yield f"Fitted models on {data_line(tree.attrs['n'], 0, tree.attrs['seed'])}"
    yield from _weights(table)
    yield _scores(tree.children["models"].to_dataset(), "hypothesis", "model")
    yield (
        "elpd is each model's leave-one-out log score; higher is better. "
        "elpd_diff is the difference from the best."
    )
    yield from json.loads(tree.attrs["warnings"])


def describe(tree: xr.DataTree) -> Report:
    """A comparison in words and tables, which prints in a terminal and renders in a notebook."""
    table = comparison_table(tree)
    blocks = _of_models(tree, table) if "models" in tree.children else _of_methods(tree, table)
    return Report(list(blocks))
