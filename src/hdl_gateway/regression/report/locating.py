"""Putting a failure on a line of the user's own source."""

from collections.abc import Sequence
from pathlib import Path

from hdl_gateway.regression.project.model import Model, SourceFile, TestCase
from hdl_gateway.regression.report.results import Failure
from hdl_gateway.vhdl.outline import outline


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
    elif failure.kind == "watchdog" and (place := _watchdog(test.file)):
        located = "statement"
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


def _watchdog(path: Path) -> tuple[Path, int] | None:
    calls = outline(read_source(path)).calls
    lines = [call.line for call in calls if call.name[-1:] == ("test_runner_watchdog",)]
    return (path, lines[0]) if len(lines) == 1 else None
