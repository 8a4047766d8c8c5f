"""A report as one HTML file that needs nothing else."""

import base64
import hashlib
import time
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug.explain import describe, explain
from hdl_gateway.debug.replies import Explanation
from hdl_gateway.design.service import Designs
from hdl_gateway.regression.report.logs import read_end
from hdl_gateway.regression.report.results import Report, TestResult
from hdl_gateway.regression.service import Project
from hdl_gateway.waves.service import Waves

# Each explanation runs its test again, and a broken build can fail thousands.
MAX_EXPLAINED = 25
EXPLAINING_BUDGET_S = 300
MAX_LOGS = 500
_LOG_BYTES = 6000


@dataclass(frozen=True)
class _Section:
    explanation: Explanation
    # The picture, in base64. It is read at once, as later ones may take its place.
    png: str = ""
    log: str = ""


async def write_page(
    report: Report, path: Path, workspace: Workspace, project: Project | None = None
) -> None:
    """With a project, failed tests are recorded and explained, the quickest first."""
    failed = [result for result in report.results if result.failure]
    explained = await _explanations(failed, project) if project else {}
    sections = [
        replace(
            explained.get(result.name) or _outline(result, workspace, is_skipped=bool(project)),
            log=read_end(result.log, _LOG_BYTES) if result.log and number < MAX_LOGS else "",
        )
        for number, result in enumerate(failed)
    ]
    notes = [report.stopped, report.script_error, *report.warnings]
    notes += [f"Changed during the run: {workspace.relative(each)}" for each in report.changed]
    _write(
        path,
        verdict=report.verdict,
        report=report,
        started=datetime.fromtimestamp(report.started, UTC),
        notes=list(filter(None, notes)),
        sections=as_data(sections, workspace.relative),
    )


def write_error_page(message: str, path: Path) -> None:
    """For a run that gave no results, so that an earlier green page cannot stand in for it."""
    _write(path, verdict="could not run", report=None, notes=[message], sections=[])


async def _explanations(failed: list[TestResult], project: Project) -> dict[str, _Section]:
    deadline = time.monotonic() + EXPLAINING_BUDGET_S
    found, designs = {}, Designs()
    async with aclosing(Waves(project.workspace)) as waves:
        for result in sorted(failed, key=lambda each: each.seconds)[:MAX_EXPLAINED]:
            if time.monotonic() + result.seconds > deadline:
                break
            explanation = await explain(project, waves, designs, result)
            picture = explanation.findings.picture if explanation.findings else None
            png = base64.b64encode(picture.read_bytes()).decode() if picture else ""
            found[result.name] = _Section(explanation, png)
    return found


def _outline(result: TestResult, workspace: Workspace, *, is_skipped: bool) -> _Section:
    # A report may come from another machine, and must not pull this one's files into the page.
    file = result.failure.file if result.failure else None
    is_ours = file is not None and file.resolve().is_relative_to(workspace.root)
    note = "Past this page's limits. vunit_explain_failure gives its signals."
    outline = describe(result, with_source=is_ours)
    return _Section(replace(outline, notes=[note]) if is_skipped else outline)


def _write(path: Path, **content: Any) -> None:
    template, style, script = (
        (files(__package__) / "templates" / name).read_text("utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(template).render(
        style=style, script=script, script_hash=script_hash, **content
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", "replace")
