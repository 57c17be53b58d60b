"""The design of a hypothesis whose formulas have been coded for a table."""

import numpy as np

from ..formulas.coding import Coding
from ..formulas.constraints import box_coordinates, independent_constraints
from ..formulas.terms import term_label
from ..limits import MAX_COEFFICIENTS
from .design import Design, Slope
from .hypothesis import Hypothesis


def bind(hypothesis: Hypothesis, coding: Coding) -> Design:
    if not hypothesis.formulas:
        return hypothesis.design
    names = list(hypothesis.names)
    slopes = []
    for a, formula in hypothesis.formulas.items():
        names[a] = f"{hypothesis.names[a]}[Intercept]"
        for column in coding.columns(formula):
            if column.parts:
                term = "" if column.term[0].role == "offset" else term_label(column.term)
                slopes.append(Slope(a, coding.place(column), coding.is_grouping(column), term))
                names.append(f"{hypothesis.names[a]}[{column.name}]")
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two coefficients are named {twice[0]}: drop a term, or rename a column.")

    links = hypothesis.family.slope_links
    bounds = np.zeros((2, len(names)))  # a formula without an intercept leaves it at 0
    bounds[:, : len(links)] = hypothesis.lower, hypothesis.upper
    limits = hypothesis.family.link_limits
    sums = np.eye(len(names))
    design = Design(bounds[0], bounds[1], tuple(names), tuple(slopes), links, limits, sums)
    for a, formula in hypothesis.formulas.items():
        columns = coding.columns(formula)
        own_slopes = iter(design.places[a][1:])
        places = [next(own_slopes) if column.parts else a for column in columns]
        constraints = independent_constraints(formula, coding)
        bounds[:, a] = 0.0
        sums[np.ix_(places, places)], bounds[:, places] = box_coordinates(constraints, len(places))
        for place, column in zip(places, columns, strict=True):
            if column.term and column.term[0].role == "offset":
                bounds[:, place] = 1.0
    if design.n_free > MAX_COEFFICIENTS:
        raise ValueError(
            f"{hypothesis} has {design.n_free} coefficients, past the limit of {MAX_COEFFICIENTS}."
        )
    return design
