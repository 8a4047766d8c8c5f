"""Getting a recording of a failure, and knowing whether it is of that very failure."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hdl_gateway.hdl.time import format_time
from hdl_gateway.jobs import OnProgress, Progress
from hdl_gateway.regression.project import Project
from hdl_gateway.regression.results import Failure, TestResult
from hdl_gateway.regression.selection import Freshness
from hdl_gateway.regression.worker.observing import digest
from hdl_gateway.triage import replay
from hdl_gateway.workspace import prune

MAX_RECORDINGS_KEPT = 16
_NEVER_SIMULATED = ("elaboration", "pre_config", "crash")


@dataclass
class Evidence:
    # Its failure is the one to explain.
    result: TestResult
    waveform: Path | None = None
    # None if the test was not run again.
    is_repeated: bool | None = None
    # Whether the failure's line is that of the present sources.
    is_current: bool = True
    notes: list[str] = field(default_factory=list)


async def is_fresh(project: Project, result: TestResult) -> bool:
    model = await project.model(result.script_seed)
    return await asyncio.to_thread(Freshness(model, project.site()).holds, result)


async def gather(project: Project, result: TestResult, progress: OnProgress) -> Evidence:
    failure = result.failure
    assert failure
    fresh = await is_fresh(project, result)
    if failure.kind in _NEVER_SIMULATED and fresh:
        return Evidence(result, notes=["A failure of this kind leaves no signals to show."])
    progress(Progress(0, None, f"Recording {result.name}"))
    if failure.kind == "timeout":
        return await _of_endless_test(project, result, progress)
    is_reported = failure.kind in ("check", "assertion") and failure.time is not None
    if fresh and is_reported and (waveform := await _through_failure(project, result, progress)):
        return Evidence(result, waveform, is_repeated=True)
    return await _of_rerun(project, result, progress)


async def _through_failure(
    project: Project, result: TestResult, progress: OnProgress
) -> Path | None:
    assert result.failure
    if not (waveform := _place_for(project, result)).exists():
        launch = await project.launch(result.name, progress)
        with _draft_of(waveform) as draft:
            if not await replay.record_through(
                launch, result.failure, draft, project.settings.timeout
            ):
                return None
            draft.replace(waveform)
    return waveform


async def _of_endless_test(project: Project, result: TestResult, progress: OnProgress) -> Evidence:
    assert result.failure
    seconds = min(max(result.seconds, 1.5), replay.MAX_WATCH_S)
    if not (reach := await replay.watch(await project.launch(result.name, progress), seconds)):
        note = f"Run again, the test came to an end within {seconds:.2g} s. Run it for a verdict."
        return Evidence(result, is_repeated=False, notes=[note])
    time = format_time(reach.time)
    if reach.is_stuck:
        note = f"Simulation time stands still at {time}: look for a loop that reaches no wait."
    else:
        note = f"Run again for {seconds:.2g} s, the test got to {time}; the signals end there."
    failure = result.failure.model_copy(update={"time": reach.time})
    evidence = Evidence(result.model_copy(update={"failure": failure}), None, True, notes=[note])
    if reach.time:
        launch = await project.launch(result.name, progress)
        with _draft_of(waveform := _place_for(project, result)) as draft:
            await replay.record_until(launch, reach.time - 1, draft, 4 * replay.MAX_WATCH_S)
            evidence.waveform = draft.replace(waveform)
    return evidence


async def _of_rerun(project: Project, result: TestResult, progress: OnProgress) -> Evidence:
    assert result.failure
    again = await project.record(result.name, "ghw", progress)
    is_edited = again.digest != result.digest
    if again.failure and not is_edited and _is_same(result.failure, again.failure):
        return Evidence(result, again.waveform, is_repeated=True)
    cause = "The sources have changed, and" if is_edited else "With the same sources and seed,"
    if not again.failure:
        note = f"{cause} the test {again.status} when it was run again. Run it for a verdict."
        return Evidence(result, None, False, is_current=not is_edited, notes=[note])
    await project.pinpoint(again)
    if _is_same(result.failure, again.failure):
        return Evidence(again, again.waveform, is_repeated=True)
    when = "" if result.failure.time is None else f" at {format_time(result.failure.time)}"
    earlier = f"{result.failure.kind}{when}: {result.failure.message[:200]}"
    note = f"{cause} the test failed in another way, which is shown. Earlier: {earlier}"
    return Evidence(again, again.waveform, is_repeated=False, notes=[note])


def _is_same(first: Failure, again: Failure) -> bool:
    """A time that GHDL does not print is known only of a failure that was pinpointed."""
    is_on_time = first.time == again.time or None in (first.time, again.time)
    return is_on_time and (first.kind, first.message) == (again.kind, again.message)


def _place_for(project: Project, result: TestResult) -> Path:
    name = digest(repr((result.name, result.digest, result.started)))[:12]
    return project.workspace.state_dir("failures") / f"{name}.ghw"


@contextmanager
def _draft_of(waveform: Path) -> Iterator[Path]:
    prune(waveform.parent, MAX_RECORDINGS_KEPT - 1)
    draft = waveform.with_suffix(f".{secrets.token_hex(4)}.draft")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
