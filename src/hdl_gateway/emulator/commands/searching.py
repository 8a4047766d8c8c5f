"""`searchlog`: the next time at which something happened."""

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.engine.wire import NOW
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.conditions import BoundCondition, changed, compared, parse_condition
from hdl_gateway.emulator.tcl.interpreter import CatchableError, Result
from hdl_gateway.emulator.tcl.options import CommandOptions, join_units
from hdl_gateway.waves.conditions.tree import Condition
from hdl_gateway.waves.history import merge_times

_USAGE = (
    "searchlog [-reverse] [-count N] [-rising|-falling|-anyedge|-value V|-expr {E}] START [SIGNAL]"
)


@command("searchlog", is_extension=True)
def searchlog(session: Session, words: list[str]) -> Result:
    from hdl_gateway.waves.conditions.evaluate import evaluate

    flags = "reverse rising falling anyedge deltas"
    options = CommandOptions(join_units(words), flags, "value expr count")
    wanted = options.get("count", "1")
    if len(options.positional) != 2 - ("expr" in options) or not wanted.isdecimal():
        raise usage(_USAGE)
    design = session.settle()
    start = session.parse_time(options.positional[0].removeprefix("@"))
    bound = _condition(session, options)
    if NOW.text in bound.condition.signals:
        raise GatewayError("searchlog cannot compare $now; give a start time instead.")
    histories = {name: design.history(each, 0, session.now) for name, each in bound.signals.items()}
    times = merge_times([history.times for history in histories.values()])
    times = times[evaluate(bound.condition, histories, 0, session.now + 1).contains(times)]
    matches = times[times < start][::-1] if "reverse" in options else times[times > start]
    if not (count := min(int(wanted), len(matches))):
        raise CatchableError("No matches found.")
    return ((session.format_time(int(matches[count - 1])), count),)


def _condition(session: Session, options: CommandOptions) -> BoundCondition:
    hierarchy = session.design.hierarchy
    if "expr" in options:
        return parse_condition(options.get("expr"), hierarchy, session.parse_time, session.style)
    found = hierarchy.find(options.positional[1])
    level = {"rising": "1", "falling": "0"}.get(options.among(("rising", "falling")) or "")
    value = options.get("value", level or "")
    tree = compared(found, "=", value, session.style) if value else changed(found)
    return BoundCondition(Condition(found.name, tree), {found.name: found})
