"""The log likelihood at many parameter points."""

import numpy as np
from numpy import ndarray

from ..problem import Problem

_CELLS = 1 << 16  # points × values evaluated at once


class Likelihood:
    def __init__(self, problem: Problem) -> None:
        self.family, self.n = problem.listed[0], problem.n
        self.values, self.counts = problem.sample.values, problem.sample.counts.astype(float)

    def __call__(self, theta: ndarray) -> ndarray:
        out, size = np.empty(len(theta)), max(_CELLS // len(self.values), 1)
        for start in range(0, len(theta), size):
            rows = slice(start, start + size)
            out[rows] = self.family.log_density_table(self.values[None], theta[rows]) @ self.counts
        return out
