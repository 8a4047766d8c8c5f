"""What the design reported, and what the compiler said, during one command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from hdl_gateway.core.errors import excerpt
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.hdl.diagnostics import SEVERITIES, Diagnostic
from hdl_gateway.hdl.time import Time
from hdl_gateway.live.replies import DesignMessage, Pause
from hdl_gateway.live.simulator import Simulator

_LISTED = 20
_MESSAGE_CHARACTERS = 400
_BEYOND_ALL = str(2**62)

_Message = TypeVar("_Message", Diagnostic, DesignMessage)


@dataclass(frozen=True)
class Messages:
    simulator: Simulator
    # The number of the next message; None on a host that does not send them.
    first: int | None

    @classmethod
    async def from_now(cls, simulator: Simulator) -> Self:
        if not await simulator.link.has_extensions():
            return cls(simulator, None)
        return cls(simulator, (await simulator.extension("gateway_messages", _BEYOND_ALL))["total"])

    async def added_to(self, pause: Pause) -> Pause:
        if self.first is None:
            note = "This host shows assertion messages only in its transcript."
            return replace(pause, messages_note=note)
        log = await self.simulator.extension("gateway_messages", str(self.first))
        messages = _worst(
            [DesignMessage(**each | {"time": Time(each["time"])}) for each in log["messages"]]
        )
        omitted = max(log["total"] - self.first - len(messages), 0)
        return replace(pause, messages=messages, messages_omitted=omitted or None)


async def take_diagnostics(simulator: Simulator, output: str = "") -> tuple[Diagnostic, ...]:
    """The compiler's messages since the last call, or else those that `output` holds."""
    if await simulator.link.has_extensions():
        listed = await simulator.extension("gateway_diagnostics")
        return _worst([Diagnostic(**each) for each in listed])
    return _worst(parse_diagnostics(output))


def _worst(messages: Sequence[_Message]) -> tuple[_Message, ...]:
    """The most severe few, in their order."""
    ranked = sorted(enumerate(messages), key=lambda pair: -SEVERITIES.index(pair[1].severity))
    return tuple(
        replace(each, message=excerpt(each.message, _MESSAGE_CHARACTERS))
        for _, each in sorted(ranked[:_LISTED], key=lambda pair: pair[0])
    )
