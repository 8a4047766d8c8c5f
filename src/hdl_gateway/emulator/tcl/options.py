"""Questa's command-line conventions: options anywhere, and shortened as far as is clear."""

import re
from collections.abc import Collection, Iterable

from hdl_gateway.core.errors import GatewayError, excerpt

# Not `-5` or `----`, which are values.
_OPTION = re.compile(r"--?[A-Za-z]|-(?:64|32|87|93|20[0-9][0-9])$")
_UNITS = ("fs", "ps", "ns", "us", "ms", "sec", "min", "hr")


def join_units(words: Iterable[str]) -> list[str]:
    """Makes one word of a number and its unit, as in `run 8 us`."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1][-1:].isdigit() and word.lower() in _UNITS:
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


class CommandOptions:
    """`flags` and `valued` are names without the dash; the first that a prefix fits is taken.

    With `is_open`, as for the compiler's hundreds of options, names must be written in full and
    others are kept in `unknown`.
    """

    def __init__(
        self, words: Iterable[str], flags: str = "", valued: str = "", *, is_open: bool = False
    ) -> None:
        self.positional: list[str] = []
        self.unknown: list[str] = []
        self._given: dict[str, list[str]] = {}
        takes_value = valued.split()
        names = [*flags.split(), *takes_value]
        rest = iter(words)
        for word in rest:
            if is_open and word.startswith("+"):
                self.unknown.append(word)
            elif not _OPTION.match(word):
                self.positional.append(word)
            elif name := word[1:] if word[1:] in names else not is_open and _expand(word, names):
                value = next(rest, None) if name in takes_value else ""
                if value is None:
                    raise GatewayError(f"The option -{name} needs a value.")
                # Moved to the end, for `among`.
                self._given[name] = [*self._given.pop(name, []), value]
            else:
                self.unknown.append(word)

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def all(self, name: str) -> list[str]:
        return self._given.get(name, [])

    def get(self, name: str, default: str = "") -> str:
        return self._given.get(name, [default])[-1]

    def among(self, names: Collection[str]) -> str | None:
        """The one of these options that was given last."""
        return next((name for name in reversed(self._given) if name in names), None)


def _expand(word: str, names: list[str]) -> str:
    if name := next((name for name in names if name.startswith(word[1:].lower())), None):
        return name
    known = ", ".join(f"-{name}" for name in names) or "none"
    raise GatewayError(f"Unknown option {excerpt(word)}. The options are: {known}.")
