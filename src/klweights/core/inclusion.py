"""Which hypotheses have which terms."""

import numpy as np
from numpy import ndarray

from ..hypotheses.design import Design
from .problem import Problem


def _terms(design: Design) -> list[tuple[int, str]]:
    """With their parameters. A term whose coefficients are all held at 0 is absent."""
    is_present = design.may_move | (design.from_box(np.clip(0, design.lower, design.upper)) != 0)
    slopes = zip(design.slopes, is_present[design.n_parameters :], strict=True)
    return [(slope.parameter, slope.term) for slope, present in slopes if slope.term and present]


def included_terms(problem: Problem) -> tuple[list[str], ndarray]:
    """The terms, and (hypothesis, term) flags. Terms of several parameters are like "mu[year]"."""
    labels: dict[tuple[str, frozenset[str]], str] = {}  # a:b is b:a
    present = []
    for hypothesis, design in zip(problem.listed, problem.designs, strict=True):
        own = {
            (hypothesis.names[a], frozenset(term.split(":"))): term for a, term in _terms(design)
        }
        labels = labels | own | labels
        present.append(own)
    has_several = len({parameter for parameter, _ in labels}) > 1
    terms = [f"{name}[{term}]" if has_several else term for (name, _), term in labels.items()]
    return terms, np.array([[key in own for key in labels] for own in present], bool)
