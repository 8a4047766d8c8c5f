"""The signals that a source declares, and finding one by what a user typed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from hdl_gateway.errors import GatewayError, excerpt, near_names
from hdl_gateway.hdl.paths import SignalPath, format_path, parse_path, readings
from hdl_gateway.hdl.types import ValueType, select

_MAX_NAMES_COMPARED = 20_000


class NoSuchSignalError(GatewayError):
    pass


@dataclass(frozen=True)
class Signal:
    path: SignalPath
    # A live target may not know it.
    type: ValueType | None


@dataclass(frozen=True)
class Selection:
    """A declared signal, or a field, element or slice of one."""

    signal: Signal
    path: SignalPath
    type: ValueType | None
    # Of the first scalar, within the signal.
    offset: int = 0

    @property
    def name(self) -> str:
        return format_path(self.path)

    def part(self, steps: SignalPath) -> "Selection":
        path, kind, offset = self.path, self.type, self.offset
        for step in steps:
            if kind:
                kind, start = select(kind, step, format_path(path))
                offset += start
            path = (*path, step)
        return Selection(self.signal, path, kind, offset)


def whole(signal: Signal) -> Selection:
    return Selection(signal, signal.path, signal.type)


class SignalIndex:
    def __init__(self, signals: Iterable[Signal]) -> None:
        self.by_path = {signal.path: signal for signal in signals}

    @cached_property
    def _by_last_step(self) -> dict[object, list[Signal]]:
        groups: dict[object, list[Signal]] = {}
        for path, signal in self.by_path.items():
            groups.setdefault(path[-1], []).append(signal)
        return groups

    @cached_property
    def _by_name(self) -> dict[str, Signal]:
        return {format_path(path): signal for path, signal in self.by_path.items()}

    def find(self, text: str) -> Selection:
        """The signal or part with this path, or the only one whose path ends so."""
        spellings = readings(parse_path(text))
        for path in spellings:
            for length in range(len(path), 0, -1):
                if signal := self.by_path.get(path[:length]):
                    return whole(signal).part(path[length:])
        found: list[Selection] = []
        misfit = None
        for path in spellings:
            for length in range(len(path), 0, -1):
                for signal in self._by_last_step.get(path[length - 1], []):
                    if signal.path[-length:] == path[:length]:
                        try:
                            found.append(whole(signal).part(path[length:]))
                        except GatewayError as error:
                            misfit = error
        if len(found) == 1:
            return found[0]
        if found:
            names = sorted((each.name for each in found), key=len)
            raise GatewayError(
                f"{excerpt(text)} could be any of {len(names)} signals: {', '.join(names[:8])}. "
                "Give more of its path."
            )
        raise misfit or self._miss(text, spellings[-1])

    def matching(self, pattern: str) -> list[Signal]:
        """Those whose path ends like a pattern with `*` or `?`, or holds a pattern without."""
        text = pattern.strip().lower().removeprefix("sim:").replace("/", ".")
        text = re.sub(r"\.?\[(-?\d+|\*)\]", r"(\1)", text).lstrip(".").replace("[", "[[]")
        for spelling in dict.fromkeys([text, text.removeprefix("sim.")]):
            glob = f"*.{spelling}" if "*" in text or "?" in text else f"*{spelling}*"
            matches = re.compile(translate(glob), re.IGNORECASE).match
            if found := [each for name, each in self._by_name.items() if matches("." + name)]:
                return found
        return []

    def near(self, text: str) -> str:
        """A sentence of near names, with its leading blank; empty if there are none."""
        last = text.lower().replace("/", ".").rpartition(".")[2].partition("(")[0].strip("*?")
        groups: dict[str, list[Signal]] = {}
        for step, group in self._by_last_step.items():
            groups.setdefault(str(step).strip("\\").lower(), []).extend(group)
        similar = near_names(last, list(groups)[:_MAX_NAMES_COMPARED])
        names = [format_path(each.path) for name in similar for each in groups[name][:200]]
        ranks = {name.lower(): rank for rank, name in enumerate(near_names(text, names))}
        near = sorted(names, key=lambda name: ranks.get(name.lower(), len(ranks)))[:5]
        return f" Near names: {', '.join(near)}." if near else ""

    def _miss(self, text: str, path: SignalPath) -> NoSuchSignalError:
        if inside := self.matching(format_path(path) + ".*"):
            names = ", ".join(format_path(each.path) for each in inside[:5])
            return NoSuchSignalError(f"{excerpt(text)} is a scope. Its signals include {names}.")
        return NoSuchSignalError(
            f"There is no signal {excerpt(text)}.{self.near(text)} wave_signals lists them all."
        )
