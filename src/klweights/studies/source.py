"""Where a scenario's data sets come from, and what their predictives are judged against."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from ..core.predictive import Predictive
from ..core.sample import Sample, read_sample, trials_column
from ..data.table import Table
from ..divergence import Truth, as_truth, divergence
from ..divergence.rows import RowTruths
from ..hypotheses.hypothesis import Hypothesis

MAX_DESIGN_ROWS = 10_000  # distinct ones: KL is an integral for each


class PlainSource:
    """n values from one distribution."""

    def __init__(self, truth: Any, n: int) -> None:
        self.truths = [as_truth(truth)]
        self.text = self.truths[0].text
        self.public_text = self.truths[0].public_text
        self._n = n

    def draw(self, rng: np.random.Generator) -> ndarray:
        return np.asarray(self.truths[0].draw(self._n, rng), float)

    def divergence(self, predictive: Predictive, m: int) -> float:
        return divergence(self.truths[0], predictive, m)

    def exceedance(self, predictive: Predictive, quantiles: ndarray) -> ndarray:
        return self.truths[0].sf(predictive.ppf(quantiles))


def _blank_sample(named: Mapping[str, Hypothesis], design: Table) -> Sample:
    """The rows of a data set, with no values yet."""
    import pandas as pd

    columns: dict[str, Any] = design.to_dict()
    for name, levels in design.levels.items():
        columns[name] = pd.Categorical(columns[name], levels)
    return read_sample(np.zeros(len(design.values)), named, columns, None, "raise")


def _true_parameters(truth: Hypothesis, design: Table) -> ndarray:
    """(row, parameter)"""
    sample = _blank_sample({"the truth": truth}, design)
    assert sample.covariates is not None
    (bound,) = sample.covariates.designs
    if bound.n_free:
        name = bound.names[bound.may_move.argmax()]
        raise ValueError(
            f"The truth leaves {name} free: fix every coefficient, as in "
            "linear('x', where='Intercept = 0, x = 0.5') or "
            "linear('0 + group', where='group[a] = 0, group[b] = 0.5')."
        )
    return bound.parameters(bound.from_box(bound.lower)[None], sample.coded)[:, 0].T


class DesignSource(RowTruths):
    """A value for each row of a design, or for each of its trials."""

    def __init__(self, truth: Any, named: Mapping[str, Hypothesis], design: Table) -> None:
        self._blank = blank = _blank_sample(named, design)
        n = len(blank.x)
        self._family = None
        self._theta = np.empty((n, 0))
        if isinstance(truth, Hypothesis) and truth.trials:
            trials_column([truth, *named.values()])
        if isinstance(truth, Hypothesis) and truth.formulas:
            self._family = truth.family
            self._theta = _true_parameters(truth, design)
            if len(self._theta) < n:  # a truth about one trial, stated for each row
                self._theta = self._theta[blank.sources]
        keys = np.column_stack([np.zeros(n) if blank.rows is None else blank.rows, self._theta])
        _, firsts, counts = np.unique(keys, axis=0, return_index=True, return_counts=True)
        if len(firsts) > MAX_DESIGN_ROWS:
            raise ValueError(
                f"The design has {len(firsts):,} distinct rows, "
                f"past the limit of {MAX_DESIGN_ROWS:,}."
            )
        parameters = list(map(tuple, self._theta[firsts].tolist()))
        distinct = {theta: self._truth_at(truth, theta) for theta in dict.fromkeys(parameters)}
        self.truths = list(distinct.values())
        super().__init__([distinct[theta] for theta in parameters], blank.coded[firsts], counts / n)
        self.text = repr(truth) if self._family else self.truths[0].text
        self.public_text = self.truths[0].public_text and self.text

    def _truth_at(self, truth: Any, theta: tuple[float, ...]) -> Truth:
        if self._family is None:
            return as_truth(truth)
        return as_truth(Hypothesis(self._family, dict(zip(self._family.names, theta, strict=True))))

    def draw(self, rng: np.random.Generator) -> Sample:
        n = len(self._blank.x)
        x = (
            self._family.rvs((n,), rng, *self._theta.T)
            if self._family
            else self.truths[0].draw(n, rng)
        )
        return self._blank.with_values(np.asarray(x, float))


type Source = PlainSource | DesignSource
