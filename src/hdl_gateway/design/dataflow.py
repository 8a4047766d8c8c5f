"""Which signals a statement's values come from, through the variables of its process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from hdl_gateway.design.connectivity import Use
from hdl_gateway.design.lookup import enclosing, steps_to
from hdl_gateway.design.model import Body, Part, Scope, Statement
from hdl_gateway.hdl.types import Record, select

MAX_VARIABLES = 500

Fields = tuple[str, ...]


@dataclass
class Sources:
    values: list[Part] = field(default_factory=list)
    # Those that decide whether an assignment to a variable on the way is made.
    guards: list[Part] = field(default_factory=list)
    # The assignments that make just the wanted field of a variable which is copied whole.
    field_assignments: list[Statement] = field(default_factory=list)


def conditions(scope: Scope, statement: Statement) -> Iterator[tuple[Statement, bool]]:
    """Those that decide whether it runs, the nearest first, each with whether it must hold."""
    while statement.guard is not None:
        must_hold = not statement.is_otherwise
        statement = scope.body.statements[statement.guard]
        yield statement, must_hold


def read_by(scope: Scope, statement: Statement) -> Sources:
    return _traced(scope, statement, [(number, ()) for number, _ in statement.reads])


def guarding(scope: Scope, statement: Statement) -> list[Part]:
    """All that decides whether it runs."""
    tested = [
        number for each in (statement, *scope.callers(statement)) for number in _tested(scope, each)
    ]
    found = _traced(scope, statement, [(number, ()) for number in tested])
    return [*found.values, *found.guards]


def feeding(driver: Use) -> Sources:
    """What the scalars that were asked about are made from."""
    scope, statement = driver.scope, driver.statement
    beyond = steps_to(driver.part)[len(steps_to(driver.named)) :]
    fields = tuple(step for step in beyond if isinstance(step, str))
    return _traced(scope, statement, _passed_on(statement, fields))


def clocks(scope: Scope, statement: Statement) -> list[tuple[Part, bool]]:
    """Of its process, each with whether its rising edge counts."""
    edges = statement.process.clocks
    return [(part, rises) for number, rises in edges if (part := scope.parts[number])]


def _tested(scope: Scope, statement: Statement) -> Iterator[int]:
    return (number for each, _ in conditions(scope, statement) for number, _ in each.reads)


def _passed_on(statement: Statement, fields: Fields) -> list[tuple[int, Fields]]:
    return [(number, fields * (number in statement.copies)) for number, _ in statement.reads]


def _traced(scope: Scope, statement: Statement, wanted: Iterable[tuple[int, Fields]]) -> Sources:
    found, body = Sources(), scope.body
    pending = [(number, fields, False) for number, fields in dict.fromkeys(wanted)]
    first, seen = len(pending), {each[:2] for each in pending}
    for position, (number, more, is_guard) in enumerate(pending):
        if part := scope.parts[number]:
            (found.guards if is_guard else found.values).append(_narrowed(part, more))
            continue
        variable, own = body.references[number]
        for other, assigned in _assignments(body).get(variable, ()):
            fields = own + more
            shared = min(len(fields), len(assigned))
            if other.process is not statement.process or fields[:shared] != assigned[:shared]:
                continue
            if position < first and more and assigned:
                found.field_assignments.append(other)
            further = [(*each, is_guard) for each in _passed_on(other, fields[shared:])]
            for each in [*further, *((tested, (), True) for tested in _tested(scope, other))]:
                if each[:2] not in seen and len(seen) < MAX_VARIABLES:
                    seen.add(each[:2])
                    pending.append(each)
    return found


def _narrowed(part: Part, fields: Fields) -> Part:
    """To these fields of it, as far as no array is in the way."""
    levels = [(part.signal.type, 0), *((kind, start) for _, kind, start in enclosing(part))]
    kind, start = levels[-1]
    for name in fields if part.is_exact and kind.scalar_count == part.size else ():
        if not isinstance(kind, Record) or name not in dict(kind.fields):
            break
        kind, offset = select(kind, name, "")
        start += offset
        part = Part(part.signal, start, kind.scalar_count)
    return part


@lru_cache(maxsize=256)
def _assignments(body: Body) -> dict[int, list[tuple[Statement, Fields]]]:
    found = defaultdict(list)
    for statement in body.statements:
        for variable, fields in (body.references[number] for number in statement.targets):
            if variable:
                found[variable].append((statement, fields))
    return found
