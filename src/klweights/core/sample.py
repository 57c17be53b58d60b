"""The values that are weighed, with their covariates, from what the user gave."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..data.arrays import check_values, drop_missing
from ..data.observations import Observations
from ..data.table import Table, column_names, find_column, find_name, take_columns
from ..hypotheses.hypothesis import Hypothesis
from ..limits import MAX_VALUES
from .covariates import Covariates, covariate_names, stated_factors


class Sample(NamedTuple):
    """A row that was given with a count is here that many times."""

    x: ndarray
    covariates: Covariates | None = None
    rows: ndarray | None = None  # each value's row of the covariates' table
    name: str = ""  # of the values' column
    n_omitted: int = 0
    sources: ndarray | None = None  # each value's row in the user's data, if not its own place

    def take(self, positions: ndarray) -> "Sample":
        rows = None if self.rows is None else self.rows[positions]
        return Sample(self.x[positions], self.covariates, rows, self.name)

    def with_values(self, x: ndarray) -> "Sample":
        """Others at the same covariates."""
        return self._replace(x=x)

    @property
    def has_every_row(self) -> bool:
        """Whether each row of the covariates' table is here as often as it was given."""
        assert self.covariates is not None
        assert self.rows is not None
        return np.array_equal(np.bincount(self.rows), self.covariates.counts)

    @property
    def coded(self) -> ndarray:
        """Each value's coded covariates."""
        if self.covariates is None:
            return np.empty((len(self.x), 0))
        return self.covariates.coded[self.rows]

    def columns(self) -> dict[str, ndarray]:
        """Each value's covariates, as they were given."""
        if self.covariates is None or self.rows is None:
            return {}
        return self.covariates.table.take(self.rows).to_dict()

    def observations(self) -> Observations:
        if self.covariates is None or self.rows is None:
            return Observations.of(self.x)
        return Observations.with_covariates(self.x, self.covariates.coded, self.rows)


def trials_column(listed: Sequence[Hypothesis]) -> str | None:
    names = {hypothesis.trials for hypothesis in listed}
    if len(names) > 1:
        raise ValueError(
            "If one hypothesis takes its trials from a column, all must take that one."
        )
    if (name := names.pop()) is not None and name in covariate_names(listed):
        raise ValueError(f"{name!r} counts the trials, so a formula needs a copy by another name.")
    return name


def _column(given: Any, data: Any, what: str) -> Any:
    """The values themselves, or those of the columns that they name."""
    are_names = isinstance(given, list | tuple) and all(isinstance(each, str) for each in given[:1])
    if data is None and isinstance(given, str):
        raise TypeError(f"The {what} are the text {given!r}: to name a column, pass data= too.")
    if isinstance(given, str):
        return find_column(data, given)
    if data is not None and are_names and given:
        return take_columns(data, given).values
    return given


def _check_aligned(columns: Sequence[Any]) -> None:
    """Rows are paired by their order, where pandas would pair them by their labels."""
    indexes = [
        column.index for column in columns if hasattr(column, "loc") and hasattr(column, "index")
    ]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            "The values, counts and covariates have different indexes: align them or, to pair the "
            "rows by their order, pass .to_numpy()."
        )


def _whole_numbers(values: ndarray, what: str, sources: ndarray) -> ndarray:
    is_count = (values >= 0) & (values == np.floor(values))
    if not is_count.all():
        row = is_count.argmin()
        raise ValueError(
            f"The {what} must be whole numbers and not negative, "
            f"but that at row {sources[row]} is {values[row]:g}."
        )
    return values


def _single_trials(
    x: ndarray, trials: ndarray, counts: ndarray, sources: ndarray
) -> tuple[ndarray, ndarray]:
    """The values and counts of a row of successes and a row of failures for each one given."""
    successes = _whole_numbers(x, "successes", sources)
    failures = _whole_numbers(trials, "trials", sources) - successes
    if (failures < 0).any():
        row = failures.argmin()
        raise ValueError(f"Row {sources[row]} has {x[row]:g} successes in {trials[row]:g} trials.")
    return np.tile([1.0, 0.0], len(x)), (np.c_[successes, failures] * counts[:, None]).ravel()


def _with_table(
    x: ndarray, table: Table, repeats: ndarray, named: Mapping[str, Hypothesis]
) -> Sample:
    """The values already repeat each row of the table so many times."""
    distinct, which = np.unique(table.values, axis=0, return_inverse=True)
    rows = which.astype(np.int32).repeat(repeats)
    return Sample(x, Covariates(table._replace(values=distinct), np.bincount(rows), named), rows)


def read_sample(
    x: Any, named: Mapping[str, Hypothesis], data: Any, counts: Any, nan_policy: str
) -> Sample:
    listed = list(named.values())
    family = listed[0].family
    names = covariate_names(listed)
    trials = trials_column(listed)
    if data is not None:
        column_names(data)
    elif names or trials:
        raise ValueError(f"The hypotheses use the column {(trials or names[0])!r}: pass data=.")
    label = x if isinstance(x, str) else ""
    what = f"values of {label!r}" if label else "data"
    if find_name(names, label) is not None:
        raise ValueError(f"{label!r} is the column of values, so it cannot be in a formula.")
    x = _column(x, data, "values")
    counts = _column(counts, data, "counts")
    _check_aligned([x, counts, *(find_column(data, name) for name in [*names, trials] if name)])
    values = check_values(x, family.event_shape, what)

    columns = {what: values}
    if counts is not None:
        columns["counts"] = check_values(counts, (), "counts")
    if trials:
        columns["trials"] = check_values(find_column(data, trials), (), "trials")
    table = take_columns(data, names, stated_factors(listed)) if names else None
    if table:
        columns |= {
            f"values of {name!r}": own for name, own in zip(names, table.values.T, strict=True)
        }
    sources = drop_missing(columns, nan_policy)
    n_omitted = len(values) - len(sources)

    repeats = np.ones(len(sources))
    values = values[sources] if n_omitted else values
    if counts is not None:
        repeats = _whole_numbers(columns["counts"][sources], "counts", sources)
    if trials:
        values, repeats = _single_trials(values, columns["trials"][sources], repeats, sources)
        sources = sources.repeat(2)
    n = repeats.sum()
    fewest = 1 if family.discrete else 2  # one count may sum up many trials
    if n < fewest:
        raise ValueError(f"Too few values: the least is {fewest}, and the data have {n:.0f}.")
    if n > MAX_VALUES:
        raise ValueError(f"The rows stand for {n:,.0f} values, past the limit of {MAX_VALUES:,}.")

    times = repeats.astype(np.intp)
    sample = Sample(values.repeat(times, axis=0))
    sample.x.flags.writeable = False
    if table:
        sample = _with_table(sample.x, table.take(sources[times > 0]), times[times > 0], named)
    is_as_given = not n_omitted and (times == 1).all()
    moved = None if is_as_given else sources.astype(np.int32).repeat(times)
    return sample._replace(name=label, n_omitted=n_omitted, sources=moved)
