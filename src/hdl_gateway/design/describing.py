"""What `design_describe` says of an instance or a signal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from hdl_gateway.core.errors import excerpt
from hdl_gateway.core.replies import fitting, next_offset
from hdl_gateway.design.connectivity import Use
from hdl_gateway.design.lookup import Named, find, path_of
from hdl_gateway.design.model import Generic, Kind, Location, Scope, Signal
from hdl_gateway.design.service import Elaborated
from hdl_gateway.hdl.paths import format_path, parse_path
from hdl_gateway.hdl.values.formatting import format_value

MAX_VALUE_CHARACTERS = 300
MAX_CALLS = 3


@dataclass(frozen=True)
class Place:
    file: Path
    line: int


@dataclass(frozen=True)
class GenericEntry:
    name: str
    # Or `type`, `package`, `function` or `procedure`.
    type: str
    # As the wave_ tools show values. Left out for those four, and past 65,536 scalars.
    value: str | None


@dataclass(frozen=True)
class PortEntry:
    name: str
    mode: str
    # With its bounds worked out.
    type: str
    # Its scalars; for a logic vector, its bits.
    width: int | None = None


@dataclass(frozen=True)
class SignalEntry:
    # With any generate statements and blocks that it stands in.
    name: str
    type: str


@dataclass(frozen=True)
class InstanceEntry:
    path: str
    entity: str
    library: str
    # Left out for a component that nothing is bound to.
    architecture: str | None
    # Where it is instantiated.
    file: Path
    line: int


@dataclass(frozen=True)
class UseEntry:
    file: Path
    line: int
    instance: str
    # An `association` is an expression in a port map, or the port of an unbound component.
    kind: Kind
    # The scalars asked about, by the name that they have there.
    signal: str
    # GHDL's own label, such as `p0`, where there is none.
    process: str | None
    # For a statement of a subprogram, up to three calls that lead to it.
    called_at: list[Place] | None
    # True if only the running design tells whether it reaches these scalars.
    index_is_computed: bool | None


@dataclass(frozen=True)
class ScopeDescription:
    path: str
    # `instance`, `unbound component`, `generate`, `block` or `package`.
    kind: str
    entity: str | None
    library: str | None
    architecture: str | None
    # Where it is declared.
    file: Path
    line: int
    architecture_at: Place | None
    instantiated_at: Place | None
    generics: list[GenericEntry]
    ports: list[PortEntry]
    # Down to `depth`.
    instances: list[InstanceEntry]
    signals: list[SignalEntry]
    # The length of each list, where they take several pages.
    total: dict[str, int] | None = None
    next_offset: int | None = None


@dataclass(frozen=True)
class SignalDescription:
    path: str
    kind: Literal["signal", "port", "alias"]
    mode: str | None
    type: str
    # Its scalars; for a logic vector, its bits.
    width: int
    # Where it is declared.
    file: Path
    line: int
    alias_of: str | None
    # The statements that give it its value, in whatever instance they stand.
    drivers: list[UseEntry]
    # The statements that its value reaches.
    loads: list[UseEntry]
    # The length of each list, where they take several pages.
    total: dict[str, int] | None = None
    next_offset: int | None = None


_Description = TypeVar("_Description", ScopeDescription, SignalDescription)


def describe(
    elaborated: Elaborated, path: str, depth: int, offset: int = 0
) -> ScopeDescription | SignalDescription:
    found = find(elaborated.design, parse_path(path)) if path.strip() else elaborated.design.top
    if isinstance(found, Scope):
        return _page(_scope(found, depth), offset, "generics", "ports", "instances", "signals")
    return _page(_signal(found, elaborated), offset, "drivers", "loads")


def _page(whole: _Description, offset: int, *names: str) -> _Description:
    """The lists count as one, in this order."""
    lists = {name: getattr(whole, name) for name in names}
    entries = [(name, entry) for name in names for entry in lists[name]]
    shown = entries[offset : offset + len(fitting(entry for _, entry in entries[offset:]))]
    if len(shown) == len(entries):
        return whole
    kept: dict[str, Any] = {name: [e for owner, e in shown if owner == name] for name in names}
    total = {name: len(each) for name, each in lists.items()}
    return replace(
        whole, **kept, total=total, next_offset=next_offset(offset, len(shown), len(entries))
    )


def _scope(scope: Scope, depth: int) -> ScopeDescription:
    unit = scope.unit
    declared = unit.entity_location if unit else scope.location
    inside = [scope, *_within_architecture(scope)]
    return ScopeDescription(
        format_path(scope.path),
        "unbound component" if unit and not scope.is_bound else scope.kind,
        unit.entity if unit else None,
        unit.library if unit else None,
        (unit and unit.architecture) or None,
        Path(declared.file),
        declared.line,
        _place(unit.architecture_location) if unit and unit.architecture_location else None,
        _place(scope.location) if unit and scope.parent else None,
        [GenericEntry(each.name, each.type_text, _value(each)) for each in scope.generics],
        [PortEntry(each.name, each.mode, each.type_text, each.whole.size) for each in scope.ports],
        list(_instances(scope, depth)),
        [
            SignalEntry(format_path(signal.path[len(scope.path) :]), signal.type_text)
            for each in inside
            for signal in each.signals.values()
            if not (signal.mode and each is scope)
        ],
    )


def _within_architecture(scope: Scope) -> Iterator[Scope]:
    """Its blocks and generate statements, at any depth."""
    for child in scope.children:
        if not child.unit:
            yield child
            yield from _within_architecture(child)


def _instances(scope: Scope, depth: int) -> Iterator[InstanceEntry]:
    for child in scope.children if depth else ():
        if unit := child.unit:
            file, line = child.location
            names = unit.entity, unit.library, unit.architecture or None
            yield InstanceEntry(format_path(child.path), *names, Path(file), line)
        yield from _instances(child, depth - bool(unit))


def _value(generic: Generic) -> str | None:
    if not generic.type:
        return None
    return excerpt(format_value(generic.type, generic.scalars), MAX_VALUE_CHARACTERS)


def _signal(found: Named, elaborated: Elaborated) -> SignalDescription:
    signal, connectivity = found.signal, elaborated.connectivity
    return SignalDescription(
        format_path((*signal.path, *found.steps)),
        _kind(signal),
        signal.mode or None,
        signal.spelling.of_part(found.steps, found.type),
        found.type.scalar_count,
        Path(signal.location.file),
        signal.location.line,
        format_path(path_of(found.part)) if signal.target else None,
        _uses(connectivity.drivers(found.part)),
        _uses(connectivity.loads(found.part)),
    )


def _kind(signal: Signal) -> Literal["signal", "port", "alias"]:
    return "alias" if signal.target else "port" if signal.mode else "signal"


def _uses(uses: Sequence[Use]) -> list[UseEntry]:
    entries: dict[object, UseEntry] = {}
    for use in uses:
        statement = use.statement
        calls = [each for each in use.scope.callers(statement) if each.callers is None]
        places = dict.fromkeys(each.location for each in calls)
        entry = UseEntry(
            Path(statement.file),
            use.line,
            format_path(use.scope.instance.path),
            statement.kind,
            format_path(path_of(use.part)),
            _process_name(use),
            [_place(each) for each in places][:MAX_CALLS] or None,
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


def _place(location: Location) -> Place:
    return Place(Path(location.file), location.line)
