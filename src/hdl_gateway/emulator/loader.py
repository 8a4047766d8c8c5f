"""Gets GHDL to elaborate what Questa would, trying again where it needs help."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hdl_gateway.emulator.build import IS_PORT_MISMATCH, Build
from hdl_gateway.emulator.design import Design, Recording
from hdl_gateway.emulator.libraries import Target
from hdl_gateway.emulator.simulation import Launch, Simulation, SimulatorGoneError
from hdl_gateway.emulator.sources import Adjustments
from hdl_gateway.emulator.transcript import Transcript, is_bridge_noise
from hdl_gateway.emulator.wire import MENDING_VARIABLE
from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.hdl.diagnostics import SEVERITIES

_UNBOUND = re.compile(r'instance "[^"]*" of component "(\w+)" is not bound')
_MISSING_LIBRARY = (
    "Its entity may be in a library that is missing here, such as a vendor's. Compile that "
    "library's VHDL with vcom first.\n"
)
_NOT_OVERRIDDEN = re.compile(r'unhandled override for generic "(\w+)"')
_QUANTITY = re.compile(r"(-?[0-9][0-9_.]*(?:e[+-]?[0-9]+)?) *([a-z]*)", re.IGNORECASE | re.ASCII)


class Loader:
    def __init__(
        self,
        build: Build,
        transcript: Transcript,
        recording: Recording | None,
        should_stop: Callable[[], bool],
    ) -> None:
        self._build = build
        self._transcript = transcript
        self._recording = recording
        self._should_stop = should_stop

    def load(self, origin: Target | Launch, break_level: str) -> Design:
        """`break_level` is Questa's BreakOnAssertion."""
        self._transcript.is_vunit_test = isinstance(origin, Launch)
        if isinstance(origin, Launch):
            # Its own assertion level decides its verdict.
            design, output = self._start_recorded(origin, [])
        else:
            options = []
            if break_level.isdecimal():
                options.append(f"--assert-level={(*SEVERITIES, 'none')[min(int(break_level), 4)]}")
            design, output = self._start_adjusted(origin, options)
        output = self._transcript.take_reports(output)
        self._transcript.compiler_output(output)
        if not design:
            cause = excerpt(output + self._build.leftover_errors, 6000).strip()
            raise GatewayError(f"Error loading design.\n{cause}")
        if output:
            self._transcript.write(output)
        return design

    def _start_adjusted(self, target: Target, options: list[str]) -> tuple[Design | None, str]:
        adjustments, is_rebuilt = Adjustments(), False
        while True:
            launch = Launch(self._build.command(target, adjustments), Path.cwd())
            design, output = self._start_recorded(launch, options)
            bindings = {
                component: library
                for component in _UNBOUND.findall(output)
                if (library := self._build.library_holding(component, _searched(target)))
            }
            defaults = {
                name: _quantity(name, target.generics[name])
                for name in _NOT_OVERRIDDEN.findall(output)
            }
            # Questa would have bound these, so running without them would give wrong values.
            has_gap = _UNBOUND.search(output) and self._build.may_lack_a_library(target)
            if design and (bindings or has_gap):
                design.close()
                design, output = None, output + _MISSING_LIBRARY
            wanted = replace(
                adjustments,
                top=target.unit if defaults else adjustments.top,
                as_2008=adjustments.as_2008 or bool(IS_PORT_MISMATCH.search(output)),
                defaults=tuple((dict(adjustments.defaults) | defaults).items()),
                bindings=tuple((dict(adjustments.bindings) | bindings).items()),
            )
            if wanted != adjustments:
                adjustments = wanted
            elif not design and not is_rebuilt and self._build.is_outdated(output):
                self._build.invalidate()
                is_rebuilt = True
            else:
                return design, output

    def _start_recorded(self, launch: Launch, options: list[str]) -> tuple[Design | None, str]:
        def mended(recording: Recording | None) -> tuple[Design | None, str]:
            env = launch.env | {MENDING_VARIABLE: str(recording.path) if recording else ""}
            return self._start(replace(launch, env=env), options, recording)

        if not (recording := self._recording):
            return mended(None)
        design, output = self._start(launch, [*options, f"--wave={recording.path}"], recording)
        if not design and recording.path.exists():
            design, output = mended(recording)
        if not design and recording.path.exists():
            recording.path.unlink()
            design, output = mended(None)
            if design:
                output += "** Warning: GHDL cannot record this design, so it has no past values.\n"
        return design, output

    def _start(
        self, launch: Launch, options: list[str], recording: Recording | None
    ) -> tuple[Design | None, str]:
        """The design, unless GHDL refused it, and what GHDL said while elaborating."""
        early: list[str] = []
        design: Design | None = None

        def on_output(line: str) -> None:
            line = self._build.with_origins(line)
            if design:
                self._transcript.simulator_line(line, design.simulation.now)
            elif not is_bridge_noise(line):
                early.append(line + "\n")

        self._transcript.ending = "error fatal_error"
        with suppress(SimulatorGoneError):
            design = Design(Simulation(launch, options, on_output, self._should_stop), recording)
        return design, "".join(early)


def _searched(target: Target) -> list[str]:
    return [*target.searched, target.library]


def _quantity(generic: str, value: str) -> str:
    """A real or a time as VHDL source. Nothing else may get into the source this way."""
    if not (match := _QUANTITY.fullmatch(value.strip())):
        raise GatewayError(f"GHDL cannot set the generic {generic} to {excerpt(value)!r}.")
    number, unit = match.groups()
    if unit or "." in number:
        return f"{number} {unit}"
    return re.sub(r"(?=[eE])|$", ".0", number, count=1)
