"""The tools, and the MCP server that offers them."""
