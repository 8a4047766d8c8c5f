"""A report on the console, and its exit status, for `test` and `merge`."""

import sys
from typing import cast

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.regression.report import junit
from hdl_gateway.regression.report.results import Report

PASSED, FAILED = 0, 1
_SUMMARIES = {
    "passed": ("PASSED", 32),
    "unaffected": ("NOTHING TO RUN", 32),
    "failed": ("FAILED", 31),
    "incomplete": ("INCOMPLETE", 31),
    "stale": ("STALE, AS INPUTS CHANGED DURING THE RUN", 31),
}


def exit_status(report: Report) -> int:
    return PASSED if report.verdict in ("passed", "unaffected") else FAILED


def print_report(report: Report, workspace: Workspace) -> None:
    for result in report.having("failed"):
        assert result.failure
        print(f"\n{_styled('FAIL', 31)} {result.name}")
        print(f"  {result.failure.kind}: {junit.where(result, workspace)}")
        print("  " + result.failure.message.replace("\n", "\n  "))
        if result.seed:
            print(f"  repeat with --seed {result.seed}")
        if result.log:
            print(f"  log: {workspace.relative(result.log)}")
    notes = [report.stopped, report.output, report.script_error, *report.warnings]
    notes += [f"{r.name}: {r.recording_error}" for r in report.results if r.recording_error]
    notes += [f"{r.name}: {workspace.relative(r.waveform)}" for r in report.results if r.waveform]
    notes += [f"Changed during the run: {workspace.relative(path)}" for path in report.changed]
    print("", *filter(None, notes), sep="\n")

    counts = {
        "passed": len(report.having("passed")),
        "failed": len(report.having("failed")),
        "skipped": len(report.having("skipped")),
        "not affected": len(report.unaffected),
    }
    tally = ", ".join(f"{number} {what}" for what, number in counts.items() if number)
    print(f"{_styled(*_SUMMARIES[report.verdict])}: {tally} in {report.seconds:.1f} s")


def print_details(error: GatewayError) -> None:
    for each in cast(list[Diagnostic], error.fields.get("diagnostics", [])):
        print("{file}:{line}:{column}: {severity}: {message}".format(**vars(each)), file=sys.stderr)
    if output := error.fields.get("output"):
        print(output, file=sys.stderr)


def _styled(text: str, colour: int) -> str:
    return f"\x1b[1;{colour}m{text}\x1b[0m" if sys.stdout.isatty() else text
