import argparse
import json
import shlex
import sys
from typing import Any

from hdl_gateway.core.settings import GatewaySettings
from hdl_gateway.server.token import load_token

NAME = "hdl-gateway"
CLIENTS = {
    "claude": "Claude Code: run this in your project",
    "vscode": "VS Code: put this in .vscode/mcp.json",
    "generic": "Other clients: put this in their MCP settings",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", nargs="?", choices=CLIENTS, help="default: all, with headings")
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--http", action="store_true", help="for a server on HTTP; this prints the secret token"
    )
    how.add_argument("--docker", action="store_true", help="for `serve --docker`")


def run(arguments: argparse.Namespace) -> int:
    server: dict[str, Any]
    if arguments.http:
        settings = GatewaySettings.load()
        url, credential = f"http://127.0.0.1:{settings.port}/mcp", f"Bearer {load_token(settings)}"
        server = {"type": "http", "url": url, "headers": {"Authorization": credential}}
        words = ["--transport", "http", NAME, url, "--header", f"Authorization: {credential}"]
    else:
        # A client's PATH is seldom the shell's.
        command = [sys.executable, "-P", "-m", "hdl_gateway", "serve"]
        command += ["--docker"] if arguments.docker else []
        server = {"type": "stdio", "command": command[0], "args": command[1:]}
        words = [NAME, "--", *command]
    texts = {
        "claude": shlex.join(["claude", "mcp", "add", *words]),
        "vscode": json.dumps({"servers": {NAME: server}}, indent=2),
        "generic": json.dumps({"mcpServers": {NAME: server}}, indent=2),
    }
    if arguments.client:
        print(texts[arguments.client])
        return 0
    print("\n\n".join(f"# {heading}\n{texts[name]}" for name, heading in CLIENTS.items()))
    if arguments.http:
        print("\n# Whoever has the token can run code here: keep it out of version control.")
    return 0
