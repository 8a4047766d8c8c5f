"""What several questions need: picking signals, evaluating a condition, and paging."""

import json
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.types import Enumeration
from hdl_gateway.hdl.values.enumerations import open_position
from hdl_gateway.hdl.values.formatting import format_value
from hdl_gateway.waves.conditions.evaluate import other_signals
from hdl_gateway.waves.conditions.sampling import Sampler
from hdl_gateway.waves.conditions.tree import Comparison, Condition, Name, leaves
from hdl_gateway.waves.history import OPEN_ENUMERATION, Deltas, History, Scalars
from hdl_gateway.waves.pool.messages import Reply
from hdl_gateway.waves.signals import NoSuchSignalError, Selection, SignalIndex, not_recorded
from hdl_gateway.waves.source import Source, Window, just_before, read_window

MAX_LIST_BYTES = 20_000
MAX_VALUE_LENGTH = 4200

_T = TypeVar("_T")


def select(source: Source, names: Sequence[str], limit: int) -> dict[str, Selection]:
    """By name as typed; a pattern with `*` or `?` stands for its matches, by their paths."""
    chosen: dict[str, Selection] = {}
    for name in names:
        if not _is_pattern(name):
            chosen[name] = source.index.find(name)
        elif total := len(matches := source.search_index(name).matching(name)):
            if total > limit:
                raise _too_many(total, limit)
            chosen |= {each.name: each for each in matches}
        elif absent := source.index.left_out_of(name):
            raise GatewayError(
                f"No recorded signal matches {excerpt(name)}, but another, or a part of it, may: "
                f"{not_recorded(absent[0])}"
            )
        else:
            raise NoSuchSignalError(f"No signal matches {excerpt(name)}.{source.index.near(name)}")
    if not 0 < len(chosen) <= limit:
        raise _too_many(len(chosen), limit)
    return chosen


def _is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def _too_many(count: int, limit: int) -> GatewayError:
    allowed = f"1 to {limit}" if limit > 1 else "one"
    return GatewayError(f"That is {count} signals; ask for {allowed} at a time.")


def read_for(
    source: Source,
    conditions: Sequence[Condition],
    window: Window,
    also: dict[str, Selection] | None = None,
) -> dict[str, History]:
    """The histories that some conditions need, and those of `also`, in one pass."""
    chosen = {name: source.index.find(name) for each in conditions for name in each.signals}
    chosen |= also or {}
    histories = dict(zip(chosen, read_window(source, list(chosen.values()), window), strict=True))
    others = {}
    for word in (word for each in conditions for word in other_signals(each, histories)):
        with suppress(NoSuchSignalError):
            others[word] = source.index.find(word)
    if others:
        histories |= zip(others, read_window(source, list(others.values()), window), strict=True)
    return histories


def sampler_for(
    source: Source,
    histories: dict[str, History],
    window: Window,
    also: dict[str, Selection] | None = None,
) -> Sampler:
    def chosen(name: str) -> Selection:
        return (also or {}).get(name) or source.index.find(name)

    def read_deltas(names: list[str]) -> list[Deltas] | None:
        return source.deltas(list(map(chosen, names)), just_before(source, window), window.stop - 1)

    def wire(name: str) -> Hashable:
        return chosen(name).wire

    def first_undone(name: str) -> int | None:
        return source.first_undone(chosen(name), just_before(source, window), window.stop - 1)

    return Sampler(histories, window.start, window.stop, read_deltas, wire, first_undone)


def caveats(conditions: Sequence[Condition], histories: dict[str, History]) -> Reply:
    """A note on words that may be misspelt, where the source lists no literals to check them."""
    notes = (
        _caveat(leaf, histories[leaf.left.text], other_signals(condition, histories))
        for condition in conditions
        for leaf in leaves(condition.tree)
        if isinstance(leaf, Comparison)
    )
    text = " ".join(dict.fromkeys(filter(None, notes)))
    return {"note": excerpt(text, 1000)} if text else {}


def _caveat(comparison: Comparison, history: History, unknown_words: list[str]) -> str:
    name, right, kind = comparison.left, comparison.right, history.type
    if not isinstance(kind, Enumeration) or kind.name != OPEN_ENUMERATION:
        return ""
    is_value = not isinstance(right, Name) or right.text in unknown_words
    if is_value and open_position(right.text, kind) is None:
        return f"{name.text} is never {right.text}; it takes {', '.join(kind.literals[:20])}."
    return ""


def left_out(*indexes: SignalIndex, among: Sequence[str] = ("*",)) -> Reply:
    """The signals that a source names but holds no values for, and that these patterns cover."""
    patterns = list(filter(_is_pattern, among))
    paths = (path for index in indexes for each in patterns for path in index.left_out_of(each))
    names = list(dict.fromkeys(map(format_path, paths)))
    return {"not_recorded": {"total": len(names), "signals": names[:20]}} if names else {}


def value_text(history: History, scalars: Scalars, radix: Radix | None) -> str:
    """A long value is cut, and says so."""
    return excerpt(format_value(history.type, scalars.tolist(), radix), MAX_VALUE_LENGTH)


def fitting(items: Iterable[_T]) -> list[_T]:
    """As many as a reply has room for, and at least one."""
    kept: list[_T] = []
    size = 0
    for item in items:
        size += len(json.dumps(item))
        if kept and size > MAX_LIST_BYTES:
            break
        kept.append(item)
    return kept


def page(field: str, items: Iterable[object], total: int, offset: int) -> Reply:
    """`items` start at `offset` in a list of `total`."""
    shown = fitting(items)
    more = {"next_offset": offset + len(shown)} if offset + len(shown) < total else {}
    return {"total": total, field: shown, **more}
