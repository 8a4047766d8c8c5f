"""What `design_describe` says of an instance or a signal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from pydantic_core import to_json

from hdl_gateway.core.errors import excerpt
from hdl_gateway.design import dataflow
from hdl_gateway.design.connectivity import Use
from hdl_gateway.design.lookup import Named, find, path_of
from hdl_gateway.design.model import Generic, Location, Scope, Signal
from hdl_gateway.design.service import Elaborated
from hdl_gateway.hdl.paths import format_path, parse_path
from hdl_gateway.hdl.types import type_text
from hdl_gateway.waves.values import format_value

MAX_VALUE_CHARACTERS = 300
MAX_CALLS = 3
MAX_LIST_BYTES = 24_000

# From a source's name to the one that replies show.
Shown = Callable[[str], str]


@dataclass(frozen=True)
class Place:
    file: str
    line: int


@dataclass(frozen=True)
class GenericEntry:
    name: str
    type: str
    value: str | None


@dataclass(frozen=True)
class PortEntry:
    name: str
    mode: str
    type: str


@dataclass(frozen=True)
class SignalEntry:
    name: str
    type: str


@dataclass(frozen=True)
class InstanceEntry:
    path: str
    entity: str
    library: str
    architecture: str | None
    file: str
    line: int


@dataclass(frozen=True)
class UseEntry:
    file: str
    line: int
    instance: str
    kind: str
    signal: str
    process: str | None
    called_at: list[Place] | None
    index_is_computed: bool | None


@dataclass(frozen=True)
class ScopeDescription:
    path: str
    kind: str
    entity: str | None
    library: str | None
    architecture: str | None
    file: str
    line: int
    architecture_at: Place | None
    instantiated_at: Place | None
    generics: list[GenericEntry]
    ports: list[PortEntry]
    signals: list[SignalEntry]
    instances: list[InstanceEntry]
    total: dict[str, int] | None = None
    next_offset: int | None = None


@dataclass(frozen=True)
class SignalDescription:
    path: str
    kind: str
    mode: str | None
    type: str
    width: int
    file: str
    line: int
    alias_of: str | None
    drivers: list[UseEntry]
    loads: list[UseEntry]
    total: dict[str, int] | None = None
    next_offset: int | None = None


_Description = TypeVar("_Description", ScopeDescription, SignalDescription)


def describe(
    elaborated: Elaborated, path: str, depth: int, shown: Shown, offset: int = 0
) -> ScopeDescription | SignalDescription:
    found = find(elaborated.design, parse_path(path)) if path.strip() else elaborated.design.top
    shown = cache(shown)
    if isinstance(found, Scope):
        return _page(
            _scope(found, depth, shown), offset, "generics", "ports", "instances", "signals"
        )
    return _page(_signal(found, elaborated, shown), offset, "drivers", "loads")


def _page(whole: _Description, offset: int, *names: str) -> _Description:
    """The lists count as one, in this order."""
    lists = {name: getattr(whole, name) for name in names}
    entries = [(name, entry) for name in names for entry in lists[name]]
    kept: dict[str, Any] = {name: [] for name in names}
    room, end = MAX_LIST_BYTES, offset
    for name, entry in entries[offset:]:
        if (room := room - len(to_json(entry))) < 0 and end > offset:
            break
        kept[name].append(entry)
        end += 1
    if not offset and end == len(entries):
        return whole
    total = {name: len(each) for name, each in lists.items()}
    return replace(whole, **kept, total=total, next_offset=end if end < len(entries) else None)


def _scope(scope: Scope, depth: int, shown: Shown) -> ScopeDescription:
    unit = scope.unit
    declared = unit.entity_location if unit else scope.location
    inside = [scope, *_within_architecture(scope)]
    return ScopeDescription(
        format_path(scope.path),
        "unbound component" if unit and not scope.is_bound else scope.kind,
        unit.entity if unit else None,
        unit.library if unit else None,
        (unit and unit.architecture) or None,
        shown(declared.file),
        declared.line,
        _place(unit.architecture_location, shown) if unit and unit.architecture_location else None,
        _place(scope.location, shown) if unit and scope.parent else None,
        [GenericEntry(each.name, each.type_text, _value(each)) for each in scope.generics],
        [PortEntry(each.name, each.mode, each.type_text) for each in scope.ports],
        [
            SignalEntry(format_path(signal.path[len(scope.path) :]), signal.type_text)
            for each in inside
            for signal in each.signals.values()
            if not (signal.mode and each is scope)
        ],
        list(_instances(scope, depth, shown)),
    )


def _within_architecture(scope: Scope) -> Iterator[Scope]:
    """Its blocks and generate statements, at any depth."""
    for child in scope.children:
        if not child.unit:
            yield child
            yield from _within_architecture(child)


def _instances(scope: Scope, depth: int, shown: Shown) -> Iterator[InstanceEntry]:
    for child in scope.children if depth else ():
        if unit := child.unit:
            file, line = child.location
            names = unit.entity, unit.library, unit.architecture or None
            yield InstanceEntry(format_path(child.path), *names, shown(file), line)
        yield from _instances(child, depth - bool(unit), shown)


def _value(generic: Generic) -> str | None:
    if not generic.type:
        return None
    return excerpt(format_value(generic.type, generic.scalars), MAX_VALUE_CHARACTERS)


def _signal(found: Named, elaborated: Elaborated, shown: Shown) -> SignalDescription:
    signal, connectivity = found.signal, elaborated.connectivity
    return SignalDescription(
        format_path((*signal.path, *found.steps)),
        _kind(signal),
        signal.mode or None,
        type_text(found.type) if found.steps else signal.type_text,
        found.type.scalar_count,
        shown(signal.location.file),
        signal.location.line,
        format_path(path_of(found.part)) if signal.target else None,
        _uses(connectivity.drivers(found.part), shown),
        _uses(connectivity.loads(found.part), shown),
    )


def _kind(signal: Signal) -> str:
    return "alias" if signal.target else "port" if signal.mode else "signal"


def _uses(uses: Sequence[Use], shown: Shown) -> list[UseEntry]:
    entries: dict[object, UseEntry] = {}
    for use in uses:
        statement = use.statement
        calls = [each for each in dataflow.callers(use.scope, statement) if each.callers is None]
        places = dict.fromkeys(each.location for each in calls)
        entry = UseEntry(
            shown(statement.file),
            use.line,
            format_path(use.scope.instance.path),
            statement.kind,
            format_path(path_of(use.part)),
            _process_name(use),
            [_place(each, shown) for each in places][:MAX_CALLS] or None,
            not use.part.is_exact or None,
        )
        entries.setdefault(
            (use.scope, statement.process, statement.file, use.line, use.part), entry
        )
    return sorted(entries.values(), key=lambda each: (each.instance, each.file, each.line))


def _process_name(use: Use) -> str | None:
    """From its instance, so with any generate statements that it stands in."""
    process, scope = use.statement.process, use.scope
    steps = (*scope.path[len(scope.instance.path) :], *filter(None, [process.label]))
    return format_path(steps) if steps else None


def _place(location: Location, shown: Shown) -> Place:
    return Place(shown(location.file), location.line)
