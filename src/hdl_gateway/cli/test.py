import argparse
import asyncio
import sys
from contextlib import aclosing
from pathlib import Path

from hdl_gateway.cli.progress import progress_bar, progress_lines
from hdl_gateway.cli.reports import ReportFiles
from hdl_gateway.cli.results import (
    PASSED,
    exit_status,
    print_details,
    print_report,
)
from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.run.disk import blaming_full_disk, require_room
from hdl_gateway.regression.run.request import RunRequest
from hdl_gateway.regression.service import Project
from hdl_gateway.regression.shards.result_file import PATTERN, ShardFile, default_name
from hdl_gateway.regression.shards.split import Shard, Split


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 passed, 1 failed, incomplete or stale, 2 could not run."
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="such as 'lib.tb_fifo.*'; default: all")
    ReportFiles.add_arguments(parser)
    add("--shard", metavar="I/N", help="run the I-th of N parts, for `hdl-gateway merge`")
    add("--results", type=Path, metavar="FILE", help=f"the shard's file; default: {PATTERN}")
    add("--cluster", metavar="ADDR", help="a Dask scheduler; default: VUNIT_MCP_CLUSTER")
    add("--only", choices=["failed", "affected"], help="those that last failed, or may fail now")
    add("--seed", help="a failure's seed, to repeat it")
    add("-p", "--num-threads", type=count, metavar="N", help="default: all cores")
    add("--timeout", type=_seconds, metavar="S", help="for the run; default: VUNIT_MCP_TIMEOUT")
    add("--test-timeout", type=_seconds, metavar="S", help="for each test")
    add("--fail-fast", action="store_true", help="stop at the first failure")
    add("--clean", action="store_true", help="compile from nothing")
    add("--with-attributes", action="append", default=[], metavar="NAME", help="must have it")
    add("--without-attributes", action="append", default=[], metavar="NAME", help="must not")
    add("--waveform-format", choices=["ghw", "vcd", "fst"], help="record every test")
    add("-o", "--output-dir", metavar="FOLDER", help="where to put our output folder")


def run(arguments: argparse.Namespace) -> int:
    files = ReportFiles(Workspace(Path.cwd()), arguments.junit, arguments.html)
    shard = None if arguments.shard is None else Shard.parse(arguments.shard)
    if arguments.results and not shard:
        raise GatewayError("--results names a shard's file. Give --shard too; 1/1 runs all.")
    if shard and arguments.only == "failed":
        raise GatewayError("With --only failed, a merge would miss this shard's other tests.")
    results = (arguments.results or Path(default_name(shard))) if shard else None

    def write_error(message: str) -> None:
        if shard and results:
            ShardFile.of_error(shard, message, files.workspace).write(results)
        files.write_error(message)

    with blaming_full_disk(files.workspace.root):
        write_error("The run did not finish.")
        try:
            return asyncio.run(_run(arguments, files, shard, results))
        except GatewayError as error:
            require_room(files.workspace.root)
            print_details(error)
            write_error(str(error))
            raise


async def _run(
    arguments: argparse.Namespace, files: ReportFiles, shard: Shard | None, results: Path | None
) -> int:
    workspace, settings = files.workspace, VUnitSettings.load()
    if arguments.cluster is not None:
        settings = settings.model_copy(update={"cluster": arguments.cluster})
    async with aclosing(Project(workspace, settings)) as project:
        split = None
        if shard:
            outputs = [Path(each) for each in (results, arguments.junit, arguments.html) if each]
            split = await Split.of(shard, project, arguments.seed, arguments.output_dir, outputs)
        with progress_bar() if sys.stdout.isatty() else progress_lines() as progress:
            report = await project.run(_request(arguments, split), progress)
        if split and results:
            ShardFile.of_report(split, await split.setup(project), report, workspace).write(results)
            print(f"Shard {shard} of {len(split.all_tests)} tests. For `merge`: {results}")
            if not (report.results or report.unaffected or report.stopped):
                message = f"Shard {shard} is empty: the other shards have all the tests."
                files.write_empty(message)
                print(message)
                return PASSED
        print_report(report, workspace)
        sys.stdout.flush()
        await files.write(report, project)
    return exit_status(report)


def _request(arguments: argparse.Namespace, split: Split | None) -> RunRequest:
    return RunRequest(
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
        narrow=split.narrow if split else None,
    )


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def _seconds(text: str) -> float:
    if not (number := float(text)) > 0:
        raise argparse.ArgumentTypeError("must be more than 0")
    return number
