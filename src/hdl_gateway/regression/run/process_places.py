"""Finds the line of a failing process, of which GHDL prints only the path."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.design.lookup import find_process
from hdl_gateway.design.model import Design
from hdl_gateway.design.service import Designs
from hdl_gateway.regression.project.elaboration import of_test
from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.report.results import Failure, TestResult


async def place_in_processes(results: Sequence[TestResult], model: Model, folder: Path) -> None:
    """A failure stays at its test's line if the design cannot be elaborated."""
    alike: dict[object, list[TestResult]] = {}
    for result in results:
        test = model.by_name[result.name]
        unit = test.testbench, test.architecture, test.configuration
        alike.setdefault((unit, *test.generics.items(), *test.flags), []).append(result)
    designs, builtins = Designs(), {file.path for file in model.files if file.is_builtin}
    for group in alike.values():
        first = group[0]
        test, output = model.by_name[first.name], first.log.parent if first.log else folder
        with suppress(GatewayError, OSError):
            what = await asyncio.to_thread(of_test, model, test, folder, output, first.seed)
            design = (await designs.get(what)).design
            for result in group:
                assert result.failure
                _place(result.failure, design, builtins)


def _place(failure: Failure, design: Design, builtins: set[Path]) -> None:
    scope, process = find_process(design, failure.instance or "")
    statements = (each for each in scope.body.statements if each.process is process)
    # The test's own line says more than that of the process which holds all tests.
    if not process or any(each.calls("test_runner_setup") for each in statements):
        return
    if (file := Path(process.location.file)) not in builtins:
        failure.file, failure.line, failure.located = file, process.location.line, "process"
