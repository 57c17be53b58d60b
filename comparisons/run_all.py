"""Regenerate every result, figure and table of this folder."""

from common import main
from components import components
from empirical_processes import empirical_processes
from gev_tails import gev_tails
from point_nulls import point_nulls
from regressions import regressions
from return_levels import return_levels
from thesis_composite import thesis_composite
from thesis_simple import thesis_simple

if __name__ == "__main__":
    main(
        thesis_simple,
        thesis_composite,
        empirical_processes,
        point_nulls,
        gev_tails,
        regressions,
        return_levels,
        components,
    )
