"""Putting a failure on a line of the user's own source."""

import re
from collections.abc import Sequence
from pathlib import Path

from hdl_gateway.regression.project.model import Model, SourceFile, TestCase
from hdl_gateway.regression.report.results import Failure
from hdl_gateway.vhdl.source import bare_code

# GHDL adds architectures and generate indices, and its back ends differ in the separator.
_STEP = re.compile(r"[/.](\w+)(?:@\w+)?(?:\([^)]*\))?")


def read_source(path: Path) -> str:
    """Latin-1, as VHDL defines it, which also keeps every byte as it is."""
    try:
        return path.read_bytes().decode("latin-1")
    except OSError:
        return ""


def locate(failure: Failure, test: TestCase, model: Model) -> Failure:
    own = [file for file in model.files_of(test) if not file.is_builtin]
    place: tuple[Path, int | None] | None
    if failure.file and failure.kind in ("pre_config", "post_check"):
        place, located = (failure.file, failure.line), "statement"
    elif failure.file and (file := _own_file(failure.file, own)):
        place, located = (file, failure.line), "statement"
    elif failure.kind == "watchdog" and (place := _only(r"\btest_runner_watchdog\b", [test.file])):
        located = "statement"
    elif place := _process(failure.instance or "", own):
        located = "process"
    else:
        place, located = (test.file, test.line), "test"
    # The copy that VUnit compiled has the same lines.
    path = next((file.path for file in own if file.compiled_path == place[0]), place[0])
    return failure.model_copy(update={"file": path, "line": place[1], "located": located})


def _own_file(named: Path, own: Sequence[SourceFile]) -> Path | None:
    """VUnit's location preprocessing gives only a file's name, which may be ambiguous."""
    found = {
        file.path
        for file in own
        if named in (file.path, file.compiled_path) or str(named) == file.path.name
    }
    return found.pop() if len(found) == 1 else None


def _process(instance: str, own: Sequence[SourceFile]) -> tuple[Path, int] | None:
    steps = _STEP.findall(instance)
    if len(steps) < 2:
        return None
    paths = [file.path for file in own]
    process = rf"\b{steps[-1]}\s*:\s*(?:postponed\s+)?process\b"
    # Follows the labels down, from the testbench to the entity that holds the process.
    entity = steps[0]
    for label in steps[1:-1]:
        code = "\n".join(bare_code(read_source(path)) for path in _architectures(entity, paths))
        statement = rf"\b{label}\s*:\s*(?:entity\s+|component\s+)?(?:\w+\s*\.\s*)?(\w+)"
        if not (match := re.search(statement, code, re.IGNORECASE)):
            return None
        if match[1].lower() not in ("for", "if", "case", "block"):
            entity = match[1]
    place = _only(process, _architectures(entity, paths))
    # The test's own line says more than that of the process which holds all tests.
    return None if place and _holds_tests(place) else place


def _holds_tests(place: tuple[Path, int]) -> bool:
    code = bare_code(read_source(place[0])).split("\n", place[1] - 1)[-1].lower()
    return "test_runner_setup" in re.split(r"\bend\s+process\b", code)[0]


def _architectures(entity: str, paths: Sequence[Path]) -> list[Path]:
    header = re.compile(rf"\barchitecture\s+\w+\s+of\s+{entity}\b", re.IGNORECASE)
    return [path for path in paths if header.search(read_source(path))]


def _only(pattern: str, paths: Sequence[Path]) -> tuple[Path, int] | None:
    places = [
        (path, match.string.count("\n", 0, match.start()) + 1)
        for path in paths
        for match in re.finditer(pattern, bare_code(read_source(path)), re.IGNORECASE)
    ]
    return places[0] if len(places) == 1 else None
