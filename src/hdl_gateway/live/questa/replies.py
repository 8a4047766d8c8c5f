"""Reading what a host answers. Where the real shape is unknown, each plausible one is accepted."""

import re
from dataclasses import dataclass
from typing import Literal

from hdl_gateway.core.errors import GatewayError, UnsupportedError, excerpt
from hdl_gateway.hdl.logic import Radix, format_bits
from hdl_gateway.hdl.time import UNITS, parse_time
from hdl_gateway.hdl.types import Array, Enumeration, Record, ValueType, parts_of
from hdl_gateway.hdl.values.literals import literal_bits, stated_size
from hdl_gateway.hdl.values.questa import printed_characters
from hdl_gateway.live.replies import StopReason
from hdl_gateway.vcc.tcl import quote, split_list

_TIME = re.compile(r"[\s{]*([0-9][0-9,.]*) *([a-z]+)\b\}*")
_MAX_NESTING = 32

# `end` is that of a run that nothing interrupted.
HostStopReason = StopReason | Literal["end"]

# The words of `runStatus -full`, and what `vcc_run` calls them. The first match counts.
_STOP_REASONS: tuple[tuple[str, HostStopReason], ...] = (
    ("error", "error"),
    ("$finish", "finished"),
    ("$stop", "design_stop"),
    ("simulation_stop", "assertion_failure"),
    ("break", "stopped"),
    ("ready", "end"),
)


@dataclass(frozen=True)
class Simtime:
    time: int
    unit: int
    # The top of the current scope, if the host names one.
    top: str | None


def unexpected(what: str, reply: str) -> GatewayError:
    return UnsupportedError(
        f"The host answered {what} with {excerpt(reply)!r}, which is no shape that the gateway "
        "knows. `hdl-gateway probe` records how this host behaves; vcc_eval still works."
    )


def parse_simtime(reply: str) -> Simtime:
    """Reads `{8 ns} {0   } .tb 0 0`, or a time alone."""
    match = _TIME.match(reply)
    if not match or match[2] not in UNITS:
        raise unexpected("simtime", reply)
    scope = re.search(r"[./]([^\s./{}]+)", reply[match.end() :])
    time = parse_time(match[1].replace(",", "") + match[2])
    return Simtime(time, UNITS[match[2]], scope[1] if scope else None)


def parse_stamp(item: str) -> int | None:
    """A list item that is a time with its unit; None for any other."""
    match = _TIME.fullmatch(item)
    if not match or match[2] not in UNITS:
        return None
    return parse_time(match[1].replace(",", "") + match[2])


def is_running(status: str) -> bool:
    return status.strip("{ ").lower().startswith("running")


def has_design(status: str) -> bool:
    return not status.startswith("nodesign")


def stop_reason(status: str) -> HostStopReason:
    return next((reason for word, reason in _STOP_REASONS if word in status.lower()), "unknown")


def unwrap(reply: str) -> str:
    """The item of a list of one, such as `{1}`; any other text as it is."""
    text = reply.strip()
    while text.startswith("{") and len(items := items_of(text)) == 1:
        text = items[0].strip()
    return text


def items_of(text: str) -> list[str]:
    """None at all if it is no list, as a string or a character may not be."""
    try:
        return split_list(text)
    except GatewayError:
        return []


def is_bare(reply: str) -> bool:
    """Whether it is its own value, whatever its type."""
    return bool(reply) and reply == reply.strip() and not {"{", "'"} & set(reply)


def typed_value(reply: str, radix: Radix, kind: ValueType | None) -> str:
    """As `bare_value`, but the blanks, braces and digits of a text are its own."""
    if not _holds_text(kind):
        return bare_value(reply, radix)
    items = items_of(reply)
    is_wrapped = len(items) == 1 and reply.strip().startswith("{")
    if isinstance(kind, Record) or (
        isinstance(kind, Array) and not isinstance(kind.element, Enumeration)
    ):
        parts = parts_of(kind)
    else:
        assert kind
        is_shorter = is_wrapped and _length(items[0]) == kind.scalar_count != _length(reply)
        return items[0] if is_shorter else reply
    if is_wrapped and len(parts) > 1:
        items = items_of(items[0])
    if len(items) != len(parts):
        return reply
    values = [typed_value(item, radix, part) for item, part in zip(items, parts, strict=True)]
    return reply if values == items_of(reply) else " ".join(map(quote, values))


def _holds_text(kind: ValueType | None) -> bool:
    if isinstance(kind, Record):
        return any(_holds_text(field) for _, field in kind.fields)
    if isinstance(kind, Array):
        return _holds_text(kind.element)
    return isinstance(kind, Enumeration) and "' '" in kind.literals


def _length(text: str) -> int:
    return len(printed_characters(text))


def _holds_sized(text: str) -> bool:
    return any(stated_size(word.strip('{}"')) is not None for word in text.split())


def bare_value(reply: str, radix: Radix, depth: int = 0) -> str:
    """A value without braces, size or base, in the radix that was asked for.

    >>> [bare_value(each, "decimal") for each in ("1", "32'h00000001", "{1}", "4'hX")]
    ['1', '1', '1', 'X']
    """
    text = unwrap(reply)
    if (width := stated_size(text)) is not None:
        base, _, digits = text.lower().partition("'")[2].removeprefix("s").partition("d")
        if radix == "decimal" and not base and digits.isdecimal():
            return f"-{digits}" if text.startswith("-") else digits
        try:
            return format_bits(literal_bits(text, width), radix)
        except (GatewayError, ValueError):
            raise unexpected("examine", reply) from None
    if depth < _MAX_NESTING and _holds_sized(text) and len(items := items_of(text)) > 1:
        return " ".join(quote(bare_value(item, radix, depth + 1)) for item in items)
    return text
