"""`searchlog`: the next time at which something happened."""

from collections.abc import Iterator

import numpy as np

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.engine.hierarchy import SelectedObject
from hdl_gateway.emulator.engine.loaded import as_row
from hdl_gateway.emulator.engine.wire import Condition
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.conditions import parse_condition
from hdl_gateway.emulator.tcl.interpreter import CatchableError, Result
from hdl_gateway.emulator.tcl.options import Options, join_units
from hdl_gateway.emulator.tcl.values import parse_value
from hdl_gateway.waves.history import History, Mask, Times, merge_times

_USAGE = (
    "searchlog [-reverse] [-count N] [-rising|-falling|-anyedge|-value V|-expr {E}] START [SIGNAL]"
)


@command("searchlog", is_extension=True)
def searchlog(session: Session, words: list[str]) -> Result:
    flags = "reverse rising falling anyedge deltas"
    options = Options(join_units(words), flags, "value expr count")
    wanted = options.get("count", "1")
    if len(options.positional) != 2 - ("expr" in options) or not wanted.isdecimal():
        raise usage(_USAGE)
    design = session.settle()
    start = session.parse_time(options.positional[0].removeprefix("@"))
    condition = _condition(session, options)
    histories = {found: design.history(found, 0, session.now) for found in _signals(condition)}
    times = merge_times([history.times for history in histories.values()])
    times = times[_holds(condition, histories, times)]
    matches = times[times < start][::-1] if "reverse" in options else times[times > start]
    if not (count := min(int(wanted), len(matches))):
        raise CatchableError("No matches found.")
    return ((session.format_time(int(matches[count - 1])), count),)


def _condition(session: Session, options: Options) -> Condition:
    hierarchy = session.design.hierarchy
    if "expr" in options:
        return parse_condition(
            options.get("expr"), hierarchy, session.parse_time, session.style, lambda found: found
        )
    found = hierarchy.find(options.positional[1])
    level = {"rising": "1", "falling": "0"}.get(options.among(("rising", "falling")) or "")
    if not (value := options.get("value", level or "")):
        return ("event", found)
    return ("==", found, parse_value(found.type, value, session.style))


def _signals(condition: Condition) -> Iterator[SelectedObject]:
    if condition[0] == "now":
        raise GatewayError("searchlog cannot compare $now; give a start time instead.")
    if condition[0] in ("and", "or"):
        for term in condition[1:]:
            yield from _signals(term)
    else:
        yield condition[1]


def _holds(condition: Condition, histories: dict[SelectedObject, History], times: Times) -> Mask:
    kind, *operands = condition
    mask: Mask
    if kind in ("and", "or"):
        combine = np.logical_and if kind == "and" else np.logical_or
        mask = combine.reduce([_holds(term, histories, times) for term in operands])
    elif kind == "event":
        mask = np.isin(times, histories[operands[0]].times[1:])
    else:
        history = histories[operands[0]]
        equal = np.asarray((history.values == as_row(history.type, operands[1])).all(axis=1))
        mask = equal[history.rows_at(times)] == (kind == "==")
    return mask
