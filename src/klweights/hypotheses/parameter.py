"""What a family says about one of its parameters."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from ..kernels.links import Link
from .ranges import Range, number_text

POSITIVE = (0.0, math.inf)

type Role = Literal["location", "scale", "rate", "shape"]


@dataclass(frozen=True)
class Parameter:
    """A family's parameter.

    Parameters
    ----------
    role
        How it follows the data's units. A shape does not.
    closed
        Whether it can be fixed at an end of its domain.
    open_sides
        Where a side with no stated bound ends, if not with the domain.
    widest
        How far the open sides move out for an interval, which they must not narrow.
    known
        Whether it cannot be estimated, and so must be fixed.
    default
        Its fixed value when left out.
    regular_above
        The value at and below which its Fisher information is infinite.
    """

    name: str
    role: Role
    domain: tuple[float, float] = (-math.inf, math.inf)
    closed: bool = False
    open_sides: tuple[float, float] | None = None
    known: bool = False
    default: float | None = None
    regular_above: float = -math.inf
    widest: tuple[float, float] | None = None

    @property
    def link(self) -> Link:
        if self.domain == POSITIVE:
            return Link.LOG
        return Link.LOGIT if self.domain == (0, 1) else Link.IDENTITY

    @property
    def open_range(self) -> tuple[float, float]:
        """Where it lies if no bound is stated."""
        return self.open_sides or self.domain

    def as_range(self, stated: object) -> Range:
        """What the user wrote, as a range. None stands for nothing."""
        stated = self.default if stated is None else stated
        if stated is None or isinstance(stated, Range):
            return stated or Range()
        if isinstance(stated, bool) or not isinstance(stated, Real):
            raise TypeError(
                f"{self.name} must be a number, above(), below(), between() or linear(), "
                f"not {stated!r}."
            )
        if not math.isfinite(stated):
            raise ValueError(f"{self.name} must be finite, not {number_text(float(stated))}.")
        return Range(float(stated), float(stated))

    def resolve(self, stated: Range) -> tuple[float, float]:
        """The closed range that a stated one means."""
        least, most = self.domain
        sides = self.open_range
        low = stated.low if stated.low > -math.inf else sides[0]
        high = stated.high if stated.high < math.inf else sides[1]
        if self.known and low != high:
            raise ValueError(f"{self.name} cannot be estimated: fix it at a number.")
        if least < high < low < most:
            raise ValueError(
                f"{self.name}={stated} is an impossible range, as an open side ends at "
                f"{sides[0]:g} or {sides[1]:g}; state both ends with between()."
            )
        touches_end = low == least or high == most
        # The likelihood has no maximum next to an end that the open sides keep away from.
        avoids_ends = not self.closed and (low == high or self.open_sides)
        if not least <= low <= high <= most or (touches_end and avoids_ends):
            raise ValueError(
                f"{self.name}={stated} is an impossible range or value: "
                f"{self.name} lies between {least:g} and {most:g}."
            )
        return float(low), float(high)
