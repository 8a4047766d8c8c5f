import argparse
import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any, cast

from hdl_gateway.errors import GatewayError
from hdl_gateway.jobs import OnProgress, Progress
from hdl_gateway.regression import junit
from hdl_gateway.regression.project import Project
from hdl_gateway.regression.results import Report
from hdl_gateway.regression.run import RunRequest
from hdl_gateway.workspace import Workspace

PASSED, FAILED = 0, 1
_SUMMARIES = {
    "passed": ("PASSED", 32),
    "unaffected": ("NOTHING TO RUN", 32),
    "failed": ("FAILED", 31),
    "incomplete": ("INCOMPLETE", 31),
    "stale": ("PASSED, BUT SOURCES HAVE CHANGED SINCE", 33),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 passed, 1 failed, 2 could not run."
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="such as 'lib.tb_fifo.*'; default: all")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add("--only", choices=["failed", "affected"], help="those that last failed, or may fail now")
    add("--seed", help="a failure's seed, to repeat it")
    add("-p", "--num-threads", type=_count, metavar="N", help="default: all cores")
    add("--timeout", type=_seconds, metavar="S", help="for the run; default: VUNIT_MCP_TIMEOUT")
    add("--test-timeout", type=_seconds, metavar="S", help="for each test")
    add("--fail-fast", action="store_true", help="stop at the first failure")
    add("--clean", action="store_true", help="compile from nothing")
    add("--with-attributes", action="append", default=[], metavar="NAME", help="must have it")
    add("--without-attributes", action="append", default=[], metavar="NAME", help="must not")
    add("--waveform-format", choices=["ghw", "vcd", "fst"], help="record every test")
    add("-o", "--output-dir", metavar="FOLDER", help="where to put our output folder")


def run(arguments: argparse.Namespace) -> int:
    workspace = Workspace(Path.cwd())
    if arguments.junit:
        junit.write_error("The run did not finish.", arguments.junit)
    try:
        report = asyncio.run(_run(workspace, arguments))
    except asyncio.CancelledError:
        return 128 + signal.SIGTERM
    except GatewayError as error:
        _print_details(error)
        if arguments.junit:
            junit.write_error(str(error), arguments.junit)
        raise
    if arguments.junit:
        junit.write_report(report, arguments.junit, workspace)
    print_report(report, workspace)
    return exit_status(report)


def exit_status(report: Report) -> int:
    return FAILED if report.verdict in ("failed", "incomplete") else PASSED


async def _run(workspace: Workspace, arguments: argparse.Namespace) -> Report:
    request = RunRequest(
        patterns=arguments.patterns,
        with_attributes=arguments.with_attributes,
        without_attributes=arguments.without_attributes,
        only=arguments.only,
        seed=arguments.seed,
        threads=arguments.num_threads,
        timeout_s=arguments.timeout,
        test_timeout_s=arguments.test_timeout,
        fail_fast=arguments.fail_fast,
        clean=arguments.clean,
        waveform_format=arguments.waveform_format,
        output_dir=arguments.output_dir,
    )
    if sys.platform != "win32" and (task := asyncio.current_task()):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with aclosing(Project(workspace)) as project:
        with _progress_bar() if sys.stdout.isatty() else _progress_lines() as progress:
            return await project.run(request, progress)


@contextmanager
def _progress_bar() -> Iterator[OnProgress]:
    from rich import progress as bars

    with bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        transient=True,
    ) as bar:
        task = bar.add_task("Reading the project", total=None)
        yield lambda now: bar.update(
            task, completed=now.done, total=now.total, description=now.message
        )


@contextmanager
def _progress_lines() -> Iterator[OnProgress]:
    last: Progress | None = None

    def show(now: Progress) -> None:
        nonlocal last
        if now != last:
            count = f"[{now.done:.0f}/{now.total:.0f}] " if now.done and now.total else ""
            print(count + now.message, flush=True)
        last = now

    yield show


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
    tally = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    print(f"{_styled(*_SUMMARIES[report.verdict])}: {tally} in {report.seconds:.1f} s")


def _print_details(error: GatewayError) -> None:
    for each in cast(list[dict[str, Any]], error.fields.get("diagnostics", [])):
        print("{file}:{line}:{column}: {severity}: {message}".format(**each), file=sys.stderr)
    if output := error.fields.get("output"):
        print(output, file=sys.stderr)


def _styled(text: str, colour: int) -> str:
    return f"\x1b[1;{colour}m{text}\x1b[0m" if sys.stdout.isatty() else text


def _count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def _seconds(text: str) -> float:
    if not (number := float(text)) > 0:
        raise argparse.ArgumentTypeError("must be more than 0")
    return number
