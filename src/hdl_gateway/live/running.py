"""Moving a simulation in time: run, step, stop, restart and load."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hdl_gateway.core.errors import DesignError, GatewayError, NotFoundError, did_you_mean, excerpt
from hdl_gateway.core.jobs import OnProgress, Progress, ignore_progress
from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.hdl.time import NS, Time, format_time
from hdl_gateway.live import catalogue
from hdl_gateway.live.link.errors import LinkError
from hdl_gateway.live.questa.messages import Messages, take_diagnostics
from hdl_gateway.live.questa.replies import has_design, is_running, stop_reason
from hdl_gateway.live.replies import Loaded, Pause, Restarted, RunEnd, Stepped, Stopped
from hdl_gateway.live.signals import delay_until
from hdl_gateway.live.simulator import POLL_S, Simulator
from hdl_gateway.vcc.client import CommandError
from hdl_gateway.vcc.tcl import command

if TYPE_CHECKING:
    from hdl_gateway.live.until import Until

_PROGRESS_PERIOD_S = 0.5
_CLEAN_UP_S = 3.0
_RESULT_CHARACTERS = 2000
_BREAKPOINT = "hdl_gateway_until"
_FIRED = "::hdl_gateway_fired"


async def run(
    simulator: Simulator,
    time: str | None = None,
    until: str | None = None,
    progress: OnProgress = ignore_progress,
) -> RunEnd:
    link = simulator.link
    # A stop also ends the runs that are still waiting for their turn.
    stop_requests = simulator.stop_requests
    async with simulator.turn():
        await catalogue.require_design(simulator)
        is_endless = (time or "").strip().lower() in ("-all", "all") or (until and not time)
        duration = await delay_until(simulator, time) if time and not is_endless else None
        start = await link.now()
        end = None if duration is None else start + duration
        messages = await Messages.from_now(simulator)
        result, is_met, marks = "", None, None
        async with _supervised(simulator, progress, start, end):
            try:
                if until:
                    from hdl_gateway.live.until import Until

                    watch = await Until.prepare(simulator, until, start)
                    is_met = await _run_until(simulator, watch, end, stop_requests)
                    marks = await watch.marks()
                elif simulator.stop_requests == stop_requests:
                    result = await _advance(simulator, _run_command(duration) if time else "run")
            except CommandError as error:
                fields = as_data(await _pause(simulator, messages))
                raise CommandError(str(error), **fields) from None
        pause = await _pause(simulator, messages)
        reason = stop_reason(pause.status)
        # Our own `when` leaves the same status as a user's stop.
        is_plain = reason in ("stopped", "end")
        if is_plain and is_met:
            reason = "condition"
        elif is_plain and pause.time == end:
            reason = "time_elapsed"
        elif is_plain and simulator.stop_requests != stop_requests:
            reason = "stopped"
        elif reason == "end":
            reason = "no_more_events" if time or until else "time_elapsed"
        return RunEnd(reason=reason, pause=pause, result=result, condition_met=is_met, marks=marks)


async def step(simulator: Simulator, count: int) -> Stepped:
    async with simulator.turn():
        messages = await Messages.from_now(simulator)
        tcl = "step" if count == 1 else f"step {count}"
        result = await simulator.link.change(tcl, simulator.link.timeout_s)
        pause = await _pause(simulator, messages)
        return Stepped(result=excerpt(result, _RESULT_CHARACTERS), pause=pause)


async def restart(simulator: Simulator) -> Restarted:
    link = simulator.link
    async with simulator.turn():
        await link.change("restart -force", link.timeout_s)
        return Restarted(time=Time(await link.now()))


async def stop(simulator: Simulator) -> Stopped:
    simulator.stop_requests += 1
    try:
        was_running = await simulator.halt(waits_for_turn=True)
    except LinkError:
        if not simulator.link.session:
            raise
        raise LinkError(
            f"Target {simulator.name} did not stop within {simulator.link.timeout_s:g} s. A host "
            "may serve no request during a run: then use Break in its window."
        ) from None
    return Stopped(time=Time(await simulator.link.now()), was_running=was_running)


async def load(
    simulator: Simulator, workspace: Workspace, do_file: str, progress: OnProgress = ignore_progress
) -> Loaded:
    script = _script_path(simulator, workspace, do_file)
    async with simulator.turn():
        await take_diagnostics(simulator)
        messages = await Messages.from_now(simulator)
        async with _supervised(simulator, progress, 0, None):
            try:
                result = await _advance(simulator, command("do", script))
            except CommandError as error:
                diagnostics = await take_diagnostics(simulator, str(error))
                kind = DesignError if _has_errors(diagnostics) else CommandError
                raise kind(str(error), diagnostics=diagnostics) from None
        diagnostics = await take_diagnostics(simulator, result)
        if _has_errors(diagnostics):
            raise DesignError(
                f"{do_file} went on after compile errors, so any loaded design is not that of "
                "the present sources.",
                diagnostics=diagnostics,
            )
        pause = await _pause(simulator, messages)
        top = await catalogue.top_name(simulator) if has_design(pause.status) else None
        return Loaded(top=top, pause=pause, diagnostics=diagnostics)


def _has_errors(diagnostics: tuple[Diagnostic, ...]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def _script_path(simulator: Simulator, workspace: Workspace, do_file: str) -> str:
    path = workspace.resolve(do_file)
    folder = simulator.link.host.folder
    # A remote host may have files that we lack.
    if folder and not path.is_file():
        scripts = [workspace.relative(each) for each in _scripts_near(path, workspace.root)]
        raise NotFoundError(f"There is no file {excerpt(do_file)}.{did_you_mean(do_file, scripts)}")
    if folder and folder.resolve() != workspace.root:
        return path.as_posix()
    relative = workspace.relative(path)
    return f"./{relative}" if relative.startswith("-") else relative


def _scripts_near(path: Path, root: Path) -> set[Path]:
    return {*path.parent.glob("*.do"), *root.glob("*.do"), *root.glob("*/*.do")}


def _run_command(duration: int | None) -> str:
    return "run -all" if duration is None else f"run {format_time(duration)}"


async def _advance(simulator: Simulator, tcl: str) -> str:
    """Sends a command that may run for any time. A host may answer it before the run is over."""
    await _clear_breakpoint(simulator)
    return await _run_to_end(simulator, tcl)


async def _run_to_end(simulator: Simulator, tcl: str) -> str:
    link = simulator.link
    result = await link.change(tcl, None)
    while is_running(await link.read("runStatus")):
        await asyncio.sleep(POLL_S)
    return excerpt(result, _RESULT_CHARACTERS)


async def _run_until(
    simulator: Simulator, until: "Until", end: int | None, stop_requests: int
) -> bool:
    link = simulator.link
    now = await link.now()
    if await until.holds(now, with_edges=False):
        return True
    armed = ""
    try:
        while simulator.stop_requests == stop_requests:
            if (trigger := until.trigger()) != armed:
                await _arm(simulator, armed := trigger)
            await link.read(f"set {_FIRED} 0")
            await _run_to_end(simulator, _run_command(None if end is None else end - now))
            replies = await simulator.read_all([f"set {_FIRED}", "runStatus -full"])
            has_fired, reason = replies[0] == "1", stop_reason(replies[1])
            before, now = now, await link.now()
            try:
                if await until.holds(now, with_edges=has_fired or now > before):
                    return True
            except GatewayError as error:
                # A comparison may be refused for the values at hand, after time has passed.
                error.fields.setdefault("time", Time(now))
                raise
            if not has_fired or reason != "stopped" or now == end:
                break
    finally:
        # If this fails too, the next run sees to it.
        with suppress(GatewayError, TimeoutError):
            async with asyncio.timeout(_CLEAN_UP_S):
                if not is_running(await link.read("runStatus")):
                    await _clear_breakpoint(simulator)
    return False


async def _arm(simulator: Simulator, trigger: str) -> None:
    # Set first, to remove also one that a killed gateway left behind.
    simulator.has_breakpoint = True
    await _clear_breakpoint(simulator)
    simulator.has_breakpoint = True
    tcl = command("when", "-label", _BREAKPOINT, trigger, f"set {_FIRED} 1; stop")
    await simulator.link.change(tcl, simulator.link.timeout_s)


async def _clear_breakpoint(simulator: Simulator) -> None:
    if simulator.has_breakpoint:
        # Removing it twice does no harm.
        with suppress(CommandError):
            await simulator.link.read(f"nowhen {_BREAKPOINT}")
        simulator.has_breakpoint = False


@asynccontextmanager
async def _supervised(
    simulator: Simulator, progress: OnProgress, start: int, end: int | None
) -> AsyncIterator[None]:
    """Reports the time as it passes, and stops the simulation if the job is cancelled."""

    async def report() -> None:
        total = None if end is None else (end - start) / NS
        while True:
            await asyncio.sleep(_PROGRESS_PERIOD_S)
            with suppress(GatewayError):
                if simulator.link.session:
                    now = await simulator.link.now()
                    progress(Progress((now - start) / NS, total, f"at {format_time(now)}"))

    reporter = asyncio.create_task(report())
    try:
        yield
    except asyncio.CancelledError:
        with suppress(GatewayError, TimeoutError):
            async with asyncio.timeout(_CLEAN_UP_S):
                # The run may not have begun yet.
                await asyncio.sleep(POLL_S)
                if simulator.link.session:
                    await simulator.halt(waits_for_turn=False)
                    await _clear_breakpoint(simulator)
        raise
    finally:
        reporter.cancel()
        await asyncio.wait([reporter])


async def _pause(simulator: Simulator, messages: Messages) -> Pause:
    status = await simulator.status()
    verdict = simulator.verdict(stop_reason(status)) if simulator.verdict else None
    now = Time(await simulator.link.now())
    return await messages.added_to(Pause(test_verdict=verdict, time=now, status=status))
