"""Wording shared by the reader's messages."""

from collections.abc import Sequence


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option for both the command line and Python."""
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name} ({name}={value} in Python)"
    if value is None:
        return f"--{name} ({name}= in Python)"
    return f"--{name} {value!r} ({name}={value!r} in Python)"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def listed(items: Sequence[str]) -> str:
    return ", ".join(items[:12]) + (f" and {len(items) - 12} more" if len(items) > 12 else "")


def counted(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"
