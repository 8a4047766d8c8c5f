"""Running a test's own GHDL command, for the recordings that a run by VUnit cannot give.

A check stops the simulation within a time step, so the rest of that step is never simulated. And a
run that is killed for taking too long leaves a file without its end.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from hdl_gateway.ghdl.runtime.bridge import recording
from hdl_gateway.hdl.diagnostics import SEVERITIES, parse_report
from hdl_gateway.hdl.time import MAX_TIME, UNITS, parse_time
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.report.failures import LOG_WINDOW_BYTES, Ending, read_failure
from hdl_gateway.regression.report.results import Failure, Launch
from hdl_gateway.regression.run.containment import copy_overlay, guard
from hdl_gateway.regression.worker.tracing.supervisor import REFUSED
from hdl_gateway.toolchain import process

MAX_WATCH_S = 5.0
_RECORDING = ("--wave=", "--vcd=", "--fst=", "--read-wave-opt=")
_LEVEL = "--assert-level="
_RESOLUTION = "--time-resolution="
_NOW = re.compile(rb"^Now is (\d+[a-z]+) ", re.MULTILINE)


@dataclass(frozen=True)
class Reach:
    """How far a test got that did not end."""

    time: int
    # Whether the simulator was busy for long without any time passing.
    is_stuck: bool


def plain_command(launch: Launch) -> list[str]:
    """Without the project's own recording, and without colours in the log."""
    words = (word for word in launch.command if not word.startswith(_RECORDING))
    return [word.replace("use_color : true", "use_color : false") for word in words]


def resolution_of(launch: Launch) -> str:
    """A unit of time, or `auto`."""
    given = [word for word in launch.command if word.startswith(_RESOLUTION)]
    return given[-1].removeprefix(_RESOLUTION) if given else "fs"


def _stop_time(launch: Launch, end: int) -> str:
    """GHDL refuses a unit that is finer than its resolution."""
    end -= end % UNITS.get(resolution_of(launch), 1)
    unit = next(each for each in ("sec", "ms", "us", "ns", "ps", "fs") if not end % UNITS[each])
    return f"--stop-time={end // UNITS[unit]}{unit}"


def shows(failure: Failure, launch: Launch, output: str) -> bool:
    """Whether a run that went on past its failures would have stopped at this one."""
    levels = [word.removeprefix(_LEVEL) for word in launch.command if word.startswith(_LEVEL)]
    level = levels[-1] if levels else "failure"
    fatal = SEVERITIES[SEVERITIES.index(level) :] if level in SEVERITIES else ()
    reports = filter(None, map(parse_report, output.splitlines()))
    first = next((report for report in reports if report.severity in fatal), None)
    is_on_time = first is not None and first.time == failure.time
    return is_on_time and failure.message.partition("\n")[0] in output


async def record_until(
    launch: Launch, settings: VUnitSettings, end: int, folder: Path, timeout_s: float
) -> tuple[Path, str] | None:
    """The waveform up to the end of that time step, and the output. None if GHDL crashes."""
    waveform = folder / "wave.ghw"
    option, environment = recording(f"--wave={waveform}")
    command = [*_guard(launch, settings, folder), *plain_command(launch)]
    command += [option, _stop_time(launch, end), f"{_LEVEL}none"]
    done = await process.run(
        command, timeout_s=timeout_s, cwd=launch.cwd, env=launch.env | environment
    )
    ending = read_failure(done.output[-LOG_WINDOW_BYTES:], Ending(done.status))
    is_whole = not ending.may_be_a_crash and done.status != REFUSED and waveform.is_file()
    return (waveform, done.output) if is_whole else None


async def watch(launch: Launch, settings: VUnitSettings, seconds: float) -> Reach | None:
    """Lets a test run for a while. None if it ends."""
    with TemporaryDirectory(prefix="hdl-gateway-") as folder:
        command = [*_guard(launch, settings, Path(folder)), *plain_command(launch)]
        return await _watch([*command, "--disp-time", "--unbuffered"], launch, seconds)


def _guard(launch: Launch, settings: VUnitSettings, folder: Path) -> list[str]:
    # A prepared launch has its output beside its overlay, and may link a program there.
    free = [folder, *([launch.overlay.parent] if launch.overlay else [])]
    return guard(settings, copy_overlay(launch, Path(mkdtemp(dir=folder))), free)


async def _watch(command: list[str], launch: Launch, seconds: float) -> Reach | None:
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    ghdl = await process.start(command, cwd=launch.cwd, env=launch.env, stdout=pipe, stderr=merged)
    assert ghdl.stdout
    now, advanced_at, rest = b"0fs", time.monotonic(), b""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while chunk := await ghdl.stdout.read(2**16):
                    lines, _, rest = (rest[-100:] + chunk).rpartition(b"\n")
                    if (times := _NOW.findall(lines)) and times[-1] != now:
                        now, advanced_at = times[-1], time.monotonic()
                return None
    finally:
        await process.stop(ghdl)
    is_stuck = time.monotonic() - advanced_at > seconds / 2
    return Reach(min(parse_time(now.decode()), MAX_TIME), is_stuck)
