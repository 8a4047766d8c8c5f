"""Each assumption that the gateway makes about a host, as a check.

Where they can, the checks run the gateway's own code, so that a replayed transcript tests it.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, get_args

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.hdl.time import format_time
from hdl_gateway.hdl.types import type_text
from hdl_gateway.live import catalogue, signals
from hdl_gateway.live.link.connection import Link
from hdl_gateway.live.link.hosts import FixedHost
from hdl_gateway.live.link.transcript import Conversation
from hdl_gateway.live.questa.describe import parse_description
from hdl_gateway.live.questa.names import host_path
from hdl_gateway.live.questa.replies import has_design, is_running, stop_reason, unexpected
from hdl_gateway.live.scan import scan
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.live.simulator import Simulator
from hdl_gateway.vcc.client import CommandError, Endpoint
from hdl_gateway.vcc.protocol import EVENTS
from hdl_gateway.vcc.tcl import command, split_list

_AWKWARD_WORDS = ["a b", "[x]", "$y", "{", "\\", "µ"]
_RUN_TICKS = 10**6
_SHORT_RUN_TICKS = 100


@dataclass(frozen=True)
class CheckedAssumption:
    # `noted` is for behaviour that the gateway does not rely on.
    verdict: Literal["holds", "fails", "noted", "untried"]
    assumption: str
    detail: str


class _UntriedError(GatewayError):
    pass


class _ProbeLink(Link):
    """Never reconnects, leaves no mark on the host, and uses no extension."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__("the host", FixedHost(Endpoint("", 0)), VccSettings.model_construct())
        self._conversation = conversation

    async def read(self, tcl: str, timeout_s: float | None = None) -> str:
        return await self._conversation.ask(tcl)

    async def has_extensions(self) -> bool:
        return False


async def probe(
    conversation: Conversation, signal: str | None, with_changes: bool
) -> list[CheckedAssumption]:
    checks = _Checks(conversation, signal)
    findings = [await _judge(check, "holds") for check in checks.reading]
    findings += [await _judge(check, "noted") for check in checks.noting]
    for check in checks.changing:
        untried = CheckedAssumption("untried", check.__doc__ or "", "needs --allow-changes")
        findings.append(await _judge(check, "holds") if with_changes else untried)
    return findings


async def _judge(
    check: Callable[[], Awaitable[str]], success: Literal["holds", "noted"]
) -> CheckedAssumption:
    assumption = check.__doc__ or ""
    try:
        return CheckedAssumption(success, assumption, excerpt(await check(), 120))
    except _UntriedError as error:
        return CheckedAssumption("untried", assumption, str(error))
    except GatewayError as error:
        verdict: Literal["fails", "noted"] = "fails" if success == "holds" else "noted"
        return CheckedAssumption(verdict, assumption, excerpt(str(error), 300))


