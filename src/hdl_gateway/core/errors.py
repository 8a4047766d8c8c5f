"""Failures that a user is expected to meet, worded for that user."""

from collections.abc import Iterable
from difflib import get_close_matches


class GatewayError(Exception):
    """Names the cause and the next step. Extra fields join the failure's reply."""

    def __init__(self, message: str, **fields: object) -> None:
        super().__init__(message)
        self.fields = fields


class SetupError(GatewayError):
    """A program or a setting is missing or wrong; the user's design is not at fault."""


def near_names(name: str, known: Iterable[str], limit: int = 5) -> list[str]:
    """The known names that `name` was most likely meant to be, ignoring case."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    return [by_lower[match] for match in get_close_matches(name.lower()[:200], by_lower, limit)]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, with its leading blank; empty if nothing is near."""
    near = near_names(name, known)
    return f" Near names: {', '.join(near)}." if near else ""


def excerpt(text: str, limit: int = 200) -> str:
    """Text that came from outside, cut short enough to stand in a message."""
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text)} characters)"
