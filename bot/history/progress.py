"""How long jobs say where they are."""

from collections.abc import Callable

CountedProgress = Callable[[str, int, int | None], None]
"""Hears a step's name, how much of it is done, and how much there is, where that is known."""


def quietly(step: str, done: int, total: int | None) -> None:
    """For a job that nobody watches."""
