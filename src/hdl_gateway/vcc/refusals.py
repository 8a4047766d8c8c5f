"""The kinds of a host's errors that a client acts on. VCC carries an error as text alone."""

from enum import StrEnum


class HostRefusal(StrEnum):
    """Each is the phrase that marks it. The emulator builds its messages from these."""

    TOO_MANY_CHANGES = "too many changes"
    NOT_RECORDED = "does not record"


def classify(message: str) -> HostRefusal | None:
    """None for an error of any other kind.

    >>> classify("tb.s has too many changes in that range").name
    'TOO_MANY_CHANGES'
    """
    return next((each for each in HostRefusal if each in message.lower()), None)
