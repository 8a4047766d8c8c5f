"""Results as the tools give them: the verdict first, and within a reader's budget."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeVar

from pydantic_core import to_json

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.time import format_time
from hdl_gateway.regression.project.model import Model, SourceFile
from hdl_gateway.regression.report import logs
from hdl_gateway.regression.report.results import Report, TestResult

MAX_LIST_BYTES = 14_000
MAX_LOG_BYTES = 23_000
MAX_INLINE_EXPORT = 8000
_SIDE_LIST_BYTES = 1500

_T = TypeVar("_T")
_relative = lru_cache(2**14)(Workspace.relative)


def fitting(items: Iterable[_T], max_bytes: int = MAX_LIST_BYTES) -> list[_T]:
    """The first items, as many as fit; always one, so that paging moves on."""
    kept: list[_T] = []
    for item in items:
        max_bytes -= len(to_json(item)) + 1
        if max_bytes < 0 and kept:
            break
        kept.append(item)
    return kept


def page(name: str, items: Sequence[Any], offset: int, max_bytes: int = MAX_LIST_BYTES) -> Reply:
    shown = fitting(items[offset:], max_bytes)
    end = offset + len(shown)
    return {name: shown, **({"next_offset": end} if end < len(items) else {})}


def failure_of(result: TestResult, workspace: Workspace) -> Reply:
    assert result.failure
    failure = result.failure
    return {
        "name": result.name,
        "kind": failure.kind,
        "message": failure.message,
        "time": None if failure.time is None else format_time(failure.time),
        "file": failure.file and workspace.relative(failure.file),
        "line": failure.line,
        **_given(located=failure.located != "statement" and failure.located, seed=result.seed),
    }


def summary(report: Report, workspace: Workspace, offset: int = 0, max_bytes: int = 0) -> Reply:
    failed, skipped = report.having("failed"), report.having("skipped")
    failures = [failure_of(result, workspace) for result in failed]
    recorded = [result for result in report.results if result.waveform]
    blamed = [f"{r.name}: {r.recording_error}" for r in report.results if r.recording_error]
    return {
        "verdict": report.verdict,
        "passed": len(report.having("passed")),
        "failed": len(failed),
        "skipped": len(skipped),
        **page("failures", failures, offset, max_bytes or MAX_LIST_BYTES),
        "seconds": round(report.seconds, 2),
        "stale": True if report.changed else None if report.unverified else False,
        **_given(
            changed=_some(map(workspace.relative, report.changed)),
            unverified=not report.changed and report.unverified,
            stopped=report.stopped,
            failed_earlier=_some(report.failed_earlier),
            script_error=report.script_error,
            skipped_tests=_some(result.name for result in skipped),
            unaffected=len(report.unaffected),
            unaffected_testbenches=_some(_by_testbench(report.unaffected)),
            recorded=len(recorded),
            recording_errors=_some(blamed),
            warnings=report.warnings,
            output=report.output,
        ),
    }


def full_report(
    report: Report, workspace: Workspace, only_failing: bool, slowest: int, offset: int
) -> Reply:
    """`offset` pages the failures if only those are asked for, and else the list of all tests."""
    if only_failing:
        reply = summary(report, workspace, offset)
    else:
        reply = summary(report, workspace, max_bytes=MAX_LIST_BYTES // 2)
        if reply.pop("next_offset", None):
            reply["note"] = "Not all failures are shown. Page through them with only_failing."
        reply |= page("tests", list(map(_row, report.results)), offset, MAX_LIST_BYTES // 2)
    by_time = sorted(report.results, key=lambda result: -result.seconds)[:slowest]
    return reply | _given(slowest=fitting(map(_row, by_time), MAX_LIST_BYTES // 3))


def log_of(result: TestResult, lines: int, workspace: Workspace) -> Reply:
    if not (result.log and result.log.is_file()):
        raise GatewayError(f"The log of {result.name} has been cleaned away. Run the test again.")
    tail = logs.tail(result.log, lines, MAX_LOG_BYTES)
    # JSON spells some characters with six.
    shown = fitting(reversed(tail.lines), MAX_LOG_BYTES)[::-1]
    text = "\n".join(shown)
    if len(to_json(text)) > MAX_LOG_BYTES + 100:
        text = text[-MAX_LOG_BYTES // 6 :]
    return {
        "test_name": result.name,
        "status": result.status,
        "log": text,
        "lines_shown": len(shown),
        "total_lines": tail.total_lines,
        "total_bytes": tail.total_bytes,
        "path": workspace.relative(result.log),
    }


def waveform_of(recorded: TestResult, latest: TestResult | None, workspace: Workspace) -> Reply:
    assert recorded.waveform
    is_same = latest and (latest.digest, latest.status) == (recorded.digest, recorded.status)
    # The run has had its failure pinpointed.
    explained = latest if latest and is_same else recorded
    failure = failure_of(explained, workspace) if explained.failure else {}
    note = None
    if latest and not is_same:
        cause = "the same sources" if latest.digest == recorded.digest else "earlier sources"
        note = f"This is not the run in the report, which {latest.status} with {cause}."
    return {
        "path": workspace.relative(recorded.waveform),
        "source": f"test:{recorded.name}",
        "status": recorded.status,
        "failure_time": failure.get("time"),
        **_given(failure=failure, note=note),
    }


def files_of(files: Sequence[SourceFile], workspace: Workspace, offset: int) -> Reply:
    """Runs of files in one library, so that the compile order survives the grouping."""
    own = [file for file in files if not file.is_builtin]
    shown = fitting(
        ((f.library, _relative(workspace, f.path)) for f in own[offset:]), MAX_LIST_BYTES
    )
    end = offset + len(shown)
    return {
        "total": len(own),
        "builtin_files": len(files) - len(own),
        "files": [
            {"library": library, "files": [path for _, path in group]}
            for library, group in groupby(shown, lambda each: each[0])
        ],
        **_given(next_offset=end < len(own) and end),
    }


def export_of(model: Model) -> dict[str, Any]:
    """As `run.py --export-json` writes it, but with the sources for their preprocessed copies."""
    sources = {file.compiled_path: file.path for file in model.files}
    return {
        "export_format_version": {"major": 1, "minor": 0, "patch": 0},
        "files": [{"file_name": str(f.path), "library_name": f.library} for f in model.files],
        "tests": [
            {
                "name": test.name,
                "location": {
                    "file_name": str(sources.get(test.file, test.file)),
                    "offset": test.offset,
                    "length": test.length,
                },
                "attributes": test.attributes,
            }
            for test in model.tests
        ],
    }


def inline_export(model: Model, workspace: Workspace) -> dict[str, Any] | None:
    """Without VUnit's own files, and with paths from the workspace. None if it is too long."""
    export = export_of(model)
    pairs = zip(export["files"], model.files, strict=True)
    export["files"] = [entry for entry, file in pairs if not file.is_builtin]
    for entry in [*export["files"], *(test["location"] for test in export["tests"])]:
        entry["file_name"] = workspace.relative(entry["file_name"])
    return export if len(to_json(export)) < MAX_INLINE_EXPORT else None


def _row(result: TestResult) -> Reply:
    return {"name": result.name, "status": result.status, "seconds": round(result.seconds, 2)}


def _by_testbench(names: Iterable[str]) -> Iterable[str]:
    return dict.fromkeys(".".join(name.split(".")[:2]) for name in names)


def _some(items: Iterable[str]) -> list[str]:
    whole = list(items)
    shown = fitting(whole, _SIDE_LIST_BYTES)
    return shown if shown == whole else [*shown, f"… and {len(whole) - len(shown)} more"]


def _given(**fields: object) -> Reply:
    return {name: value for name, value in fields.items() if value}
