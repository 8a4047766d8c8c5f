"""The tools as an MCP server."""

import asyncio
import base64
import os
import signal
import sys
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic_core import to_json

from hdl_gateway import __version__
from hdl_gateway.core.jobs import Progress
from hdl_gateway.server.app import Gateway
from hdl_gateway.server.tools import Effect, Tool

# Long enough for the list of tools to have left.
_WARM_UP_DELAY_S = 0.05


def build_server(gateway: Gateway) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        asyncio.get_running_loop().call_later(_WARM_UP_DELAY_S, gateway.warm_up)
        return types.ListToolsResult(tools=[_describe(tool) for tool in gateway.tools.values()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        async def send(progress: Progress) -> None:
            await context.session.report_progress(progress.done, progress.total, progress.message)

        reply = await gateway.call(params.name, params.arguments or {}, send)
        content: list[types.ContentBlock] = [types.TextContent(text=to_json(reply).decode())]
        if picture := reply.get("picture"):
            png = gateway.services.workspace.resolve(picture).read_bytes()
            data = base64.b64encode(png).decode()
            content.append(types.ImageContent(data=data, mime_type="image/png"))
        return types.CallToolResult(
            content=content, structured_content=reply, is_error=not reply["ok"]
        )

    return Server(
        "hdl-gateway",
        version=__version__,
        instructions=gateway.instructions,
        # Without this the SDK lists every tool at each HTTP call, to check headers we don't use.
        get_tool_input_schema=lambda name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _describe(tool: Tool) -> types.Tool:
    if tool.effect is Effect.READS:
        hints = types.ToolAnnotations(read_only_hint=True)
    else:
        hints = types.ToolAnnotations(destructive_hint=tool.effect is Effect.EXECUTES)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


async def serve_stdio(gateway: Gateway) -> None:
    """Serves until the client closes its end, or a signal asks us to leave."""

    async def leave() -> None:
        await gateway.services.aclose()
        # The SDK's reader thread is blocked on standard input and would hold up a plain exit.
        os._exit(0)

    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: asyncio.ensure_future(leave())
            )
    server = build_server(gateway)
    async with gateway, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
