"""The largest inputs that the package takes, and the checks of simple arguments."""

from numbers import Integral, Real

MAX_VALUES = 10_000_000
MAX_MAGNITUDE = 1e300
MAX_HYPOTHESES = 1024  # every subset of ten terms
MAX_COEFFICIENTS = 200  # of one hypothesis, and so the levels of a factor
MAX_DENSITIES = 30_000_000  # values × hypotheses: each thread holds a few such tables
MAX_RESAMPLES = 1_000_000
MAX_RESAMPLE_FITS = 10_000_000  # resamples × hypotheses: their estimates are kept
MAX_IDEAL_N = 12
MAX_IDEAL_ROWS = 3_000_000
MAX_EXACT_N = 2_000


def check_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse a setting that is not a whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise ValueError(
            f"{name} must be from {least:,} to the limit of {most:,}, not {int(value):,}."
        )


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}.")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_level(level: object) -> None:
    if not isinstance(level, Real):
        raise TypeError(f"level must be a number between 0 and 1, not {level!r}.")
    if not 0 < float(level) < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level}.")
