"""VUnit's JSON export, and the little of a model that can be made from it alone."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hdl_gateway.regression.project.inputs import Inputs, Observation
from hdl_gateway.regression.project.model import Model, SourceFile, TestCase, UnpatchableVUnit
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.worker.fingerprints import CONTENT, observe, settled_stamp


@dataclass(frozen=True)
class ExportFormat:
    major: int = 1
    minor: int = 0
    patch: int = 0


@dataclass(frozen=True)
class ExportedFile:
    file_name: Path
    library_name: str


@dataclass(frozen=True)
class ExportedLocation:
    file_name: Path
    # In characters.
    offset: int
    length: int


@dataclass(frozen=True)
class ExportedTest:
    name: str
    location: ExportedLocation
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Export:
    """As `run.py --export-json` writes it."""

    export_format_version: ExportFormat
    files: list[ExportedFile]
    tests: list[ExportedTest]


def model_of(export: Export, vunit: UnpatchableVUnit, paths: ProjectPaths) -> Model:
    """Each test may need every file, and may share its simulation with all of its testbench."""
    read = [paths.script, *(file.file_name for file in export.files)]
    seen = [Observation(CONTENT, p, settled_stamp(p), observe(CONTENT, p)) for p in map(str, read)]
    inputs = Inputs(seen, variables=[], doubt="this VUnit is run as a plain `python run.py`")
    inputs.seal(paths)
    files = [
        SourceFile(
            path=file.file_name,
            compiled_path=file.file_name,
            library=file.library_name,
            standard=None,
            is_builtin=file.file_name.is_relative_to(vunit.folder),
            digest=observation.content,
            units=[],
            needs=[],
            calls_out=False,
            ghdl_flags=[],
            options_text="",
        )
        for file, observation in zip(export.files, seen[1:], strict=True)
    ]
    text_of = cache(lambda path: path.read_text(encoding="latin-1"))
    roots = tuple(range(len(files)))
    return Model(
        python_version=vunit.python_version,
        vunit_version=vunit.version,
        simulator=None,
        simulator_folder=None,
        is_accelerated=False,
        unpatchable=vunit,
        toolchain=f"{vunit.folder} {vunit.version}",
        script_digest="",
        external_libraries=[],
        hook_digest="",
        has_post_run=False,
        script_seed=None,
        files=files,
        tests=[_test(test, roots, text_of(test.location.file_name)) for test in export.tests],
        ignored_testbenches=[],
        warnings=[],
        inputs=inputs,
    )


def _test(test: ExportedTest, roots: tuple[int, ...], text: str) -> TestCase:
    testbench, location = ".".join(test.name.split(".")[:2]), test.location
    return TestCase(
        name=test.name,
        suite=testbench,
        testbench=testbench,
        architecture="",
        configuration="",
        case="",
        takes_output_path=False,
        roots=roots,
        file=location.file_name,
        line=text.count("\n", 0, location.offset) + 1,
        offset=location.offset,
        length=location.length,
        attributes=test.attributes,
        generics={},
        options="",
        options_text="",
        flags=[],
        loads_code=False,
        has_pre_config=False,
        has_post_check=False,
    )
