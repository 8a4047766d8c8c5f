"""A test as a design to elaborate, with the sources and generics that VUnit would give GHDL."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hdl_gateway.core.errors import UnsupportedError
from hdl_gateway.design.elaborating import Elaboration
from hdl_gateway.design.request import DesignSources as DesignSources
from hdl_gateway.design.request import ghdl_standard
from hdl_gateway.design.sources import SourceText, read_source
from hdl_gateway.regression.project.model import Model, SourceFile, TestCase


def of_test(
    model: Model,
    test: TestCase,
    folder: Path,
    output: Path,
    seed: str | None,
    overrides: Mapping[str, str] | None = None,
) -> Elaboration:
    """`folder` is the run script's, and `output` the test's own."""
    files = model.files_of(test)
    if foreign := next((file for file in files if not file.standard), None):
        raise UnsupportedError(f"{test.name} needs {foreign.path.name}, and GHDL reads only VHDL.")
    library, _, entity = test.testbench.lower().rpartition(".")
    # VUnit puts the test's own generics after its flags, and GHDL takes the last.
    given = (flag[2:].partition("=") for flag in test.flags if flag.startswith("-g"))
    generics = {name.lower(): value for name, _, value in given}
    generics |= {name.lower(): value for name, value in test.generics.items()}
    if test.takes_output_path and "output_path" not in map(str.lower, test.generics):
        generics["output_path"] = f"{output}/"
    generics["runner_cfg"] = _runner_cfg(test, output, seed)
    sources = DesignSources(
        library,
        test.configuration.lower() or entity,
        None if test.configuration else test.architecture.lower(),
        tuple(sorted((generics | dict(overrides or {})).items())),
        ghdl_standard(file.standard or "" for file in files),
        tuple(map(_source, files)),
    )
    return replace(in_project(model, sources, folder, test.flags), is_simulated=True)


def in_project(
    model: Model, sources: DesignSources, folder: Path, run_flags: Sequence[str] = ()
) -> Elaboration:
    """Some of the project's sources, with its libraries and options."""
    own = {file.library.lower() for file in model.files if not file.is_builtin}
    libraries = {file.library.lower() for file in model.files}
    flags = [*(flag for file in model.files for flag in file.ghdl_flags), *run_flags]
    external = (each.partition(" ")[2] for each in model.external_libraries)
    return Elaboration(
        sources,
        folder,
        tuple(sorted(libraries)),
        frozenset(libraries - own),
        tuple(dict.fromkeys([*external, *(flag[2:] for flag in flags if flag.startswith("-P"))])),
        has_psl_comments="-fpsl" in flags,
    )


def _source(file: SourceFile) -> SourceText:
    """A preprocessed copy has the same lines."""
    return read_source(file.compiled_path, str(file.path), file.library, file.standard or "")


def _runner_cfg(test: TestCase, output: Path, seed: str | None) -> str:
    entries = {
        "active python runner": "true",
        "enabled_test_cases": test.case.replace(",", ",,"),
        "output path": f"{output}/",
        "seed": seed or "0" * 16,
        "tb path": f"{test.file.parent}/",
        "use_color": "false",
    }
    escaped = ((key, value.replace(":", "::").replace(",", ",,")) for key, value in entries.items())
    return ",".join(f"{key} : {value}" for key, value in escaped)
