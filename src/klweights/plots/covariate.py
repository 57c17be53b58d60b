"""A column of the data as an axis, or as something to hold at a usual value."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy import ndarray

from ..core.problem import Problem
from ..data.table import label_text
from .canvas import CHARACTER, font_scale
from .text import n_columns, plain

_N_GRID = 50


def _numbered_levels(problem: Problem) -> set[str]:
    """Such as dose in C(dose), but not age in C(age > 40), whose values are no levels."""
    formulas = {formula for each in problem.listed for formula in each.formulas.values()}
    return {f.label for formula in formulas for f in formula.factors if f.role == "factor"}


class Covariate:
    """Arrays have an entry for each distinct row of the covariates, however many values it has."""

    def __init__(self, problem: Problem, name: str) -> None:
        sample = problem.sample
        assert sample.covariates is not None
        assert sample.rows is not None
        table = sample.covariates.table
        self.name = name
        self._rows = sample.rows
        self._is_factor = sample.covariates.is_factor(name)
        self._numbers = table.values[:, table.names.index(name)]
        _, first, self._ranks = np.unique(self._numbers, return_index=True, return_inverse=True)
        self._distinct = table.column(name)[first]
        is_levels = name in table.levels or name in _numbered_levels(problem)
        self.has_groups = is_levels or len(first) <= 2

    @property
    def places(self) -> ndarray:
        """Each row's, on the axis."""
        return self._ranks if self.has_groups else self._numbers

    @property
    def grid(self) -> ndarray:
        """The values at which to predict."""
        if self.has_groups:
            return self._distinct
        if self._is_factor:  # a value in between might be no level
            return np.quantile(self._distinct, np.linspace(0, 1, _N_GRID), method="nearest")
        return np.linspace(self._distinct[0], self._distinct[-1], _N_GRID)

    @property
    def usual(self) -> Any:
        """The commonest level, or the median."""
        if self.has_groups:
            return self._distinct[np.bincount(self._ranks[self._rows]).argmax()]
        method: Any = "nearest" if self._is_factor else "linear"
        return np.quantile(self._numbers[self._rows], 0.5, method=method)

    def is_in_group(self, value: Any) -> ndarray:
        """Which rows have this level. Without groups, all do."""
        if not self.has_groups:
            return np.ones(len(self._ranks), bool)
        wanted = value if self._distinct.dtype == object else float(value)
        matches = [label_text(level) == label_text(wanted) for level in self._distinct]
        return np.array(matches)[self._ranks]

    def group_labels(self, width: float) -> tuple[list[str], bool]:
        """For an axis of this many inches, and whether they must stand upright to fit it."""
        levels = list(map(label_text, self._distinct))
        level = [plain(text, 16) for text in levels]
        if CHARACTER * (n_columns(level) + 1) * len(levels) <= width:
            return level, False
        return [plain(text, 22) for text in levels], True

    def name_groups(self, ax: Axes) -> None:
        labels, upright = self.group_labels(ax.bbox.width / ax.figure.dpi / font_scale())
        ax.set_xticks(range(len(labels)), labels, rotation=90 if upright else 0)
        ax.set_xlim(-0.55, len(labels) - 0.45)
        ax.grid(False, axis="x")
