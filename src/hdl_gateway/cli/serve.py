import argparse
import asyncio
from pathlib import Path

from hdl_gateway.gateway.toolsets import TOOLSETS
from hdl_gateway.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--http", action="store_true", help="serve HTTP instead of stdio")
    parser.add_argument("--host", default="127.0.0.1", help="the address that HTTP binds")
    parser.add_argument("--port", type=int, help="default: HDL_GATEWAY_PORT, or 8765")
    parser.add_argument(
        "--toolsets", type=_toolsets, default=TOOLSETS, help=f"default: {','.join(TOOLSETS)}"
    )


def _toolsets(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= set(TOOLSETS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(TOOLSETS)}")
    return names


def run(arguments: argparse.Namespace) -> int:
    from hdl_gateway.gateway.app import Gateway

    gateway = Gateway(Workspace(Path.cwd()), arguments.toolsets)
    if arguments.http:
        from hdl_gateway.gateway.http import serve_http

        asyncio.run(serve_http(gateway, arguments.host, arguments.port))
    else:
        from hdl_gateway.gateway.server import serve_stdio

        asyncio.run(serve_stdio(gateway))
    return 0
