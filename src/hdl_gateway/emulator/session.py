"""The state that Tcl commands act on, and the life of a loaded design."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.emulator.build import Build
from hdl_gateway.emulator.conditions import parse_condition
from hdl_gateway.emulator.design import Design, Recording
from hdl_gateway.emulator.interpreter import Interpreter, UnwindError
from hdl_gateway.emulator.libraries import Libraries, Target
from hdl_gateway.emulator.loader import Loader
from hdl_gateway.emulator.scripts import Scripts
from hdl_gateway.emulator.settings import EmulatorSettings
from hdl_gateway.emulator.simulation import Launch, SimulatorGoneError
from hdl_gateway.emulator.transcript import Transcript
from hdl_gateway.emulator.values import Style
from hdl_gateway.emulator.wire import HORIZON, PauseReason
from hdl_gateway.errors import GatewayError
from hdl_gateway.hdl.paths import format_path
from hdl_gateway.hdl.time import UNITS, format_time, parse_time
from hdl_gateway.workspace import Workspace


@dataclass(frozen=True)
class Breakpoint:
    label: str
    condition: str
    body: str


class Session:
    def __init__(
        self, workspace: Workspace, folder: Path, *, is_strict: bool, allows_exec: bool
    ) -> None:
        self.id = secrets.token_hex(8)
        self.workspace = workspace
        self.is_strict = is_strict
        self.allows_exec = allows_exec
        self._recording_limit = int(EmulatorSettings.load().recording_limit_mb * 2**20)

        # The server sets these two.
        self.publish: Callable[[str, str], None] = lambda event, value: None
        self.is_stop_requested: Callable[[], bool] = lambda: False
        # Set by `quit`.
        self.exit_code: int | None = None
        self.is_signalled = False

        self.tcl = Interpreter(self.is_interrupted)
        self.transcript = Transcript(lambda name: self.tcl.get(name) not in ("", "0"))
        self.scripts = Scripts(self.tcl, self.transcript, self.is_interrupted)
        self.libraries = Libraries(workspace)
        self.build = Build(self.libraries, folder)
        recording = Recording(folder / "recording.ghw", self._recording_limit)
        self._loader = Loader(
            self.build,
            self.transcript,
            recording if recording.limit_bytes else None,
            self._should_stop,
        )

        self.style = Style("hexadecimal", shows_base=True) if is_strict else Style("symbolic")
        self.resolution = "1ns"
        self.exits_on_finish = False
        self.breakpoints: dict[int, Breakpoint] = {}
        self.status = "nodesign"
        self.load_count = 0
        # Where the last `run` was heading, for `run -continue`.
        self.run_target = HORIZON
        self._loaded: Design | None = None
        self._origin: Target | Launch | None = None
        self._breakpoint_error: BaseException | None = None

    def is_interrupted(self) -> bool:
        return self.exit_code is not None or self.is_signalled or self.is_stop_requested()

    @property
    def design(self) -> Design:
        if not self._loaded:
            raise GatewayError("No design is loaded. Load one with vsim, or with vcc_load.")
        return self._loaded

    @property
    def loaded(self) -> Design | None:
        return self._loaded

    @property
    def now(self) -> int:
        design = self._loaded
        return design.simulation.now if design else 0

    @property
    def is_running(self) -> bool:
        design = self._loaded
        return bool(design and design.simulation.is_running)

    @property
    def unit(self) -> str:
        return self.resolution.lstrip("0123456789")

    def parse_time(self, text: str) -> int:
        unit = UNITS.get(self.tcl.get("UserTimeUnit")) if text[-1:].isdigit() else None
        return parse_time(text, unit or UNITS[self.unit])

    def format_time(self, time: int) -> str:
        count, rest = divmod(time, UNITS[self.unit])
        return format_time(time) if rest else f"{count} {self.unit}"

    def load(self, origin: Target | Launch) -> None:
        self.unload()
        self.breakpoints.clear()
        self._origin = origin
        self.restart()

    def restart(self) -> None:
        if not self._origin:
            raise GatewayError("No design is loaded, so there is nothing to restart.")
        origin, kept = self._origin, self.breakpoints
        self.unload()
        self._origin, self.breakpoints, self.status = origin, {}, "loading"
        try:
            self._loaded = self._loader.load(origin, self.tcl.get("BreakOnAssertion"))
        except GatewayError:
            self.transcript.has_failed = True
            self.status = "nodesign"
            self.breakpoints = kept
            raise
        self.load_count += 1
        self.status = "ready end"
        top = self._loaded.hierarchy.top
        entity, _, architecture = top.declaration.unit.rstrip(")").partition("(")
        self.transcript.write(f"Loading {top.declaration.unit}")
        self.tcl.set("entity", entity)
        self.tcl.set("architecture", architecture)
        self.tcl.set("resolution", self.resolution)
        self.publish("vDesignStateChange", "loaded")
        self.publish("vHierarchyChange", format_path(top.path))
        self._time_changed()
        for number, point in kept.items():
            try:
                self.add_breakpoint(number, point)
            except GatewayError as error:
                self.transcript.write(f"** Warning: `when` {point.label} was dropped: {error}")

    def unload(self) -> None:
        design = self._loaded
        if design:
            self._finish_time_step(design)
            self._loaded = None
            design.close()
            self.publish("vDesignStateChange", "unloaded")
        self._origin, self.status = None, "nodesign"

    def _finish_time_step(self, design: Design) -> None:
        """Postponed processes run only as GHDL leaves a time step, and their assertions count."""
        simulation = design.simulation
        if design.is_settled and not simulation.has_ended and not simulation.is_running:
            with suppress(SimulatorGoneError):
                simulation.request("leave_after_time_step")
                simulation.run(lambda number: None)

    def _should_stop(self) -> bool:
        self.transcript.flush()
        return self.is_interrupted() or self._is_recording_full()

    def _is_recording_full(self) -> bool:
        return bool(self._loaded and self._loaded.recording and self._loaded.recording.is_full)

    def add_breakpoint(self, number: int, point: Breakpoint) -> None:
        condition = parse_condition(
            point.condition, self.design.hierarchy, self.parse_time, self.style
        )
        self.design.simulation.request("watch", number, condition)
        self.breakpoints[number] = point

    def remove_breakpoint(self, number: int) -> None:
        del self.breakpoints[number]
        self.design.simulation.request("unwatch", number)

    def settle(self) -> Design:
        """The design, once what is due at the present time has happened."""
        design = self.design
        simulation = design.simulation
        if not (design.is_settled or simulation.is_running or simulation.has_ended):
            status = self.status
            if self._run(simulation.now) != "ended":
                self.status = status
        return design

    def run(self, until: int = HORIZON, *, deltas: int = 0, to_next_time: bool = False) -> None:
        simulation = self.design.simulation
        if simulation.is_running:
            raise GatewayError("The body of a `when` cannot run the simulation.")
        if simulation.has_ended:
            raise GatewayError(
                f"The simulation ended at {self.format_time(self.now)} and cannot go on. "
                "Its values can still be read; `restart` starts it again."
            )
        if self.is_interrupted():
            self.status = "break user_stop"
            raise UnwindError
        reason = None
        if not self._is_recording_full():
            reason = self._run(until, deltas=deltas, to_next_time=to_next_time)
        if reason in (None, "stopped") and self._is_recording_full():
            raise GatewayError(
                f"The run stopped at {self.format_time(self.now)}: the recording has reached its "
                f"limit of {self._recording_limit / 2**20:g} MB. Restart, or start the emulator "
                "with another HDL_GATEWAY_RECORDING_LIMIT_MB (0 records nothing)."
            )
        if self.exits_on_finish and "$finish" in self.status:
            self.exit_code = 0
            raise UnwindError
        if reason in ("stopped", "ended") and not self.is_interrupted():
            self.scripts.on_break()

    def _run(self, until: int, *, deltas: int = 0, to_next_time: bool = False) -> PauseReason:
        design, before = self.design, self.now
        self.status, design.is_settled = "running", True
        try:
            reason = design.simulation.run(
                self._on_when, until, deltas=deltas, to_next_time=to_next_time
            )
        except SimulatorGoneError:
            self.status, self.transcript.has_failed = "error fatal_error", True
            raise
        if reason == "ended":
            self.status = self.transcript.ending
            self.transcript.has_failed |= self.status.startswith("error")
            self.publish("vDesignStateChange", "ended")
        else:
            self.status = "break user_stop" if reason == "stopped" else "ready end"
        if self.now != before:
            self._time_changed()
        if error := self._breakpoint_error:
            self._breakpoint_error = None
            raise error
        return reason

    def _on_when(self, number: int) -> None:
        self.show_time()
        try:
            self.scripts.evaluate(self.breakpoints[number].body)
        except (GatewayError, UnwindError) as error:
            self._breakpoint_error = error
            self.design.simulation.stop()

    def _time_changed(self) -> None:
        self.show_time()
        self.publish("vTimeChange", self.format_time(self.now).replace(" ", ""))

    def show_time(self) -> None:
        """Sets `$now`."""
        text = self.format_time(self.now)
        is_bare = self.resolution == f"1{self.unit}"
        self.tcl.set("now", text.removesuffix(f" {self.unit}") if is_bare else text)
        self.tcl.set("Now", text)
