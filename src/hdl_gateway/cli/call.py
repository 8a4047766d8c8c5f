import argparse
import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import Reply
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from hdl_gateway.server.tools import Tool
from hdl_gateway.server.toolsets import TOOLSETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument(
        "pairs",
        nargs="*",
        metavar="NAME=VALUE",
        help="give a list as JSON or by repeating the name, and an object as JSON",
    )


def run(arguments: argparse.Namespace) -> int:
    reply = asyncio.run(_call(arguments.tool, arguments.pairs))
    print(json.dumps(reply, indent=2, ensure_ascii=False))
    return 0 if reply["ok"] else 1


async def _call(name: str, pairs: list[str]) -> Reply:
    area = name.partition("_")[0]
    async with Gateway(Workspace(Path.cwd()), [area] if area in TOOLSETS else TOOLSETS) as gateway:
        try:
            arguments = _arguments(gateway.tool(name), pairs)
        except GatewayError as error:
            return gateway.failure(error)
        return await gateway.call(name, arguments)


def _arguments(tool: Tool, pairs: list[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise GatewayError(f"Write {pair!r} as NAME=VALUE.")
        schema = tool.schema["properties"].get(name, {})
        kinds = {branch.get("type") for branch in schema.get("anyOf", [schema])}
        if "object" in kinds or ("array" in kinds and text.startswith("[")):
            try:
                arguments[name] = json.loads(text)
            except ValueError as error:
                raise GatewayError(f"{name} is not valid JSON: {error}") from None
        elif "array" in kinds:
            arguments.setdefault(name, []).append(text)
        else:
            arguments[name] = text
    if tool.is_job:
        # A job would end with this process, so there is no point in returning early.
        arguments["wait_s"] = sys.maxsize
    return arguments
