"""The floor for our overhead: the MCP SDK with one trivial tool. With a port, it serves HTTP."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("bare", log_level="WARNING")


@server.tool()
async def trivial() -> str:
    return "ok"


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]), stateless_http=True)
else:
    server.run()
