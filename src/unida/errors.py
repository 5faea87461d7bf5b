"""The error for mistakes that a user can fix."""

from collections.abc import Iterable


class UnidaError(ValueError):
    """Its message is one line that names the cause and the fix."""


def some(items: Iterable[object], most: int = 5) -> str:
    """Name the first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
