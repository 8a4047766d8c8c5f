"""Who drives and who reads a signal, through ports, procedures and aliases."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hdl_gateway.design.model import Body, Connection, Design, Part, Scope, Signal, Statement

_INWARD = ("in", "inout", "linkage", "view")
_OUTWARD = ("out", "inout", "buffer", "linkage", "view")


class Use(NamedTuple):
    scope: Scope
    statement: Statement
    line: int
    # The scalars asked about, under the name that they have there.
    part: Part
    # All that the statement names; for an association, the actual or the formal.
    named: Part


class _Mentions(NamedTuple):
    # By reference, each statement and line.
    targets: dict[int, list[tuple[Statement, int]]]
    reads: dict[int, list[tuple[Statement, int]]]


class Connectivity:
    def __init__(self, design: Design) -> None:
        self._references: dict[Signal, list[tuple[Scope, int, Part]]] = defaultdict(list)
        for scope in design.scopes:
            for number, part in enumerate(scope.parts):
                if part:
                    self._references[part.signal].append((scope, number, part))
        self._outside: dict[Signal, list[Connection]] = defaultdict(list)
        self._inside: dict[Signal, list[Connection]] = defaultdict(list)
        for connection in design.connections:
            self._outside[connection.formal.signal].append(connection)
            if connection.actual:
                self._inside[connection.actual.signal].append(connection)
        self._mentions = cache(_mentions)

    def drivers(self, part: Part) -> list[Use]:
        """The statements that give it its value. An input's are outside its instance."""
        return [use for each in self._wire(part, upstream=True) for use in self.assignments(each)]

    def loads(self, part: Part) -> list[Use]:
        """The statements that its value reaches. An output's may be outside its instance."""
        return [use for each in self._wire(part, upstream=False) for use in self.readings(each)]

    def assignments(self, part: Part) -> list[Use]:
        """Its drivers under this very name."""
        uses = list(self._uses(part, are_targets=True))
        # A procedure drives all of an out parameter, but its own assignments say more.
        told = {(use.scope, caller) for use in uses for caller in use.scope.callers(use.statement)}
        uses = [use for use in uses if (use.scope, use.statement) not in told]
        for each in self._outside.get(part.signal, ()):
            if not each.actual and (shared := each.formal.overlap(part)):
                uses.append(_at_association(each, shared, each.formal))
        return [*uses, *self._at_black_boxes(part, _OUTWARD)]

    def readings(self, part: Part) -> list[Use]:
        """Its loads under this very name."""
        uses = [u for u in self._uses(part, are_targets=False) if u.statement.kind != "parameter"]
        readers = {
            (u.scope, u.statement.process) for u in uses if u.statement.kind != "sensitivity"
        }
        kept = (
            use
            for use in uses
            if use.statement.kind != "sensitivity"
            or (use.scope, use.statement.process) not in readers
        )
        return [*kept, *self._at_black_boxes(part, _INWARD)]

    def across_ports(self, part: Part, *, upstream: bool) -> Iterator[Part]:
        """The same scalars one port further, towards their drivers or towards their loads."""
        if part.signal.mode in (_INWARD if upstream else _OUTWARD):
            for each in self._outside.get(part.signal, ()):
                if each.actual and (shared := each.formal.overlap(part)):
                    yield shared.moved(each.formal, each.actual)
        for each in self._inside.get(part.signal, ()):
            assert each.actual
            is_onward = each.formal.signal.mode in (_OUTWARD if upstream else _INWARD)
            if is_onward and (shared := each.actual.overlap(part)):
                yield shared.moved(each.actual, each.formal)

    def _wire(self, part: Part, *, upstream: bool) -> list[Part]:
        found, seen = [part], {part[:3]}
        for each in found:
            for other in self.across_ports(each, upstream=upstream):
                if other[:3] not in seen:
                    seen.add(other[:3])
                    found.append(other)
        return found

    def _uses(self, part: Part, *, are_targets: bool) -> Iterator[Use]:
        for scope, number, named in self._references.get(part.signal, ()):
            if shared := named.overlap(part):
                mentions = self._mentions(scope.body)
                found = mentions.targets if are_targets else mentions.reads
                for statement, line in found.get(number, ()):
                    yield Use(scope, statement, line, shared, named)

    def _at_black_boxes(self, part: Part, modes: tuple[str, ...]) -> Iterator[Use]:
        for each in self._inside.get(part.signal, ()):
            assert each.actual
            port = each.formal.signal
            is_unbound = port.scope.kind == "instance" and not port.scope.is_bound
            if is_unbound and port.mode in modes and (shared := each.actual.overlap(part)):
                yield _at_association(each, shared, each.actual)


def _at_association(connection: Connection, part: Part, named: Part) -> Use:
    statement = connection.statement
    return Use(connection.scope, statement, statement.lines.start, part, named)


def _mentions(body: Body) -> _Mentions:
    found = _Mentions(defaultdict(list), defaultdict(list))
    for statement in body.statements:
        for number in statement.targets:
            found.targets[number].append((statement, statement.lines.start))
        for number, line in statement.reads:
            found.reads[number].append((statement, line))
    return found
