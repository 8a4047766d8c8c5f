"""Which signals a source has."""

from itertools import islice

from hdl_gateway.core.errors import excerpt
from hdl_gateway.hdl.types import Array, Enumeration, Record, type_text
from hdl_gateway.waves.history import POSITIONS
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.queries.shared import left_out, page
from hdl_gateway.waves.signals import Selection
from hdl_gateway.waves.source import Source

_MAX_DETAIL_LENGTH = 400


def list_signals(source: Source, *, pattern: str, limit: int, offset: int) -> Reply:
    index = source.search_index(pattern)
    signals = index.matching(pattern)
    shown = islice(signals.after(offset), limit)
    reply = page("signals", map(_describe, shown), len(signals), offset)
    notes = [] if signals else [f"No signal matches {excerpt(pattern)!r}.{index.near(pattern)}"]
    if pattern.strip("*") and (untyped := sum(not each.type for each in index.by_path.values())):
        notes.append(
            f"The fields of {untyped} signals, whose types are not known, were not searched. "
            "Name the record, as in r.rd_*."
        )
    if notes:
        reply["note"] = " ".join(notes)
    reply |= left_out(index)
    return {**reply, "range": source.span.window(None, None).as_reply()}


def _describe(signal: Selection) -> Reply:
    kind = signal.type
    entry = {"path": signal.name, "type": type_text(kind) if kind else "unknown"}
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
