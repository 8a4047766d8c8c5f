"""How soon the Compose stack is healthy once its image is built. It needs the Docker engine."""

import argparse
import os
import secrets
import shutil
import socket
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import REPOSITORY, Row, seconds

from hdl_gateway.core.bundled import EXAMPLE
from hdl_gateway.toolchain import process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=int, default=5)


async def measure(arguments: argparse.Namespace) -> list[Row]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Inside `scripts/test run`, only this folder has the same path for the engine.
    with tempfile.TemporaryDirectory(dir=os.environ.get("SHARED_WITH_ENGINE")) as temporary:
        env = {
            "COMPOSE_PROJECT_NAME": f"hdl-gateway-bench-{secrets.token_hex(4)}",
            "HDL_GATEWAY_PORT": str(port),
            "HDL_GATEWAY_PROJECT": str(shutil.copytree(EXAMPLE, Path(temporary, "project"))),
        }

        async def docker(*words: str) -> str:
            result = await process.run(["docker", *words], cwd=REPOSITORY, env=env, timeout_s=900)
            if result.status:
                raise RuntimeError(result.output)
            return result.output

        times = []
        for _ in range(arguments.repeats):
            try:
                times.append(await seconds(lambda: docker("compose", "up", "--wait")))
            finally:
                await docker("compose", "down", "--volumes")
        size = int(await docker("image", "inspect", "-f", "{{.Size}}", "hdl-gateway:local"))
    work = f"`docker compose up --wait`; the image is {size / 10**6:.0f} MB"
    return [Row(work, statistics.median(times), 5, "the limit", at_most_times=1)]
