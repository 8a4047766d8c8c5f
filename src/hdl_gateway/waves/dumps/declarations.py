"""From a dump's scopes and variables to signals that are spelt and typed as in VHDL."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from hdl_gateway.errors import GatewayError
from hdl_gateway.hdl.paths import Index, SignalPath, Slice, Step, parse_path
from hdl_gateway.hdl.types import (
    NUMERIC_VECTORS,
    PLAIN_VECTOR,
    STD_LOGIC,
    Array,
    Enumeration,
    Integer,
    Physical,
    Real,
    Record,
    ValueType,
)
from hdl_gateway.waves.history import EVENT, OPEN_ENUMERATION, POSITIONS
from hdl_gateway.waves.signals import Signal
from hdl_gateway.waves.text import BOOLEAN

MAX_WIDTH = 2**20
MAX_DEPTH = 200

Form = Literal["bits", "real", "text", "event"]
ScopeKind = Literal["scope", "record", "array"]

# The attributes that GTKWave defined, and the codes that its type attribute gives to VHDL types.
_TYPE_ATTRIBUTE, _ENUMERATION_ATTRIBUTE = 2, 7
_BOOLEAN_CODE, _UNSIGNED_CODE, _SIGNED_CODE, _TIME_CODE = 1, 8, 9, 14

# Any other name may be that of a subtype of any of these.
_TELLING_NAMES = (*NUMERIC_VECTORS, "std_logic_vector", "std_ulogic_vector", "bit_vector")
_FORMS: dict[str, Form] = {"string": "text", "event": "event"}

_RANGE = re.compile(r"(.*?)\s*[\[(]\s*(-?\d{1,10})\s*(?::|downto|to)\s*(-?\d{1,10})\s*[\])]")
_PLAIN = re.compile(r"[A-Za-z_][\w$]*")
_ODD = re.compile(r"(?!\\)[\w$]*[^\w$]")
_ELEMENT = re.compile(r"-?\d{1,10}")


@dataclass(frozen=True)
class Variable:
    # The format's own key to its changes; variables that are one net share it.
    handle: bytes | int
    form: Form
    width: int
    type: ValueType
    # Its scopes and its name, as the file spells them.
    spelling: tuple[str, ...] = field(compare=False)
    # For an enumeration that is stored as bits, the number of each literal.
    codes: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class DumpSignal(Signal):
    type: ValueType
    # From left to right.
    variables: tuple[Variable, ...]


@dataclass(frozen=True)
class _Entry:
    steps: tuple[SignalPath, ...]
    variable: Variable


class Declarations:
    def __init__(self) -> None:
        self._scopes: list[tuple[str, SignalPath, ScopeKind]] = []
        self.left_out: list[SignalPath] = []
        self._records: set[SignalPath] = set()
        self._entries: dict[SignalPath, list[_Entry]] = {}
        self._tables: dict[int, tuple[Enumeration, tuple[int, ...]]] = {}
        # Attributes that describe the next variable.
        self._table: int | None = None
        self._type_name, self._type_code = "", 0

    def open_scope(self, name: str, kind: ScopeKind) -> None:
        if len(self._scopes) >= MAX_DEPTH:
            raise ValueError(f"its scopes nest more than {MAX_DEPTH} deep")
        self._scopes.append((name, self._steps(name), kind))
        if kind == "record":
            self._records.add(tuple(step for _, steps, _ in self._scopes for step in steps))

    def close_scope(self) -> None:
        del self._scopes[-1:]

    def attribute(self, kind: int, text: str, number: int) -> None:
        if kind == _TYPE_ATTRIBUTE:
            self._type_name, self._type_code = text.lower(), number & 1023
        elif kind == _ENUMERATION_ATTRIBUTE and text in ("", '""'):
            self._table = number
        elif kind == _ENUMERATION_ATTRIBUTE:
            name, count, *words = text.split()
            names, codes = words[: int(count)], words[int(count) :]
            literals = tuple(unescape(each.encode()) for each in names)
            lowered = tuple(each if each[:1] in "'\\" else each.lower() for each in literals)
            # Codes with unknown bits are no numbers; such a variable stays a vector.
            with suppress(ValueError):
                numbers = tuple(int(code, 2) for code in codes)
                self._tables[number] = Enumeration(name.lower(), lowered), numbers

    def add(self, kind: str, name: str, width: int, handle: bytes | int) -> None:
        """`kind` is as VCD writes it, such as `wire`, `integer` or `real`."""
        if not 0 <= width <= MAX_WIDTH:
            raise ValueError(f"{name} has {width} bits, and the limit is {MAX_WIDTH}")
        spelling = (*(scope for scope, _, _ in self._scopes), name)
        form = _FORMS.get(kind, "real" if "real" in kind else "bits")
        width = 1 if form == "event" else width
        bounds = None
        if match := _RANGE.fullmatch(name):
            name, left, right = match[1], int(match[2]), int(match[3])
            bounds = (left, right) if abs(left - right) + 1 == width else None
        value_type, codes = self._type(kind, form, width, bounds)
        self._table, self._type_name, self._type_code = None, "", 0
        steps = (*(each for _, each, _ in self._scopes), self._steps(name))
        path = tuple(step for group in steps for step in group)
        if path and (width or form != "bits"):
            variable = Variable(handle, form, width, value_type, spelling, codes)
            entries = self._entries.setdefault(path, [])
            if not any(each.variable == variable for each in entries[:8]):
                entries.append(_Entry(steps, variable))

    def leave_out(self, name: str) -> None:
        scope = (step for _, steps, _ in self._scopes for step in steps)
        self.left_out.append((*scope, *self._steps(name)))

    def signals(self) -> list[DumpSignal]:
        signals = []
        for path, entries in self._entries.items():
            paths = [path] if len(entries) == 1 else _told_apart(entries)
            for each, entry in zip(paths, entries, strict=True):
                signals.append(DumpSignal(each, entry.variable.type, (entry.variable,)))
        return self._assemble(signals, 0)

    def _steps(self, name: str) -> SignalPath:
        if _PLAIN.fullmatch(name):
            return (name.lower(),)
        if not name:
            return ()
        if self._scopes and self._scopes[-1][2] == "array" and _ELEMENT.fullmatch(name):
            return (Index(int(name)),)
        # A backslash at the start alone is Verilog's escape, and no part of the name.
        bare = name if name.endswith("\\") else re.sub(r"\s+(?=[\[(])", "", name.lstrip("\\"))
        try:
            is_part = bare.startswith(("[", "(")) and bool(self._scopes)
            path = parse_path("_" + bare)[1:] if is_part else parse_path(bare)
        except GatewayError:
            return (_extended(bare),)
        # As extended identifiers, odd names can stand in a condition.
        return tuple(
            _extended(step) if isinstance(step, str) and _ODD.match(step) else step for step in path
        )

    def _type(
        self, kind: str, form: Form, width: int, bounds: tuple[int, int] | None
    ) -> tuple[ValueType, tuple[int, ...]]:
        name, code = self._type_name, self._type_code
        if form == "real":
            return Real(name or "real"), ()
        if form == "event":
            return EVENT, ()
        if form == "text":
            return BOOLEAN if code == _BOOLEAN_CODE else Enumeration(OPEN_ENUMERATION, ()), ()
        if self._table in self._tables and width < 64:
            return self._tables[self._table]
        if kind == "position":
            return POSITIONS, tuple(range(256))
        # SystemVerilog's int, byte and their kin may be unsigned, and no dump says so.
        if kind == "integer" and width <= 64:
            if code == _TIME_CODE:
                return Physical("time"), ()
            return Integer(name or "integer", -(2 ** (width - 1)), 2 ** (width - 1) - 1), ()
        if width == 1 and not bounds:
            return (BOOLEAN, (0, 1)) if code == _BOOLEAN_CODE else (STD_LOGIC, ())
        name = {_SIGNED_CODE: "signed", _UNSIGNED_CODE: "unsigned"}.get(code, name)
        name = name.removeprefix("unresolved_")
        name = name if name in _TELLING_NAMES else PLAIN_VECTOR
        left, right = bounds or (width - 1, 0)
        return Array(name, STD_LOGIC, left, right, left >= right), ()

    def _assemble(self, signals: list[DumpSignal], depth: int) -> list[DumpSignal]:
        """Joins the signals that share `depth` steps, and all below, into records and arrays."""
        if len(signals) == 1 and len(signals[0].path) == depth:
            return signals
        groups: dict[Step | None, list[DumpSignal]] = {}
        for signal in signals:
            groups.setdefault(signal.path[depth] if signal.path[depth:] else None, []).append(
                signal
            )
        own = groups.pop(None, [])
        parts = [each for group in groups.values() for each in self._assemble(group, depth + 1)]
        if own or not depth or any(len(part.path) != depth + 1 for part in parts):
            return own + parts
        path, steps = parts[0].path[:depth], list(groups)
        kind: ValueType | None
        if path in self._records and all(isinstance(step, str) for step in steps):
            kind = Record("record", tuple((str(part.path[-1]), part.type) for part in parts))
        elif kind := _array_of(parts):
            parts.sort(key=_position, reverse=kind.descending)
        else:
            return parts
        return [DumpSignal(path, kind, tuple(each for part in parts for each in part.variables))]


def unescape(text: bytes) -> str:
    """Text in which blanks and the like are written as in C."""
    return (codecs.escape_decode(text, "ignore")[0] if b"\\" in text else text).decode(
        errors="replace"
    )


def _position(part: DumpSignal) -> int:
    step = part.path[-1]
    assert isinstance(step, Index)
    return int(step.value)


def _array_of(parts: list[DumpSignal]) -> Array | None:
    """If they are alike, and numbered without a gap. The first declared tells the direction."""
    element = parts[0].type
    for part in parts:
        step = part.path[-1]
        if not isinstance(step, Index) or isinstance(step.value, str) or part.type != element:
            return None
    positions = [_position(part) for part in parts]
    low, high = min(positions), max(positions)
    if high - low + 1 != len(parts):
        return None
    name = PLAIN_VECTOR if element == STD_LOGIC else "array"
    if positions[0] >= positions[-1]:
        return Array(name, element, high, low, True)
    return Array(name, element, low, high, False)


def _extended(name: str) -> str:
    return "\\" + name.strip("\\").replace("\\", "\\\\") + "\\"


def _told_apart(entries: list[_Entry]) -> list[SignalPath]:
    """Paths for variables that VHDL would take for one: `a` and `A`, or halves of a vector."""
    spellings = [
        [(_RANGE.fullmatch(name) or [name, name])[1] for name in entry.variable.spelling]
        for entry in entries
    ]
    differs = [len(set(names)) > 1 for names in zip(*spellings, strict=False)]
    paths: dict[SignalPath, None] = {}
    for entry, names in zip(entries, spellings, strict=True):
        path: SignalPath = ()
        for level, (steps, name) in enumerate(zip(entry.steps, names, strict=True)):
            path += (_extended(name),) if any(differs[level : level + 1]) else steps
        kind = entry.variable.type
        if not any(differs) and isinstance(kind, Array):
            path += (Slice(kind.left, kind.right),)
        if path in paths:
            path = (*path[:-1], _extended(f"{names[-1]} {len(paths) + 1}"))
        paths[path] = None
    return list(paths)
