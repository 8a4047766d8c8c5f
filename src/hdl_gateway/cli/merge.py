import argparse
import asyncio
import tempfile
from pathlib import Path

from hdl_gateway.cli.reports import ReportFiles
from hdl_gateway.cli.results import exit_status, print_report
from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.regression.shards.merging import merge, read_shards


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 passed, 1 failed or incomplete, 2 could not merge."
    parser.add_argument(
        "results",
        nargs="*",
        type=Path,
        default=[Path()],
        metavar="PATH",
        help="result files of `test --shard`, or folders with them; default: this folder",
    )
    ReportFiles.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    workspace = Workspace(Path.cwd())
    files = ReportFiles(workspace, arguments.junit, arguments.html)
    inputs = {path.resolve() for path in arguments.results}
    if both := [path for path in (files.junit, files.html) if path and path.resolve() in inputs]:
        raise GatewayError(f"{both[0]} is to be merged, so it cannot also be written.")
    files.write_error("The merge did not finish.")
    with tempfile.TemporaryDirectory(prefix="hdl-gateway-") as scratch:
        try:
            report = merge(read_shards(arguments.results), workspace, Path(scratch))
        except GatewayError as error:
            files.write_error(str(error))
            raise
        asyncio.run(files.write(report))
    for result in report.results:
        result.log = None
    print_report(report, workspace)
    return exit_status(report)
