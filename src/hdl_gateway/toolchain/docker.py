"""Running hdl-gateway from its image, for a machine that has Docker but not the tools."""

import hashlib
import io
import os
import sys
import tarfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from docker.types import Mount
from docker.utils.socket import STDOUT, frames_iter

from hdl_gateway.core import bundled
from hdl_gateway.core.errors import SetupError

# Debian's, then the one that scripts/base-image makes where there is no registry.
BASE_IMAGES = ("debian:13-slim", "hdl-gateway-base:13")
_RECIPE = (
    *("Dockerfile", "pyproject.toml", "README.md", "LICENSE"),
    *("requirements/build.txt", "requirements/runtime.txt"),
    *("scripts/entrypoint", "scripts/base-image"),
)
_EXAMPLE_SUFFIXES = (".vhd", ".do", ".py", ".md")


def connect() -> docker.DockerClient:
    try:
        return docker.from_env()
    except DockerException as error:
        raise SetupError(
            f"Docker does not answer: {error}. Start it, and check that `docker info` works."
        ) from None


def _context_files() -> Iterator[tuple[str, Path]]:
    """The repository's layout, put together again from the installed package."""
    yield from ((name, bundled.ROOT / name) for name in _RECIPE)
    for path in sorted(bundled.EXAMPLE.rglob("*")):
        parts = path.relative_to(bundled.ROOT).parts
        if path.suffix in _EXAMPLE_SUFFIXES and parts[1] not in ("vunit_out", ".hdl-gateway"):
            yield "/".join(parts), path
    for path in sorted(bundled.PACKAGE.rglob("*")):
        parts = path.relative_to(bundled.PACKAGE).parts
        if path.is_file() and parts[0] != "files" and "__pycache__" not in parts:
            yield "/".join(("src/hdl_gateway", *parts)), path


def _context() -> bytes:
    """The same bytes for the same files, whenever they were written."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, path in _context_files():
            entry, data = tarfile.TarInfo(name), path.read_bytes()
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return archive.getvalue()


def _has_image(engine: docker.DockerClient, name: str) -> bool:
    with suppress(ImageNotFound):
        return bool(engine.images.get(name))
    return False


def find_or_build_image(engine: docker.DockerClient, base: str | None) -> str:
    """The image is named after this installation's files, so it is never an older program."""
    context = _context()
    name = f"hdl-gateway:{hashlib.sha256(context).hexdigest()[:12]}"
    if _has_image(engine, name):
        return name
    base = base or next((each for each in BASE_IMAGES if _has_image(engine, each)), BASE_IMAGES[0])
    print(f"Building {name} on {base}. The first time takes a few minutes.", file=sys.stderr)
    steps = engine.api.build(
        fileobj=io.BytesIO(context),
        custom_context=True,
        tag=name,
        buildargs={"BASE_IMAGE": base},
        forcerm=True,
        decode=True,
    )
    for step in steps:
        print(step.get("stream", ""), end="", file=sys.stderr, flush=True)
        if "error" in step:
            advice = f" With no container registry, first run: bash {bundled.ROOT / _RECIPE[-1]}"
            advice = "" if _has_image(engine, base) else advice
            raise SetupError(f"The image could not be built: {step['error']}.{advice}")
    return name


def run_attached(
    engine: docker.DockerClient,
    image: str,
    words: Sequence[str],
    workspace: Path,
    environment: Mapping[str, str],
) -> int:
    """Joins a container to our standard streams, as hardened as those of compose.yaml.

    The engine closes its input when we go, even if we are killed; it then ends and is removed.
    """
    confinement = engine.api.create_host_config(
        auto_remove=True,
        mounts=[Mount("/workspace", str(workspace), type="bind")],
        read_only=True,
        tmpfs={"/tmp": "exec,mode=1777"},
        cap_drop=["ALL"],
        cap_add=["SETUID", "SETGID", "SETPCAP"],
        security_opt=["no-new-privileges:true"],
        extra_hosts={"host.docker.internal": "host-gateway"},
    )
    container = engine.api.create_container(
        image, list(words), stdin_open=True, environment=dict(environment), host_config=confinement
    )
    try:
        wanted = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        channel: Any = engine.api.attach_socket(container, wanted)
        # The SDK hands out a read-only wrapper, with the time limit of an ordinary request.
        raw = getattr(channel, "_sock", channel)
        raw.settimeout(None)
        engine.api.start(container)
        client_left = threading.Event()

        def forward_input() -> None:
            with suppress(OSError, DockerException):
                while data := os.read(sys.stdin.fileno(), 2**16):
                    raw.sendall(data)
                client_left.set()
                engine.api.stop(container, timeout=5)

        threading.Thread(target=forward_input, daemon=True).start()
        for stream, data in frames_iter(channel, tty=False):  # type: ignore[no-untyped-call]
            output = sys.stdout.buffer if stream == STDOUT else sys.stderr.buffer
            output.write(data)
            output.flush()
        return 0 if client_left.is_set() else 1
    finally:
        with suppress(DockerException):
            engine.api.remove_container(container, force=True)
