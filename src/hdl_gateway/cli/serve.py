import argparse
import asyncio
import os
from pathlib import Path

from hdl_gateway.core.errors import SetupError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.toolsets import TOOLSETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--http", action="store_true", help="serve HTTP instead of stdio")
    how.add_argument(
        "--docker", action="store_true", help="serve stdio from our image, building it if need be"
    )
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


def _serve_from_image(toolsets: list[str]) -> int:
    from docker.errors import DockerException

    from hdl_gateway.core.settings import GatewaySettings
    from hdl_gateway.toolchain import docker

    settings, workspace = GatewaySettings.load(), Path.cwd()
    environment = {
        name: value.replace(str(workspace), "/workspace")
        for name, value in os.environ.items()
        if name.startswith(("VCC_", "VUNIT_MCP_", "HDL_GATEWAY_")) and name != "HDL_GATEWAY_TOKEN"
    }
    # A virtual environment in the project was made for the host, and does not run in there.
    environment["VUNIT_MCP_PYTHON"] = "/opt/venv/bin/python3"
    engine = docker.connect()
    try:
        image = settings.image or docker.find_or_build_image(engine, settings.base_image)
        words = ["serve", "--toolsets", ",".join(toolsets)]
        return docker.run_attached(engine, image, words, workspace, environment)
    except DockerException as error:
        raise SetupError(f"Docker refused: {error}") from None


def run(arguments: argparse.Namespace) -> int:
    if arguments.docker:
        return _serve_from_image(arguments.toolsets)
    from hdl_gateway.server.app import Gateway

    gateway = Gateway(Workspace(Path.cwd()), arguments.toolsets)
    if arguments.http:
        from hdl_gateway.server.http import serve_http

        asyncio.run(serve_http(gateway, arguments.host, arguments.port))
    else:
        from hdl_gateway.server.server import serve_stdio

        asyncio.run(serve_stdio(gateway))
    return 0
