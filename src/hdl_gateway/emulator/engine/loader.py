"""Gets GHDL to elaborate what Questa would, trying again where it needs help."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.emulator.compile.build import IS_PORT_MISMATCH, Build
from hdl_gateway.emulator.compile.libraries import Target
from hdl_gateway.emulator.compile.sources import Adjustments, Default
from hdl_gateway.emulator.engine.generics import missing_defaults, quantity
from hdl_gateway.emulator.engine.loaded import LiveRecording, LoadedDesign
from hdl_gateway.emulator.engine.process import Simulation, SimulatorGoneError
from hdl_gateway.emulator.engine.wire import RECORDING_VARIABLE
from hdl_gateway.emulator.transcript import Transcript, is_bridge_noise
from hdl_gateway.ghdl.command import Launch

_UNBOUND = re.compile(r'(?m)^(.*):\d+:\d+:.*instance ".*" of component "(.+)" is not bound')
_MISSING_LIBRARY = (
    "Its entity may be in a library that is missing here, such as a vendor's. Compile that "
    "library's VHDL with vcom first.\n"
)
_NOT_OVERRIDDEN = re.compile(r'unhandled override for generic "(\w+)"')
_OUT_OF_BOUNDS = re.compile(r'override for generic "(\w+)" is out of bounds')
_NOT_THE_TOPS = re.compile(r"""(?:no generic "|cannot find in top entity generic ')(\w+)""")

# The design, unless GHDL refused it, and what GHDL said while elaborating.
Attempt = tuple[LoadedDesign | None, str]


