"""The conditions of `when`, evaluated inside GHDL so that only a hit leaves the process."""

import operator
from collections.abc import Callable

from hdl_gateway.emulator.engine.wire import Condition
from hdl_gateway.ghdl.runtime import vpi
from hdl_gateway.ghdl.runtime.objects import RunningDesign

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Watch:
    """Calls `on_hit` when the condition is true after an event on one of its signals or times."""

    def __init__(
        self, design: RunningDesign, condition: Condition, on_hit: Callable[[], None]
    ) -> None:
        self._design = design
        self._handles: dict[int, vpi.SignalHandle] = {}
        self.times: set[int] = set()
        self._is_true = self._compile(condition)
        self._on_hit = on_hit
        self._on_event = vpi.Callback(self.wake)
        self._registrations = [self._on_event.on_event(each) for each in self._handles.values()]
        # Registered last, so that it runs once after the events of all the scalars.
        self._trigger = vpi.Trigger(self._evaluate)
        self._registrations.append(self._trigger.registration)

    def wake(self) -> None:
        self._trigger.flag.value = True

    def remove(self) -> None:
        for registration in self._registrations:
            vpi.remove(registration)

    def _evaluate(self) -> None:
        self._trigger.flag.value = False
        if self._is_true():
            self._on_hit()

    def _compile(self, condition: Condition) -> Callable[[], bool]:
        kind, *operands = condition
        if kind in ("and", "or"):
            terms, combine = list(map(self._compile, operands)), all if kind == "and" else any
            return lambda: combine(term() for term in terms)
        if kind == "now":
            compare, time = _COMPARISONS[operands[0]], operands[1]
            self.times.add(time)
            return lambda: compare(vpi.now(), time)
        part = operands[0]
        signals = self._design.signals(part)
        self._handles |= {each.address: vpi.SignalHandle(each.address) for each in signals}
        if kind == "event":
            return lambda: any(signal.event for signal in signals)
        return lambda: (self._design.read(part) == operands[1]) == (kind == "==")
