"""The tools, and the MCP server that offers them."""

__all__ = ["app", "client", "http", "server", "services", "token", "tools", "toolsets"]