class Loader:
    def __init__(
        self,
        build: Build,
        transcript: Transcript,
        recording: LiveRecording | None,
        should_stop: Callable[[], bool],
    ) -> None:
        self._build = build
        self._transcript = transcript
        self._recording = recording
        self._should_stop = should_stop

    def load(self, origin: Target | Launch, *, outlives_failures: bool) -> LoadedDesign:
        self._transcript.is_vunit_test = isinstance(origin, Launch)
        if isinstance(origin, Launch):
            # Its own assertion level decides its verdict.
            design, output = self._start_recorded(origin)
        else:
            design, output = self._start_adjusted(origin, outlives_failures=outlives_failures)
        output = self._transcript.take_reports(output)
        self._transcript.compiler_output(output)
        if not design:
            cause = excerpt(output + self._build.leftover_errors, 6000).strip()
            raise GatewayError(f"Error loading design.\n{cause}")
        if output:
            self._transcript.write(output)
        return design

    def _start_adjusted(self, target: Target, *, outlives_failures: bool) -> Attempt:
        # An empty value makes GHDL crash.
        generics = {name: value for name, value in target.generics.items() if value}
        empty = [Default(target.unit, n, '""') for n in target.generics.keys() - generics.keys()]
        self._build.refuse_namesakes(target.searched_first)
        adjustments, is_rebuilt = Adjustments(defaults=tuple(empty)), False
        while True:
            command = self._build.command(target, adjustments)
            command += (f"-g{name}={value}" for name, value in generics.items())
            launch = Launch(tuple(command), Path.cwd())
            if outlives_failures:
                launch = launch.with_assertion_level("none")
            design, output = self._start_recorded(launch)
            by_default, withheld = _not_taken(generics, output)
            defaults = [Default(target.unit, n, quantity(n, generics[n])) for n in by_default]
            generics = {name: generics[name] for name in generics if name not in withheld}
            try:
                bindings = {
                    (file, component): library
                    for file, spelt in _UNBOUND.findall(output)
                    for component in [spelt if spelt[0] == "\\" else spelt.lower()]
                    if (library := self._library_of(component, file, target))
                }
            except GatewayError:
                if design:
                    design.close()
                raise
            # Questa would have bound these, so running without them would give wrong values.
            has_gap = _UNBOUND.search(output) and self._build.may_lack_a_library(target)
            if design and (bindings or has_gap):
                design.close()
                design, output = None, output + _MISSING_LIBRARY
            if design and (defaults := self._missing_defaults(design, target, adjustments)):
                design = None
            wanted = replace(
                adjustments,
                as_2008=adjustments.as_2008 or bool(IS_PORT_MISMATCH.search(output)),
                defaults=(*adjustments.defaults, *defaults),
                bindings=tuple((dict(adjustments.bindings) | bindings).items()),
            )
            if design:
                return design, output
            if wanted != adjustments or withheld:
                adjustments = wanted
            elif not is_rebuilt and self._build.is_outdated(output):
                self._build.invalidate()
                is_rebuilt = True
            else:
                return None, output

    def _library_of(self, component: str, file: str, target: Target) -> str | None:
        """Questa looks in the working library, then in the visible ones, then in those of -L."""
        build = self._build
        if own := build.libraries_holding(
            component, [*target.searched_first, "work", target.library]
        ):
            return own[0]
        listed = build.libraries_holding(component, target.searched)
        # A clause may also come from an entity or a context in another file.
        visible = build.libraries_holding(component, build.libraries_named(file)) or list(
            dict.fromkeys(
                [*build.libraries_holding(component, build.libraries_named()), *listed[:1]]
            )
        )
        if len(visible) > 1:
            raise GatewayError(
                f"The component {component} in {file} could be the entity of "
                f"{' or '.join(visible)}. Bind it there, as in "
                f"`for all : {component} use entity {visible[0]}.{component};`."
            )
        return visible[0] if visible else None

    def _missing_defaults(
        self, design: LoadedDesign, target: Target, made: Adjustments
    ) -> list[Default]:
        """Closes the design, unless it is as it should be."""
        warnings: list[str] = []
        sources = self._build.source_texts()
        try:
            defaults = missing_defaults(design, target, made.defaults, sources, warnings.append)
        except BaseException:
            design.close()
            raise
        if defaults:
            design.close()
        for warning in [] if defaults else warnings:
            self._transcript.warning(warning)
        return defaults

    def _start_recorded(self, launch: Launch) -> Attempt:
        design, output = self._start(launch, recording := self._recording)
        if not design and recording and recording.path.exists():
            recording.path.unlink()
            design, output = self._start(launch, None)
            if design:
                output += "** Warning: GHDL cannot record this design, so it has no past values.\n"
        return design, output

    def _start(self, launch: Launch, recording: LiveRecording | None) -> Attempt:
        early: list[str] = []
        design: LoadedDesign | None = None

        def on_output(line: str) -> None:
            line = self._build.with_origins(line)
            if design:
                self._transcript.simulator_line(line, design.simulation.now)
            elif not is_bridge_noise(line):
                early.append(line + "\n")

        self._transcript.ending = "error fatal_error"
        env = launch.env | {RECORDING_VARIABLE: str(recording.path) if recording else ""}
        try:
            simulation = Simulation(replace(launch, env=env), on_output, self._should_stop)
            design = LoadedDesign(simulation, recording)
        except SimulatorGoneError as error:
            # Trying again in another way would only hide the cause.
            if error.is_from_outside:
                raise GatewayError(
                    f"Error loading design.\n{''.join(early[-20:])}{error}"
                ) from None
            early += [f"{error}\n"] * (not early)
        return design, "".join(early)


def _not_taken(generics: dict[str, str], output: str) -> tuple[set[str], set[str]]:
    """Of the generics given to GHDL: the reals and times, and all that it could not set."""

    def named(pattern: re.Pattern[str]) -> set[str]:
        return set(map(str.lower, pattern.findall(output))) & generics.keys()

    quantities = named(_NOT_OVERRIDDEN)
    is_misread = "incorrect character" in output
    based = {name for name, value in generics.items() if is_misread and {"#", "'"} & set(value)}
    return quantities, quantities | based | named(_OUT_OF_BOUNDS) | named(_NOT_THE_TOPS)
