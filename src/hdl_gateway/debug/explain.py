"""From a failed test to one reply that holds what is needed to find its cause."""

import asyncio
from collections.abc import Awaitable
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from pydantic_core import to_json

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.core.jobs import OnProgress, Reply, ignore_progress
from hdl_gateway.core.replies import as_data, fitting
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug.evidence import Evidence, gather
from hdl_gateway.debug.sources import lines_around
from hdl_gateway.design.elaborating import Elaboration
from hdl_gateway.design.model import Design
from hdl_gateway.design.service import Designs
from hdl_gateway.hdl.time import parse_time
from hdl_gateway.regression.project.selection import matching
from hdl_gateway.regression.report.replies import failure_of
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.compilation import CompileError
from hdl_gateway.regression.service import Project
from hdl_gateway.waves.pictures.folder import new_picture
from hdl_gateway.waves.questions import Diff
from hdl_gateway.waves.service import Waves

MAX_REPLY_BYTES = 5950
MAX_DIVERGING = 3
_MESSAGE_BYTES = 700
_EXCERPT_BYTES = 1300

_T = TypeVar("_T")


async def explain_test(
    project: Project,
    waves: Waves,
    designs: Designs,
    test_name: str,
    progress: OnProgress = ignore_progress,
) -> Reply:
    if matching(await asyncio.to_thread(project.store().results), test_name):
        result = await project.result(test_name)
    else:
        result = await project.record(test_name, None, progress)
    if not result.failure:
        how = "passed" if result.status == "passed" else "was skipped"
        raise GatewayError(
            f"{result.name} {how} when it last ran, so there is no failure to explain. After an "
            f"edit, run it again. The wave_ tools read its signals from test:{result.name}."
        )
    return await explain(project, waves, designs, result, progress)


async def explain(
    project: Project,
    waves: Waves,
    designs: Designs,
    result: TestResult,
    progress: OnProgress = ignore_progress,
) -> Reply:
    """If there can be no recording, the reply has the failure and its source, and says why."""
    # numpy and Pillow load, and the design is elaborated, while the simulator runs.
    loading = asyncio.to_thread(import_module, "hdl_gateway.debug.analysis")
    # But its sources are read first, as a run of the script writes preprocessed ones anew.
    what = await _or_error(project.elaboration(result.name))
    evidence, design, _ = await asyncio.gather(
        _evidence(project, result, progress), _or_error(_design(designs, what)), loading
    )
    reply = describe(evidence.result, project.workspace, with_source=evidence.is_current)
    if evidence.is_repeated is not None:
        reply["repeated"] = evidence.is_repeated
    if evidence.notes:
        reply["notes"] = evidence.notes
    if evidence.waveform:
        reply["source"] = project.workspace.relative(evidence.waveform)
        try:
            reply |= await _divergence(project, waves, evidence.result, evidence.waveform)
            if isinstance(design, GatewayError):
                raise design
            reply |= await _signals(project, evidence, design, reply)
        except GatewayError as error:
            reply["notes"] = [*evidence.notes, f"No signals: {excerpt(str(error), 400)}"]
    return reply


def describe(result: TestResult, workspace: Workspace, *, with_source: bool) -> Reply:
    failure = result.failure
    assert failure
    reply: Reply = as_data(failure_of(result), workspace.relative)
    if len(kept := fitting(failure.message, 2 * _MESSAGE_BYTES)) < len(failure.message):
        reply["message"] = "".join(kept) + "…"
    if with_source and failure.file and failure.line:
        lines = lines_around(failure.file, failure.line)
        while len(to_json(lines)) > _EXCERPT_BYTES and len(lines) > 1:
            lines.pop(0 if lines[0][0] != ">" else -1)
        reply["excerpt"] = lines
    return reply


async def _evidence(project: Project, result: TestResult, progress: OnProgress) -> Evidence:
    try:
        await project.pinpoint(result)
        return await gather(project, result, progress)
    except GatewayError as error:
        note = f"The test could not be recorded. {excerpt(str(error), 400)}"
        return Evidence(result, is_current=not isinstance(error, CompileError), notes=[note])


async def _or_error(work: Awaitable[_T]) -> _T | GatewayError:
    """For an error that counts only if there turn out to be signals to show."""
    try:
        return await work
    except GatewayError as error:
        return error


async def _design(designs: Designs, what: Elaboration | GatewayError) -> Design:
    if isinstance(what, GatewayError):
        raise what
    return (await designs.get(what)).design


async def _divergence(project: Project, waves: Waves, result: TestResult, waveform: Path) -> Reply:
    recorded = project.store().recordings(result.name)
    passes = [each for each in recorded if each.status == "passed" and each.waveform]
    if not passes:
        return {}
    # With another seed, the stimulus may differ before the design does.
    passed = min(passes, key=lambda each: (each.seed != result.seed, _format(each) != ".ghw"))
    assert passed.waveform
    assert result.failure
    top = (
        (await project.model_aside(result.script_seed))
        .by_name[result.name]
        .testbench.split(".")[-1]
    )
    end = None if result.failure.time is None else result.failure.time + 1
    found: Reply = {"passing_source": project.workspace.relative(passed.waveform)}
    try:
        diff = as_data(await waves.ask(Diff((f"{top}.*",), to_time=end), waveform, passed.waveform))
    except GatewayError as error:
        return {"divergence": found | {"note": excerpt(str(error), 200)}}
    found["time"] = diff.get("time")
    found["signals"] = [
        {
            "path": each["path"],
            "failing": excerpt(each["source"], 40),
            "passing": excerpt(each["other"], 40),
        }
        for each in diff.get("signals", [])[:MAX_DIVERGING]
    ]
    found["total"] = diff.get("total", 0)
    if not diff["diverges"]:
        is_all = not diff.keys() & {"not_recorded", "only_in_source"}
        which = "of both runs" if is_all else "that both recordings have"
        found["note"] = f"The signals {which} are the same up to {diff['range']['end']}."
        found["note"] += "" if is_all else " The others may differ."
    elif passed.seed != result.seed:
        found["note"] = f"That run had the seed {passed.seed}, so its stimulus may differ."
    return {"divergence": found}


async def _signals(project: Project, evidence: Evidence, design: Design, reply: Reply) -> Reply:
    from hdl_gateway.debug.analysis import Case, analyse

    result = evidence.result
    assert result.failure
    assert evidence.waveform
    model = await project.model_aside(result.script_seed)
    test = model.by_name[result.name]
    divergence = reply.get("divergence", {})
    case = Case(
        test,
        result.failure,
        design,
        frozenset(str(file.path) for file in model.files if file.is_builtin),
        evidence.waveform,
        [each["path"] for each in divergence.get("signals", [])],
        parse_time(divergence["time"]) if divergence.get("time") else None,
    )
    picture = new_picture(project.workspace)
    room = MAX_REPLY_BYTES - len(to_json(reply))
    return await asyncio.to_thread(analyse, case, project.workspace, picture, room)


def _format(result: TestResult) -> str:
    return result.waveform.suffix if result.waveform else ""
