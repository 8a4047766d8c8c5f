"""A VUnit test as a live target."""

import asyncio
import re
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from hdl_gateway.core.errors import UnsupportedError
from hdl_gateway.core.jobs import OnProgress, ignore_progress
from hdl_gateway.core.replies import inline
from hdl_gateway.core.storage import replace_file
from hdl_gateway.core.workspace import claim, prune
from hdl_gateway.debug.evidence import is_edited
from hdl_gateway.debug.replay import plain_launch
from hdl_gateway.ghdl.installation import ghdl_of
from hdl_gateway.ghdl.runtime.self_test import require_trusted
from hdl_gateway.hdl.time import PS, format_time, parse_time
from hdl_gateway.live import running
from hdl_gateway.live.questa.replies import HostStopReason
from hdl_gateway.live.replies import LiveVerdict, Pause, StopReason, TargetReply
from hdl_gateway.live.targets import Targets
from hdl_gateway.regression.project.selection import one_of
from hdl_gateway.regression.report.locating import read_source
from hdl_gateway.regression.report.replies import FailureEntry, failure_of
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.containment import copy_overlay, guard
from hdl_gateway.regression.run.pinpoint import copy_output
from hdl_gateway.regression.service import Project

MAX_FOLDERS_KEPT = 32
_OUTPUT_PATH = re.compile(r"(?<=output path : )(?:[^,]|,,)*")


@dataclass(frozen=True, kw_only=True)
class DebugSession(TargetReply):
    # The test's full name.
    name: str
    # Why the run to the starting point stopped.
    reason: StopReason
    pause: Pause = inline()
    # The failure on record, if there is one.
    failure: FailureEntry | None = None
    note: str | None = None


@dataclass(frozen=True)
class VerdictReader:
    """Reads the verdict as VUnit does, from the file in which the testbench notes its progress."""

    name: str
    results: Path
    has_post_check: bool

    def __call__(self, reason: HostStopReason) -> LiveVerdict:
        is_ended_by_design = reason in ("finished", "design_stop")
        if not is_ended_by_design and reason not in ("assertion_failure", "error"):
            return "unfinished"
        *earlier, last = read_source(self.results).splitlines() or [""]
        is_done = last == "test_suite_done" and is_ended_by_design
        # In a shared simulation, a test has passed once the next one starts.
        is_over = last.startswith("test_start:") and any(
            self.name.endswith("." + line.removeprefix("test_start:")) for line in earlier
        )
        if not (is_done or is_over):
            return "failed"
        return "passed_before_post_check" if self.has_post_check else "passed"


async def debug_test(
    project: Project,
    targets: Targets,
    test_name: str,
    stop_at: str | None,
    progress: OnProgress = ignore_progress,
) -> DebugSession:
    time = None if stop_at is None else parse_time(stop_at)
    results = await asyncio.to_thread(project.store().results)
    model = await project.contained_model(
        results[test_name].script_seed if test_name in results else None
    )
    name = one_of(model.by_name, test_name)
    failure, note = None, ""
    if (result := results.get(name)) and result.failure:
        await project.pinpoint(result)
        failure = replace(failure_of(result), name=None)
    if time is None:
        time, note = await _just_before_failure(project, result)

    folder = project.workspace.state_dir("debug") / secrets.token_hex(4)
    design = await _prepare(project, name, folder, progress)
    simulator = await targets.start_private("--design", str(design))
    try:
        simulator.verdict = VerdictReader(
            name, folder / "output" / "vunit_results", model.by_name[name].has_post_check
        )
        outcome = await running.run(simulator, f"@{format_time(time)}", None, progress)
    except BaseException:
        await targets.drop(simulator.name)
        raise
    if outcome.pause.test_verdict != "unfinished":
        note = f"The test ended before {format_time(time)}. vcc_restart starts it again."
    session = DebugSession(
        name=name, reason=outcome.reason, pause=outcome.pause, failure=failure, note=note or None
    )
    return session.from_target(simulator.name, simulator.link.take_notices())


async def _just_before_failure(project: Project, result: TestResult | None) -> tuple[int, str]:
    if not (result and result.failure):
        return 0, "This test has no failure on record, so it waits at its start."
    if result.failure.time is None:
        return 0, "The failure's time is not known, so the test waits at its start."
    note = "The sources have changed since the failure, whose time may no longer hold."
    return max(result.failure.time - PS, 0), note if await is_edited(project, result) else ""


async def _prepare(project: Project, name: str, folder: Path, progress: OnProgress) -> Path:
    """The project soon prunes what it prepares, so the session gets a copy of its own."""
    launch = await project.launch(name, progress)
    if (resolution := launch.resolution) != "fs":
        raise UnsupportedError(
            f"{name} runs with --time-resolution={resolution}, and a live session counts only in "
            f"fs. Take that option out of run.py, or give the wave_ tools test:{name}."
        )
    await asyncio.to_thread(lambda: require_trusted(ghdl_of(launch, "Live simulation")))
    prune(folder.parent, MAX_FOLDERS_KEPT - 1)
    claim(folder)
    launch = plain_launch(launch)
    if not (found := next(filter(None, map(_OUTPUT_PATH.search, launch.command)), None)):
        raise UnsupportedError(
            f"VUnit gave {name} no output path, so its verdict could not be told."
        )
    output = Path(found[0].replace(",,", ",").replace("::", ":"))
    launch = await copy_output(launch, output, folder / "output")
    free = [folder, project.workspace.state_dir("emulator")]
    launch = launch.wrapped(guard(project.settings, copy_overlay(launch, folder), free))
    replace_file(design := folder / "design.json", launch.to_json())
    return design
