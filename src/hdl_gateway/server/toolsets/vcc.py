from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import Field

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.replies import as_data
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.server.tools import Call, Effect, Toolset

if TYPE_CHECKING:
    from hdl_gateway.live.replies import (
        Connected,
        CurrentTime,
        Examined,
        ForceResult,
        Loaded,
        RecentEvents,
        Restarted,
        RunEnd,
        SignalScan,
        SimulatorState,
        Stepped,
        Stopped,
        TargetList,
        TargetReply,
        TclResult,
        WavesAdded,
    )
    from hdl_gateway.live.simulator import Simulator

toolset = Toolset(
    "vcc_ tools drive a live simulation, in Questa Visualizer or the GHDL emulator: vcc_load, "
    "vcc_run, then vcc_examine or vcc_scan_signal. Signal paths look like tb.dut.state. If a "
    'failure has "outcome": "unknown", look at the time or the signal before repeating the call.'
)

Target = Annotated[str | None, Field(description="A name from vcc_status")]
Signal = Annotated[str, Field(description="Path, such as tb.dut.state")]
RadixName = Annotated[Radix, Field(description="decimal is signed")]


_R = TypeVar("_R", bound="TargetReply")


async def _on(call: Call, target: str | None, work: Callable[["Simulator"], Awaitable[_R]]) -> _R:
    """Each reply, a failure too, names the target and tells what has happened to it."""
    simulator = call.services.targets.get(target)
    try:
        reply = await work(simulator)
    except GatewayError as error:
        error.fields.update(target=simulator.name, **as_data(simulator.link.take_notices()))
        raise
    return reply.from_target(simulator.name, simulator.link.take_notices())


@toolset.tool(Effect.WRITES)
async def vcc_connect(call: Call, target: Target = None) -> "Connected":
    """Connect, launching a simulator if none is running. Every vcc_ tool does so by itself."""
    from hdl_gateway.live.asking import connect

    return await _on(call, target, connect)


@toolset.tool(Effect.READS)
async def vcc_status(call: Call, target: Target = None) -> "TargetList":
    """List the targets and say whether each is connected. Never connects."""
    return call.services.targets.status(target)


@toolset.tool(Effect.EXECUTES)
async def vcc_eval(
    call: Call,
    tcl: Annotated[str, Field(max_length=200_000, description="Sent as it is, at most once")],
    timeout_s: Annotated[float | None, Field(gt=0, description="Default 30")] = None,
    target: Target = None,
) -> "TclResult":
    """Run any Tcl in the simulator, for what no other tool does."""
    from hdl_gateway.live.asking import evaluate

    return await _on(call, target, lambda sim: evaluate(sim, tcl, timeout_s))


@toolset.tool(Effect.EXECUTES, job=True)
async def vcc_load(
    call: Call,
    do_file: Annotated[str, Field(description="A .do script that compiles and calls vsim")],
    target: Target = None,
) -> "Loaded":
    """Compile and load a design. Call it again after editing the sources."""
    from hdl_gateway.live.running import load

    workspace = call.services.workspace
    return await _on(call, target, lambda sim: load(sim, workspace, do_file, call.progress))


@toolset.tool(Effect.EXECUTES, job=True)
async def vcc_run(
    call: Call,
    time: Annotated[str | None, Field(description='"8 us", "@2 ms" (up to then) or "-all"')] = None,
    until: Annotated[
        str | None, Field(description="Stop once this holds, e.g. tb.state = idle and tb.n > 3")
    ] = None,
    target: Target = None,
) -> "RunEnd":
    """Advance the simulation. Returns the time, why it stopped, and new assertion messages."""
    from hdl_gateway.live.running import run

    return await _on(call, target, lambda sim: run(sim, time, until, call.progress))


@toolset.tool(Effect.EXECUTES)
async def vcc_step(
    call: Call,
    count: Annotated[int, Field(ge=1, le=1_000_000, description="Steps")] = 1,
    target: Target = None,
) -> "Stepped":
    """Single-step the simulator."""
    from hdl_gateway.live.running import step

    return await _on(call, target, lambda sim: step(sim, count))


