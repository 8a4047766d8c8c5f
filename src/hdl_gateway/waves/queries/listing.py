"""Which signals a source has."""

from hdl_gateway.errors import excerpt
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.types import Array, Enumeration, Record, type_text
from hdl_gateway.waves.history import POSITIONS
from hdl_gateway.waves.messages import Reply
from hdl_gateway.waves.queries.shared import page
from hdl_gateway.waves.signals import Signal
from hdl_gateway.waves.source import Source

_MAX_DETAIL_LENGTH = 400


def list_signals(source: Source, *, pattern: str, limit: int, offset: int) -> Reply:
    signals = source.index.matching(pattern)
    reply = page("signals", map(_describe, signals[offset : offset + limit]), len(signals), offset)
    if not signals:
        reply["note"] = f"No signal matches {excerpt(pattern)!r}.{source.index.near(pattern)}"
    return {**reply, "range": source.span.window(None, None).as_reply()}


def _describe(signal: Signal) -> Reply:
    kind = signal.type
    entry = {"path": format_path(signal.path), "type": type_text(kind) if kind else "unknown"}
    while isinstance(kind, Array) and not kind.logic_values:
        kind = kind.element
        entry["element"] = type_text(kind)
    if isinstance(kind, Record):
        fields = ", ".join(f"{name}: {type_text(field)}" for name, field in kind.fields)
        entry["fields"] = excerpt(fields, _MAX_DETAIL_LENGTH)
    elif (
        isinstance(kind, Enumeration)
        and kind.literals
        and not kind.logic_values
        and kind.name not in ("boolean", "character", POSITIONS.name)
    ):
        entry["literals"] = excerpt(", ".join(kind.literals), _MAX_DETAIL_LENGTH)
    return entry
