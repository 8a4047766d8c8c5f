"""What the design reported, and what the compiler said, during one command."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from hdl_gateway.core.errors import excerpt
from hdl_gateway.core.jobs import Reply
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.hdl.diagnostics import SEVERITIES
from hdl_gateway.hdl.time import format_time
from hdl_gateway.live.simulator import Simulator

_LISTED = 20
_MESSAGE_CHARACTERS = 400
_BEYOND_ALL = str(2**62)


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

    async def as_reply(self) -> Reply:
        if self.first is None:
            return {"messages_note": "This host shows assertion messages only in its transcript."}
        log = await self.simulator.extension("gateway_messages", str(self.first))
        messages = [each | {"time": format_time(each["time"])} for each in _worst(log["messages"])]
        reply: Reply = {"messages": messages}
        if (omitted := log["total"] - self.first - len(messages)) > 0:
            reply["messages_omitted"] = omitted
        return reply


async def take_diagnostics(simulator: Simulator, output: str = "") -> list[dict[str, Any]]:
    """The compiler's messages since the last call, or else those that `output` holds."""
    if await simulator.link.has_extensions():
        return _worst(await simulator.extension("gateway_diagnostics"))
    return _worst([asdict(each) for each in parse_diagnostics(output)])


def _worst(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The most severe few, in their order."""
    ranked = sorted(enumerate(messages), key=lambda pair: -SEVERITIES.index(pair[1]["severity"]))
    return [
        message | {"message": excerpt(message["message"], _MESSAGE_CHARACTERS)}
        for _, message in sorted(ranked[:_LISTED], key=lambda pair: pair[0])
    ]