@toolset.tool(Effect.WRITES)
async def vcc_stop(call: Call, target: Target = None) -> "Stopped":
    """Pause a running simulation. vcc_run goes on from there."""
    from hdl_gateway.live.running import stop

    return await _on(call, target, stop)


@toolset.tool(Effect.EXECUTES)
async def vcc_restart(call: Call, target: Target = None) -> "Restarted":
    """Go back to time 0, dropping forces and history."""
    from hdl_gateway.live.running import restart

    return await _on(call, target, restart)


@toolset.tool(Effect.READS)
async def vcc_run_status(call: Call, target: Target = None) -> "SimulatorState":
    """The simulator's state: nodesign, ready, running, break or error, and its cause."""
    from hdl_gateway.live.asking import state

    return await _on(call, target, state)


@toolset.tool(Effect.READS)
async def vcc_get_time(call: Call, target: Target = None) -> "CurrentTime":
    """The simulation time."""
    from hdl_gateway.live.asking import current_time

    return await _on(call, target, current_time)


@toolset.tool(Effect.WRITES)
async def vcc_wave_add(
    call: Call,
    signals: Annotated[
        list[str], Field(min_length=1, max_length=1000, description="Paths, or such as tb.dut.*")
    ],
    target: Target = None,
) -> "WavesAdded":
    """Show signals in Visualizer's wave window. If one matches nothing, none is added."""
    from hdl_gateway.live.signals import add_waves

    return await _on(call, target, lambda sim: add_waves(sim, signals))


@toolset.tool(Effect.EXECUTES)
async def vcc_force(
    call: Call,
    signal: Signal,
    value: Annotated[
        str, Field(max_length=100_000, description="All the bits, or 23, -3, 0x2A, 2#101, idle")
    ],
    time: Annotated[str | None, Field(description='A delay, or "@2 us"; default now')] = None,
    kind: Annotated[
        Literal["freeze", "deposit", "drive"], Field(description="freeze holds until vcc_release")
    ] = "freeze",
    target: Target = None,
) -> "ForceResult":
    """Force a signal to a value."""
    from hdl_gateway.live.signals import force

    return await _on(call, target, lambda sim: force(sim, signal, value, time, kind))


@toolset.tool(Effect.EXECUTES)
async def vcc_release(call: Call, signal: Signal, target: Target = None) -> "ForceResult":
    """End a force, so that the design drives the signal again."""
    from hdl_gateway.live.signals import release

    return await _on(call, target, lambda sim: release(sim, signal))


@toolset.tool(Effect.READS)
async def vcc_examine(
    call: Call,
    signal: Signal,
    time: Annotated[str | None, Field(description="A past time; default now")] = None,
    radix: RadixName = "decimal",
    target: Target = None,
) -> "Examined":
    """A signal's value."""
    from hdl_gateway.live.signals import examine

    return await _on(call, target, lambda sim: examine(sim, signal, time or None, radix))


@toolset.tool(Effect.READS)
async def vcc_scan_signal(
    call: Call,
    signal: Signal,
    find_value: Annotated[
        str | None, Field(max_length=100_000, description="In radix; omit to list every value")
    ] = None,
    from_time: Annotated[str | None, Field(description="Default 0")] = None,
    to_time: Annotated[str | None, Field(description="Default now")] = None,
    radix: RadixName = "decimal",
    limit: Annotated[int, Field(ge=1, le=200, description="Intervals to list")] = 50,
    target: Target = None,
) -> "SignalScan":
    """Did a signal ever have a value, and exactly when? One call searches its whole history."""
    from hdl_gateway.live.scan import scan

    return await _on(
        call,
        target,
        lambda sim: scan(sim, signal, find_value, from_time or None, to_time or None, radix, limit),
    )


@toolset.tool(Effect.READS)
async def vcc_recent_signals(
    call: Call,
    limit: Annotated[int, Field(ge=1, description="256 are kept")] = 20,
    target: Target = None,
) -> "RecentEvents":
    """The host's latest events, and drops and reconnects of the link. Newest last."""
    return call.services.targets.events(target, limit)
