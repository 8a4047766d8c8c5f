"""A project as the tools give it: its settings, tests and files, and what came of compiling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from pydantic_core import to_json

from hdl_gateway.core.replies import fitting, inline, next_offset, nullable
from hdl_gateway.core.storage import replace_file
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.regression.project import selection
from hdl_gateway.regression.project.exported import (
    Export,
    ExportedFile,
    ExportedLocation,
    ExportedTest,
    ExportFormat,
)
from hdl_gateway.regression.project.model import Model, SourceFile
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.report.replies import PAGE_BYTES

MAX_INLINE_EXPORT = 8000


@dataclass(frozen=True)
class ProjectSettings:
    project_dir: Path
    run_script: Path
    python: Path
    # VUnit's output path.
    output_dir: Path
    # Seconds.
    timeout: float
    # For the run script.
    extra_args: list[str]


@dataclass(frozen=True, kw_only=True)
class ProjectStatus:
    settings: ProjectSettings = inline()
    python_version: str
    vunit_version: str
    simulator: str | None = nullable()
    simulator_folder: str | None = nullable()
    simulator_version: str | None = nullable()
    # Whether we compile and start simulations more quickly than VUnit would.
    speed_ups: bool
    # How many the project has.
    tests: int
    # Why this VUnit is run as a plain `python run.py`, and what that rules out.
    note: str | None = None


@dataclass(frozen=True)
class TestList:
    total: int
    tests: list[str]
    next_offset: int | None
    warnings: list[str] | None


@dataclass(frozen=True)
class LibraryFiles:
    library: str
    files: list[Path]


@dataclass(frozen=True, kw_only=True)
class FileList:
    # From `vunit_test_dependencies`.
    test_name: str | None = None
    total: int
    # How many more come with VUnit. They are not listed.
    builtin_files: int
    # Runs of files in one library, in compile order.
    files: list[LibraryFiles]
    next_offset: int | None


@dataclass(frozen=True)
class WrittenExport:
    path: Path
    total_files: int
    # How many more come with VUnit.
    builtin_files: int
    total_tests: int
    # The file's content without VUnit's own files, if that is short.
    export: Export | None


@dataclass(frozen=True)
class CompileSummary:
    # How many needed it.
    compiled_files: int
    diagnostics: list[Diagnostic]
    total_diagnostics: int
    # VUnit's own.
    warnings: list[str] | None
    elaborated_tests: int | None


def settings_of(paths: ProjectPaths) -> ProjectSettings:
    return ProjectSettings(
        paths.folder,
        paths.script,
        paths.python,
        paths.build_folder(),
        paths.settings.timeout,
        paths.arguments,
    )


def tests_of(model: Model, patterns: Sequence[str], offset: int) -> TestList:
    names = [test.name for test in selection.select(model, patterns)]
    shown = fitting(names[offset:], PAGE_BYTES)
    following = next_offset(offset, len(shown), len(names))
    return TestList(len(names), shown, following, selection.warnings_of(model) or None)


def files_of(files: Sequence[SourceFile], workspace: Workspace, offset: int) -> FileList:
    own = [file for file in files if not file.is_builtin]
    as_shown = ((file.library, workspace.relative(file.path)) for file in own[offset:])
    count = len(fitting(as_shown, PAGE_BYTES))
    runs = groupby(own[offset : offset + count], lambda file: file.library)
    return FileList(
        total=len(own),
        builtin_files=len(files) - len(own),
        files=[LibraryFiles(library, [file.path for file in run]) for library, run in runs],
        next_offset=next_offset(offset, count, len(own)),
    )


def write_export(model: Model, path: Path, workspace: Workspace) -> WrittenExport:
    """With the sources for their preprocessed copies."""
    sources = {file.compiled_path: file.path for file in model.files}
    tests = [
        ExportedTest(
            test.name,
            ExportedLocation(sources.get(test.file, test.file), test.offset, test.length),
            test.attributes,
        )
        for test in model.tests
    ]
    whole = Export(ExportFormat(), [ExportedFile(f.path, f.library) for f in model.files], tests)
    replace_file(path, to_json(whole, indent=2))
    own = [ExportedFile(f.path, f.library) for f in model.files if not f.is_builtin]
    short = replace(whole, files=own)
    # The reply's paths start at the workspace.
    root = f"{workspace.root.as_posix()}/".encode()
    is_short = len(to_json(short).replace(root, b"")) < MAX_INLINE_EXPORT
    builtins = len(model.files) - len(own)
    return WrittenExport(path, len(own), builtins, len(tests), short if is_short else None)
