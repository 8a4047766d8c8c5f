"""When a condition holds, given the histories of its signals."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from hdl_gateway.errors import GatewayError
from hdl_gateway.hdl.paths import SignalPath, parse_path
from hdl_gateway.hdl.typed_literals import literal_position
from hdl_gateway.hdl.types import Enumeration, ValueType, type_text
from hdl_gateway.waves import compare
from hdl_gateway.waves.condition import (
    And,
    Call,
    Comparison,
    Condition,
    Literal,
    Name,
    Node,
    Not,
    Or,
    leaves,
)
from hdl_gateway.waves.history import EVENT, OPEN_ENUMERATION, History, Mask, Times
from hdl_gateway.waves.intervals import Intervals

Histories = Mapping[str, History]

_CLOCK_EDGES = ("rising_edge", "falling_edge")
_EVENTS = (*_CLOCK_EDGES, "changed")


def other_signals(condition: Condition, histories: Histories) -> list[str]:
    """The bare words that are no literal of what they are compared with, so perhaps signals.

    `histories` holds `condition.signals`. Add those of these words that the source has.
    """
    words = (
        leaf.right.text
        for leaf in leaves(condition.tree)
        if isinstance(leaf, Comparison)
        and isinstance(leaf.right, Name)
        and not _is_literal(leaf, histories)
    )
    return [word for word in dict.fromkeys(words) if word not in histories]


def evaluate(condition: Condition, histories: Histories, start: int, stop: int) -> Intervals:
    """When it holds, from `start` up to but without `stop`.

    `histories` is keyed by names as typed. To see an edge at `start`, they begin 1 fs before it.
    """
    known_from = max(int(history.times[0]) for history in histories.values())
    return _evaluate(condition.tree, histories, None).within(max(start, known_from), stop)


def is_clocked(condition: Condition) -> bool:
    """Whether it can hold only at rising or falling edges."""
    return bool(_events(condition.tree, _CLOCK_EDGES))


def edges(name: str, history: History, *, rising: bool) -> Times:
    """As in VHDL, from 0 or L to 1 or H, or the reverse; never from or to an unknown value."""
    if history.type == EVENT and rising:
        return history.times[1:]
    high, low = levels(name, history)
    before, after = (low, high) if rising else (high, low)
    return history.times[1:].compress(before[:-1] & after[1:])


def levels(name: str, history: History) -> tuple[Mask, Mask]:
    """The rows in which a bit or boolean is high, and those in which it is low."""
    kind = history.type
    if isinstance(kind, Enumeration) and kind.literals == ("false", "true"):
        return history.values[:, 0] == 1, history.values[:, 0] == 0
    if not is_bit(history):
        raise GatewayError(
            f"{name} is of type {type_text(kind)}, not a bit or boolean. Compare it with a value, "
            f"select one bit, or use changed({name})."
        )
    # Masking bit 2 of a position turns L and H into 0 and 1.
    strong = history.logic[:, 0] & 0b1011
    return strong == 3, strong == 2


def is_bit(history: History) -> bool:
    kind = history.type
    is_boolean = isinstance(kind, Enumeration) and kind.literals == ("false", "true")
    return is_boolean or (kind.scalar_count == 1 and bool(getattr(kind, "logic_values", None)))


def _is_literal(node: Comparison, histories: Histories) -> bool:
    """Whether the right side is a literal whatever signals there are."""
    right, kind = node.right, histories[node.left.text].type
    if not isinstance(right, Name):
        return True
    if not right.may_be_literal or not isinstance(kind, Enumeration):
        return False
    if kind.logic_values:
        return right.text.lower() in ("true", "false")
    find = compare.open_position if kind.name == OPEN_ENUMERATION else literal_position
    position = find(right.text, kind)
    return position is not None and not kind.literals[position].startswith("'")


def _refuse_two_meanings(word: Name, kind: ValueType) -> None:
    """A bare letter may be a signal, or a character literal without its quotes."""
    if word.may_be_literal and isinstance(kind, Enumeration):
        letter = word.text.upper() if kind.logic_values else word.text
        if f"'{letter}'" in kind.literals:
            raise GatewayError(
                f"{word.text} is both a signal and a value. Write '{letter}' for the value, or "
                "give more of the signal's path."
            )


def _events(node: Node, functions: tuple[str, ...]) -> set[SignalPath]:
    """The signals at whose events alone the node can hold; empty if it can hold at other times."""
    if isinstance(node, Call) and node.function in functions:
        return {parse_path(node.signal.text)}
    if isinstance(node, And | Or):
        groups = [_events(operand, functions) for operand in node.operands]
        if isinstance(node, And) or all(groups):
            return set().union(*groups)
    return set()


def _evaluate(node: Node, histories: Histories, moving: set[SignalPath] | None) -> Intervals:
    """Beside a clock edge, all but the `moving` signals are read as a flip-flop sees them."""
    if isinstance(node, Not):
        return _evaluate(node.operand, histories, moving).complement()
    if isinstance(node, Or):
        return Intervals.union([_evaluate(each, histories, moving) for each in node.operands])
    if isinstance(node, And):
        if _events(node, _CLOCK_EDGES):
            moving = _events(node, _EVENTS) | (moving or set())
        parts = (_evaluate(each, histories, moving) for each in node.operands)
        return reduce(Intervals.intersection, parts)

    def seen(name: Name) -> History:
        history = histories[name.text]
        if moving is None or parse_path(name.text) in moving:
            return history
        times = history.times + 1
        times[0] -= 1
        delayed = History(history.type, times, history.values)
        # The values are the same, so what was worked out from them still holds.
        vars(delayed).update(vars(history) | {"times": times})
        return delayed

    if isinstance(node, Call):
        name = node.signal.text
        if node.function == "changed":
            return Intervals.instants(np.asarray(histories[name].times[1:]))
        if node.function in _CLOCK_EDGES:
            rising = node.function == "rising_edge"
            return Intervals.instants(edges(name, histories[name], rising=rising))
        history = seen(node.signal)
        holds = history.unknown if node.function == "is_x" else levels(name, history)[0]
        return Intervals.where(history.times, holds)
    left, right = seen(node.left), node.right
    if isinstance(right, Name) and right.text in histories and not _is_literal(node, histories):
        _refuse_two_meanings(right, left.type)
        times, holds = compare.with_signal(node.left, left, node.relation, right, seen(right))
        return Intervals.where(times, holds)
    literal = Literal(right.text) if isinstance(right, Name) else right
    return Intervals.where(
        left.times, compare.with_literal(node.left, left, node.relation, literal)
    )
