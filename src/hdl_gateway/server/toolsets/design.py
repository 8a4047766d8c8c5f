import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.server.tools import Call, Effect, Toolset
from hdl_gateway.server.toolsets.synth import Files, Generics, Standard, _request

if TYPE_CHECKING:
    from hdl_gateway.design.describing import ScopeDescription, SignalDescription
    from hdl_gateway.design.elaborating import Elaboration

toolset = Toolset(
    "design_ tools answer from the sources, with no simulation. design_find finds where a name is "
    "declared; design_describe gives an instance's generics, ports and children, or a signal's "
    "drivers and loads."
)


# It may run the project's run.py.
@toolset.tool(Effect.EXECUTES, job=True)
async def design_describe(
    call: Call,
    top: Annotated[str | None, Field(description="entity, library.entity or entity(arch)")] = None,
    test_name: Annotated[str | None, Field(description="A VUnit test, in place of top")] = None,
    path: Annotated[str, Field(description="An instance or a signal. Default: the top")] = "",
    depth: Annotated[int, Field(ge=0, le=100, description="Levels of instances to list")] = 1,
    files: Files = None,
    generics: Generics = None,
    standard: Standard = None,
    offset: Annotated[int, Field(ge=0, description="A reply's next_offset")] = 0,
) -> "ScopeDescription | SignalDescription":
    """An instance's entity, generic values, ports, signals and children; or a signal's type, and
    the lines that drive and read it, through ports and procedures."""
    from hdl_gateway.design.describing import describe

    what = await _elaboration(call, top, test_name, files, generics, standard)
    elaborated = await call.services.designs.get(what)
    return await asyncio.to_thread(describe, elaborated, path, depth, offset)


async def _elaboration(
    call: Call,
    top: str | None,
    test_name: str | None,
    files: Files,
    generics: Generics,
    standard: Standard,
) -> "Elaboration":
    from hdl_gateway.design.elaborating import Elaboration
    from hdl_gateway.design.request import generic_values, load_design

    workspace = call.services.workspace
    if bool(top) == bool(test_name) or (test_name and (files or standard)):
        raise GatewayError("Give either `top`, with any `files` and `standard`, or `test_name`.")
    if test_name:
        return await call.services.project.elaboration(
            test_name, dict(generic_values(generics or {}))
        )
    assert top
    request = await _request(call, top, files, generics, standard)
    if files:
        return Elaboration(await asyncio.to_thread(load_design, request, workspace), workspace.root)

    from hdl_gateway.regression.project.elaboration import in_project

    project = call.services.project
    model = await project.model()
    # A testbench needs VUnit's own sources too.
    sources = await asyncio.to_thread(load_design, replace(request, project=model.files), workspace)
    return in_project(model, sources, project.site().folder)
