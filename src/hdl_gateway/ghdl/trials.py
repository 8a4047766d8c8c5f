"""GHDL's private interfaces may change in any build, so none is used on a build that is untried.

A build is either in the table, or has passed the interface's self-test on this machine.
"""

import platform
from contextlib import suppress
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from hdl_gateway import __version__
from hdl_gateway.core.storage import digest
from hdl_gateway.ghdl.installation import Ghdl

Interface = Literal["libghdl", "runtime"]

# By version and processor, those on which the whole test suite has run.
TRIED: dict[Interface, set[tuple[str, str]]] = {
    "libghdl": {("5.0.1", "x86_64")},
    "runtime": {("5.0.1", "x86_64")},
}


def is_trusted(ghdl: Ghdl, interface: Interface) -> bool:
    return ghdl.version in tried_versions(interface) or _pass(ghdl, interface).exists()


def tried_versions(interface: Interface) -> list[str]:
    """On this processor."""
    return [version for version, machine in TRIED[interface] if machine == platform.machine()]


def note_pass(ghdl: Ghdl, interface: Interface) -> None:
    # With no cache folder, the self-test runs each time.
    with suppress(OSError):
        (path := _pass(ghdl, interface)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def _pass(ghdl: Ghdl, interface: Interface) -> Path:
    key = digest(__version__, ghdl.banner, ghdl.path, Path(ghdl.path).stat().st_mtime_ns)
    return user_cache_path("hdl-gateway") / "trials" / f"{interface}-{key}"
