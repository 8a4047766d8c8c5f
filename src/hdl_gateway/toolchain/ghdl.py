"""Finding a GHDL that is recent enough."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hdl_gateway.errors import SetupError, excerpt
from hdl_gateway.toolchain.process import child_options, find_program

MINIMUM_MAJOR = 5
INSTALL_ADVICE = (
    f"Install GHDL {MINIMUM_MAJOR} or later, or use the one in our image with "
    "`hdl-gateway serve --docker`."
)


@dataclass(frozen=True)
class Ghdl:
    path: str
    version: str
    # All that `--version` prints, which tells builds and back ends apart.
    banner: str


def find_ghdl(purpose: str) -> Ghdl:
    """The GHDL on PATH, refused if it is too old for `purpose`, such as "Synthesis"."""
    path = find_program("ghdl", f"{purpose} needs it. {INSTALL_ADVICE}")
    ghdl = _identify(path, Path(path).stat().st_mtime_ns)
    if int(ghdl.version.partition(".")[0]) < MINIMUM_MAJOR:
        raise SetupError(f"{purpose} is not reliable with GHDL {ghdl.version}. {INSTALL_ADVICE}")
    return ghdl


@cache
def _identify(path: str, modified_ns: int) -> Ghdl:
    try:
        banner = subprocess.run(
            [path, "--version"], capture_output=True, text=True, timeout=30, **child_options()
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"{path} cannot be run: {error}. {INSTALL_ADVICE}") from None
    if not (match := re.match(r"GHDL (\d+\.\d+[\w.-]*)", banner)):
        raise SetupError(f"{path} does not answer as GHDL: {excerpt(banner)!r}. {INSTALL_ADVICE}")
    return Ghdl(path, match[1], banner)
