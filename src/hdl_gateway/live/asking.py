"""The calls that pass one question or command to a host."""

from hdl_gateway.core.errors import excerpt
from hdl_gateway.hdl.time import Time
from hdl_gateway.live.replies import Connected, CurrentTime, SimulatorState, TclResult
from hdl_gateway.live.simulator import Simulator

_MAX_RESULT_CHARACTERS = 16_000


async def connect(simulator: Simulator) -> Connected:
    link = simulator.link
    # An open socket does not show that the host is still there.
    await link.read("runStatus")
    endpoint = (await link.connect()).endpoint
    return Connected(host=endpoint.host, port=endpoint.port, registered_as=link.client_name)


async def evaluate(simulator: Simulator, tcl: str, timeout_s: float | None) -> TclResult:
    result = await simulator.link.change(tcl, timeout_s or simulator.link.timeout_s)
    is_cut = len(result) > _MAX_RESULT_CHARACTERS
    return TclResult(result=excerpt(result, _MAX_RESULT_CHARACTERS), truncated=is_cut or None)


async def state(simulator: Simulator) -> SimulatorState:
    full = excerpt(await simulator.status())
    return SimulatorState(result=full.partition(" ")[0], status=full)


async def current_time(simulator: Simulator) -> CurrentTime:
    return CurrentTime(result=Time(await simulator.link.now()))
