"""What a study simulates: one scenario, or a grid of them."""

import hashlib
import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ..core.covariates import covariate_names, stated_factors
from ..data.labels import XARRAY_KEYWORDS, check_labels, without_addresses
from ..data.table import Table, take_columns
from ..hypotheses.hypothesis import Hypothesis
from ..hypotheses.named import Hypotheses, check_hypotheses
from ..hypotheses.ranges import number_text
from ..limits import MAX_VALUES, check_count
from .source import DesignSource, PlainSource, Source

MAX_SCENARIOS = 100_000

# The names that a study's result and its summary use themselves.
_DIMENSIONS = ("scenario", "procedure", "replicate", "hypothesis", "m", "quantile")
_AVERAGED = ("kl", "kl_diff", "weight", "exceedance")
_ERRORS = tuple(f"{name}_mcse" for name in _AVERAGED)
_FAILURES = ("failed", "error", "warning", "share_infinite", "failures")
_RESERVED = {*_DIMENSIONS, *_AVERAGED, *_ERRORS, *_FAILURES}


def _design_table(design: Any, n: int | None, listed: list[Hypothesis]) -> Table:
    """The columns that are used, with the rows repeated in turn to make n."""
    trials = {hypothesis.trials for hypothesis in listed if hypothesis.trials}
    names = sorted({*covariate_names(listed), *trials})
    if not names:
        raise ValueError("Neither the truth nor a hypothesis uses a column of the design.")
    if not isinstance(design, Table):
        design = take_columns(design, names, stated_factors(listed))
    n_rows = len(design.values)
    if not n_rows or (n or n_rows) % n_rows:
        raise ValueError(f"n must be a multiple of the design's {n_rows:,} rows, not {n}.")
    return design.take(np.arange(n or n_rows) % n_rows)


@dataclass(frozen=True)
class Scenario:
    """Data sets of `n` values from `truth`, on which methods weigh `hypotheses`.

    The truth is a hypothesis with every parameter fixed, or a SciPy distribution. It need not lie
    in any hypothesis.

    `design` holds covariates, as a DataFrame or a dict, that are the same in every data set. n is
    then its number of rows, or a multiple that repeats them. A truth with a formula fixes its
    coefficients in `where`, and KL is the mean over the rows.
    """

    truth: Any
    hypotheses: Hypotheses
    n: Any = None
    design: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.design is None or self.n is not None:
            check_count("n", self.n, 2, MAX_VALUES)
        hypotheses = check_hypotheses(self.hypotheses)
        listed = [h for h in (self.truth, *hypotheses.values()) if isinstance(h, Hypothesis)]
        if self.design is not None:
            object.__setattr__(self, "design", _design_table(self.design, self.n, listed))
        elif any(hypothesis.formulas or hypothesis.trials for hypothesis in listed):
            raise ValueError("The truth or a hypothesis uses columns: pass design=.")
        object.__setattr__(self, "hypotheses", hypotheses)
        object.__setattr__(self, "n", int(self.n or len(self.design.values)))
        truth = min(self.source().truths, key=lambda truth: truth.support)
        truth.check_comparable(next(iter(hypotheses.values())).family)
        if truth.support[0] > 0:
            # The truth's lower half stands in for data, which would show a forgotten threshold.
            lower_half = truth.ppf(np.linspace(0.001, 0.5, 1000))
            typical = np.append(truth.support[0], lower_half)
            for hypothesis in hypotheses.values():
                hypothesis.family.check_defaults(typical, hypothesis.left_out)

    @property
    def named(self) -> dict[str, Any]:
        """The hypotheses by name."""
        return dict(self.hypotheses)  # type: ignore[arg-type]

    def source(self) -> Source:
        """Made anew each time, as a truth of the user's own may have changed."""
        if self.design is None:
            return PlainSource(self.truth, self.n)
        return DesignSource(self.truth, self.named, self.design)

    def design_digest(self) -> str:
        names, values, levels = self.design
        content = json.dumps([names, levels]).encode() + values.astype("<f8").tobytes()
        return hashlib.sha256(content).hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        hypotheses = [
            [name, without_addresses(repr(hypothesis))] for name, hypothesis in self.named.items()
        ]
        described = {"truth": self.source().text, "hypotheses": hypotheses, "n": self.n}
        return described if self.design is None else described | {"design": self.design_digest()}


