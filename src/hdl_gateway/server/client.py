"""A real MCP client of the gateway, for the demonstration, the benchmarks and the tests."""

import os
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply


class GatewayClient:
    def __init__(self, mcp: Client) -> None:
        self.mcp = mcp

    async def reply(self, tool: str, /, **arguments: Any) -> Reply:
        """One call's reply as it came, a failure or a running job included."""
        return dict((await self.mcp.call_tool(tool, arguments)).structured_content or {})

    async def call(self, tool: str, /, **arguments: Any) -> Reply:
        """Follows a job to its end, and raises if the reply is a failure."""
        reply = await self.reply(tool, **arguments)
        while reply.get("state") == "running" and "job" in reply:
            reply = await self.reply("job_wait", job=reply["job"])
        if not reply["ok"]:
            raise GatewayError(reply.pop("error"), **reply)
        return reply


@asynccontextmanager
async def over_stdio(
    workspace: Path, arguments: Sequence[str] = (), env: Mapping[str, str] | None = None
) -> AsyncIterator[GatewayClient]:
    """Starts `hdl-gateway serve` in `workspace`. `env` adds to our own environment."""
    server = StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "hdl_gateway", "serve", *arguments],
        cwd=workspace,
        env={**os.environ, **(env or {})},
    )
    async with Client(server) as client:
        yield GatewayClient(client)


@asynccontextmanager
async def over_http(url: str, token: str) -> AsyncIterator[GatewayClient]:
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=300, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield GatewayClient(client)
