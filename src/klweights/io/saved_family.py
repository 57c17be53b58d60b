"""The stand-in for the family of a saved hypothesis that cannot be rebuilt from its text."""

from collections.abc import Sequence
from typing import Any, NoReturn

from ..hypotheses.family import Family
from ..hypotheses.parameter import Parameter


class SavedFamily(Family):
    """It names the saved numbers. Whatever needs the density raises, with the remedy."""

    def __init__(
        self,
        text: str,
        names: Sequence[str],
        *,
        reason: str,
        discrete: bool,
        event_shape: tuple[int, ...],
    ) -> None:
        self._text = text
        self._reason = reason
        self.discrete = discrete
        self.event_shape = event_shape
        self.parameters = tuple(Parameter(name, "shape") for name in names)

    @property
    def name(self) -> str:
        return self._text

    def describe(self, stated: Sequence[object]) -> str:
        return self._text

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise ValueError(
            f"{self} could not be rebuilt, so only its saved numbers can be used: define or import "
            f"your own family first, or pass hypotheses= to load() or result(). {self._reason}"
        )

    log_density = fitter = _scipy = _refuse  # type: ignore[assignment]