def cell_name(cell: Mapping[str, Any]) -> str:
    """A grid cell's name, whatever the order of the axes, and whether 1 is written 1.0."""
    return ", ".join(f"{axis}={_value_text(value)}" for axis, value in sorted(cell.items()))


def _value_text(value: Any) -> str:
    return f"{value}" if isinstance(value, str | bool | np.bool_) else number_text(value)


@dataclass(frozen=True, eq=False)
class Sweep(Mapping[str, Scenario]):
    """Named scenarios that fill a grid, the last axis running fastest. `sweep` makes one."""

    axes: dict[str, list[Any]]
    scenarios: dict[str, Scenario]

    def __getitem__(self, name: str) -> Scenario:
        return self.scenarios[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scenarios)

    def __len__(self) -> int:
        return len(self.scenarios)


def _check_axis(name: str, given: Any) -> list[Any]:
    if name in XARRAY_KEYWORDS:
        raise ValueError(
            f"An axis cannot be called {name!r}, "
            "as xarray's selections take that keyword themselves."
        )
    if name in _RESERVED or not name.isidentifier():
        raise ValueError(
            f"An axis cannot be called {name!r}: "
            "use a plain name that a study's result does not have."
        )
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"The axis {name} must be a list of values, not {given!r}.")
    values = [value.item() if hasattr(value, "item") else value for value in given]
    are_texts = all(isinstance(value, str) for value in values)
    are_numbers = all(isinstance(value, Real) and value == value for value in values)  # no NaN
    if not (are_texts or are_numbers):
        raise TypeError(
            f"The values of {name} must be all numbers or all text: "
            "use names, and look the objects up."
        )
    if np.array(values).dtype.hasobject:
        raise TypeError(
            f"The values of {name} cannot be saved: use floats, or whole numbers below 2**63."
        )
    if not 0 < len(values) == len(set(values)):
        raise ValueError(f"The axis {name} needs at least one value, and none twice.")
    return values


def sweep(make_scenario: Callable[..., Scenario], /, **axes: Iterable[Any]) -> Sweep:
    """A scenario for each combination of the axes' values. Each axis is a study's dimension.

    Examples
    --------
    >>> import klweights as klw
    >>> shift = {"null": klw.Normal(mu=0, sigma=1), "effect": klw.Normal(sigma=1)}
    >>> def shifted(n, mu):
    ...     return Scenario(klw.Normal(mu=mu, sigma=1), shift, n)
    >>> list(sweep(shifted, n=[10, 30], mu=[0.5]))
    ['mu=0.5, n=10', 'mu=0.5, n=30']
    """
    grid = {name: _check_axis(name, values) for name, values in axes.items()}
    if not grid:
        raise ValueError("A sweep needs at least one axis, such as n=[10, 30].")
    check_count("The number of scenarios", math.prod(map(len, grid.values())), 1, MAX_SCENARIOS)
    cells = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    scenarios = {cell_name(cell): make_scenario(**cell) for cell in cells}
    return Sweep(grid, check_scenarios(scenarios))


def check_scenarios(scenarios: Mapping[str, Scenario] | Scenario) -> dict[str, Scenario]:
    """Scenarios by name. A lone one is named by its truth and n."""
    if isinstance(scenarios, Scenario):
        return {f"{scenarios.source().text}, n={scenarios.n}": scenarios}
    if not isinstance(scenarios, Mapping):
        raise TypeError(
            f"scenarios must be a dict of names to scenarios, not {type(scenarios).__name__}."
        )
    if not scenarios:
        raise ValueError("A study needs at least one scenario.")
    check_labels(scenarios, "scenario")
    for name, scenario in scenarios.items():
        if not isinstance(scenario, Scenario):
            raise TypeError(f"{name!r} must be a Scenario, not {type(scenario).__name__}.")
    return dict(scenarios)
