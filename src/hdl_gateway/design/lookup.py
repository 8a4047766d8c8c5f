"""From a path to a scope or a part of a signal, and back."""

from collections.abc import Iterator
from typing import NamedTuple

from hdl_gateway.core.errors import GatewayError, NotFoundError, did_you_mean
from hdl_gateway.design.model import Design, Part, Process, Scope, Signal
from hdl_gateway.ghdl.output import parse_instance_path
from hdl_gateway.hdl.paths import Index, SignalPath, Slice, Step, format_path, readings
from hdl_gateway.hdl.types import Array, Record, ValueType, select

_MAX_HINTED = 20


class Named(NamedTuple):
    """A signal or a part of one, as a path names it."""

    signal: Signal
    steps: SignalPath
    type: ValueType
    # For an alias, of the signal that it stands for.
    part: Part


def find(design: Design, path: SignalPath) -> Scope | Named:
    """The path starts at the top level, at a package, or just below the top level."""
    roots = [design.top, *design.packages]
    tries = [(r, p) for p in readings(path) for r in roots if r.path == p[: len(r.path)]]
    if not tries and (twins := [r.path for r in roots if r.path[1:] == path[:1]]):
        raise GatewayError(f"Name that package as {' or '.join(map(format_path, twins))}.")
    errors = []
    for root, whole in [*tries, (design.top, (*design.top.path, *path))]:
        try:
            return _below(root, whole)
        except GatewayError as error:
            errors.append(error)
    raise errors[0]


def find_process(design: Design, instance: str) -> tuple[Scope, Process | None]:
    """By GHDL's name for it in a message. The top level if that names none."""
    path = parse_instance_path(instance)
    for scope in design.scopes:
        if scope.path == path[:-1] and scope.kind != "component":
            return scope, next((p for p in scope.body.processes if p.label == path[-1]), None)
    return design.top, None


def steps_to(part: Part) -> SignalPath:
    """To the least field, element or slice that holds all of a part."""
    return tuple(step for step, _, _ in enclosing(part))


def path_of(part: Part) -> SignalPath:
    return (*part.signal.path, *steps_to(part))


def enclosing(part: Part) -> Iterator[tuple[Step, ValueType, int]]:
    """Each step of `steps_to`, with the type and the offset that it leads to."""
    kind, start = part.signal.type, 0
    while isinstance(kind, Array | Record) and 0 < part.size < kind.scalar_count:
        first, last = (_step_at(kind, each - start) for each in (part.start, sum(part[1:3]) - 1))
        step: Step = first
        if first != last:
            if not (isinstance(kind, Array) and isinstance(first, Index)):
                return
            assert isinstance(last, Index)
            direction = "downto" if kind.descending else "to"
            step = Slice(first.value, last.value, direction if kind.index_literals else "")
        inner, offset = select(kind, step, "")
        if inner.scalar_count == kind.scalar_count and first != last:
            return
        kind, start = inner, start + offset
        yield step, kind, start
        if first != last:
            return


def descendants(scope: Scope) -> Iterator[Scope]:
    for child in scope.children:
        yield child
        yield from descendants(child)


def _step_at(kind: Array | Record, offset: int) -> str | Index:
    if isinstance(kind, Array):
        index = kind.indices[offset // kind.element.scalar_count]
        return Index(kind.index_literals[index] if kind.index_literals else index)
    for name, field in kind.fields:
        if (offset := offset - field.scalar_count) < 0:
            return name
    raise IndexError(offset)


def _below(scope: Scope, path: SignalPath) -> Scope | Named:
    while rest := path[len(scope.path) :]:
        if child := next((c for c in scope.children if c.path == path[: len(c.path)]), None):
            scope = child
        elif isinstance(rest[0], str) and (signal := scope.signals.get(rest[0])):
            return _part(signal, rest[1:])
        else:
            raise _miss(scope, rest)
    return scope


def _part(signal: Signal, steps: SignalPath) -> Named:
    kind, start = signal.type, 0
    for number, step in enumerate(steps):
        kind, offset = select(kind, step, format_path((*signal.path, *steps[:number])))
        start += offset
    part = Part(signal, start, kind.scalar_count)
    return Named(signal, steps, kind, part.moved(signal.whole, signal.target or signal.whole))


def _miss(scope: Scope, rest: SignalPath) -> NotFoundError:
    where, wanted = format_path(scope.path), str(rest[0])
    children = [format_path(child.path[len(scope.path) :]) for child in scope.children]
    if turns := [each for each in children if each.startswith(f"{wanted}(")]:
        return NotFoundError(
            f"{where}.{wanted} is a generate loop. Name one of its turns, from {turns[0]} to "
            f"{turns[-1]}."
        )
    if any(generic.name == wanted for generic in scope.generics):
        return NotFoundError(f"{wanted} is a generic. Describe {where} for its value.")
    names = [*children, *scope.signals]
    hint = did_you_mean(wanted, names) or f" It has: {', '.join(names[:_MAX_HINTED]) or 'none'}."
    return NotFoundError(f"{where} has no instance or signal {wanted!r}.{hint}")
