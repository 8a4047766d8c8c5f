"""What came of compiling, read from what VUnit printed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.core.errors import DesignError, excerpt
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.report.logs import raw_end, read_end
from hdl_gateway.regression.run.build_folder import (
    CONSOLE_WINDOW_BYTES,
)

MAX_DIAGNOSTICS = 30
_VUNIT_CHATTER = re.compile(
    r"^Compiling into .* (passed|skipped)\n|^=== Command used.*\n.*\n", re.M
)


class CompileError(DesignError):
    pass


@dataclass(frozen=True)
class Compilation:
    # How many files needed it.
    count: int
    diagnostics: list[Diagnostic]
    warnings: list[str]


def compiler_output(console: Path) -> str:
    return _VUNIT_CHATTER.sub("", read_end(console, CONSOLE_WINDOW_BYTES))


def own_diagnostics(output: str, model: Model, paths: ProjectPaths) -> list[Diagnostic]:
    """With the user's files for preprocessed copies, and without warnings on VUnit's own."""
    files = {str(file.compiled_path): file for file in model.files}
    found = []
    for each in dict.fromkeys(parse_diagnostics(output)):
        file = files.get(each.file)
        if each.severity == "error" or not (file and file.is_builtin):
            path = paths.workspace.relative(file.path if file else each.file)
            message = excerpt(each.message, 400)
            found.append(Diagnostic(path, each.line, each.column, each.severity, message))
    return sorted(found, key=lambda each: each.severity != "error")


def compile_error(step: str, diagnostics: Sequence[Diagnostic], output: str) -> CompileError:
    listed = diagnostics[:MAX_DIAGNOSTICS]
    if not diagnostics or diagnostics[0].severity != "error":
        message = f'{step} failed; "output" says why.'
        return CompileError(message, diagnostics=listed, output=raw_end(output))
    first = diagnostics[0]
    return CompileError(
        f"{step} failed. {first.file}:{first.line}:{first.column}: {first.message}",
        diagnostics=listed,
        total_diagnostics=len(diagnostics),
    )