class _Checks:
    """A check's docstring is the assumption, as the report words it."""

    def __init__(self, conversation: Conversation, signal: str | None) -> None:
        self._conversation = conversation
        self._ask = conversation.ask
        self._simulator = Simulator(_ProbeLink(conversation))
        self._now = self._simulator.link.now
        self._signal = signal
        self.reading = [
            *(self.register, self.errors, self.quoting, self.time, self.status, self.resolution),
            *(self.find, self.radixes, self.past, self.history),
        ]
        self.noting = [self.describe, self.slashes, self.now_variable, self.extensions]
        self.changing = [
            *(self.variable, self.run, self.when, self.stop, self.step, self.force),
            *(self.wave_add, self.events, self.restart),
        ]

    async def register(self) -> str:
        """A client can register and subscribe"""
        greeting = await self._ask("vccRegisterClient hdl-gateway-probe")
        for event in EVENTS:
            await self._ask(f"vccConnect {event}")
        return greeting

    async def errors(self) -> str:
        """An unknown command is an error"""
        try:
            reply = await self._ask("hdl_gateway_no_such_command")
        except CommandError as error:
            return str(error)
        raise unexpected("an unknown command", reply)

    async def quoting(self) -> str:
        """Braces, backslashes and UTF-8 survive both ways"""
        (reply,) = await self._simulator.read_all([command("list", *_AWKWARD_WORDS)])
        if split_list(reply) != _AWKWARD_WORDS:
            raise unexpected("a list of awkward words", reply)
        return reply

    async def time(self) -> str:
        """simtime gives the time with a unit"""
        return format_time(await self._now())

    async def status(self) -> str:
        """runStatus -full gives a known state"""
        status = await self._simulator.status()
        if stop_reason(status) == "unknown" and status.split()[:1] not in (
            ["nodesign"],
            ["running"],
        ):
            raise unexpected("runStatus -full", status)
        return status

    async def resolution(self) -> str:
        """$resolution gives the simulator's tick"""
        await self._need_design()
        reply = await self._ask("set ::resolution")
        return f"{reply}, read as {format_time(await self._simulator.resolution())}"

    async def find(self) -> str:
        """find signals lists the design"""
        await self._need_design()
        if not (names := await catalogue.all_names(self._simulator)):
            raise unexpected("find signals", "")
        # A clock has the most changes to check times against.
        clocks = (name for name in names if "clk" in name.lower() or "clock" in name.lower())
        self._signal = self._signal or next(clocks, names[0])
        return f"{len(names)} signals; the checks below use {self._signal}"

    async def radixes(self) -> str:
        """examine takes a path with dots, in five radixes"""
        replies = [
            await signals.examine(self._simulator, self._path, None, radix)
            for radix in get_args(Radix)
        ]
        return ", ".join(reply.result for reply in replies)

    async def past(self) -> str:
        """examine -time reads the past"""
        return (await signals.examine(self._simulator, self._path, "0", "binary")).result

    async def history(self) -> str:
        """examine -from -to gives the first value and each change"""
        path, end = self._path, await self._ticks(_RUN_TICKS)
        reply = await scan(self._simulator, path, None, None, end, "binary", 4)
        if reply.value_count < 3:
            raise _UntriedError(f"{path} has hardly changed: run first, or choose with --signal")
        return ", ".join(f"{each.value} at {format_time(each.start)}" for each in reply.intervals)

    async def describe(self) -> str:
        """What describe says"""
        reply = await self._ask(command("describe", self._path))
        kind = parse_description(reply)
        return f"read as {type_text(kind)}: {reply}" if kind else f"not understood: {reply}"

    async def slashes(self) -> str:
        """A path with slashes"""
        return await self._ask(command("examine", "/" + self._path.replace(".", "/")))

    async def now_variable(self) -> str:
        """examine $now"""
        return await self._ask("examine $now")

    async def extensions(self) -> str:
        """The emulator's extensions"""
        await self._ask("gateway_info")
        return "offered"

    async def variable(self) -> str:
        """A Tcl variable outlasts a command"""
        await self._ask("set ::hdl_gateway_probe 7")
        reply = await self._ask("set ::hdl_gateway_probe")
        await self._ask("unset ::hdl_gateway_probe")
        return self._expect("the variable", reply, "7")

    async def run(self) -> str:
        """run advances by exactly the time given"""
        await self._need_design()
        start = await self._now()
        duration = await self._ticks(_SHORT_RUN_TICKS)
        await self._ask(f"run {duration}")
        return self._expect("the time run", format_time(await self._now() - start), duration)

    async def when(self) -> str:
        """when can stop a run at a change"""
        path, duration = self._path, await self._ticks(_RUN_TICKS)
        await self._ask(command("when", "-label", "hdl_gateway_probe", path, "stop"))
        try:
            await self._ask(f"run {duration}")
        finally:
            await self._ask("nowhen hdl_gateway_probe")
        return self._expect("the cause", stop_reason(await self._simulator.status()), "stopped")

    async def stop(self) -> str:
        """runStatus and stop are served during a run"""
        await self._need_design()
        run = f"run {await self._ticks(_RUN_TICKS)}"
        replies = await self._conversation.together(run, "runStatus", "stop")
        order = ", ".join(f"{each.tcl} ({each.result()})" for each in replies)
        if replies[0].tcl == run and not is_running(replies[1].result()):
            raise GatewayError(f"Both waited for the end of the run: {order}")
        return f"replies came in the order {order}"

    async def step(self) -> str:
        """step takes a count"""
        await self._need_design()
        return await self._ask("step 2")

    async def force(self) -> str:
        """force -freeze holds, and noforce is taken"""
        found = await catalogue.locate(self._simulator, self._path)
        before = await self._binary()
        if before.strip("01"):
            raise _UntriedError(f"{found.path} is {before}: choose a known bit or vector")
        inverse = before.translate(str.maketrans("01", "10"))
        literal = signals.host_literal(found, f"2#{inverse}")
        await self._ask(command("force", "-freeze", found.path, literal))
        try:
            await self._ask(f"run {await self._ticks(_SHORT_RUN_TICKS)}")
            return self._expect("the forced value", await self._binary(), inverse)
        finally:
            await self._ask(command("noforce", found.path))

    async def wave_add(self) -> str:
        """wave add takes a path"""
        return await self._ask(command("wave", "add", self._path))

    async def events(self) -> str:
        """A run sends events"""
        await self._need_design()
        latest = {
            event.name: event.value
            for exchange in self._conversation.exchanges
            for event in exchange.events
        }
        if not latest:
            raise GatewayError("None came.")
        return ", ".join(f"{name} {value}" for name, value in latest.items())

    async def restart(self) -> str:
        """restart -force returns to time 0"""
        await self._need_design()
        await self._ask("restart -force")
        return self._expect("the time", format_time(await self._now()), "0 ns")

    @property
    def _path(self) -> str:
        if not self._signal:
            raise _UntriedError("needs a signal")
        return host_path(self._signal)

    async def _need_design(self) -> None:
        if not has_design(await self._simulator.status()):
            raise _UntriedError("needs a design")

    async def _ticks(self, count: int) -> str:
        return format_time(count * await self._simulator.resolution())

    async def _binary(self) -> str:
        return (await signals.examine(self._simulator, self._path, None, "binary")).result

    @staticmethod
    def _expect(what: str, found: str, expected: str) -> str:
        if found != expected:
            raise GatewayError(f"Expected {expected} for {what}, but got {found}.")
        return found
