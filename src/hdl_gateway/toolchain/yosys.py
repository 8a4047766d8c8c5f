"""Finding Yosys."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hdl_gateway.errors import SetupError, excerpt
from hdl_gateway.toolchain.process import child_options, find_program

INSTALL_ADVICE = "Install Yosys, or use the one in our image with `hdl-gateway serve --docker`."


@dataclass(frozen=True)
class Yosys:
    path: str
    version: str
    # All that `-V` prints, which tells builds apart.
    banner: str


def find_yosys() -> Yosys:
    path = find_program("yosys", INSTALL_ADVICE)
    return _identify(path, Path(path).stat().st_mtime_ns)


@cache
def _identify(path: str, modified_ns: int) -> Yosys:
    try:
        banner = subprocess.run(
            [path, "-V"], capture_output=True, text=True, timeout=30, **child_options()
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"{path} cannot be run: {error}. {INSTALL_ADVICE}") from None
    if not (match := re.match(r"Yosys (\d\S*)", banner)):
        raise SetupError(f"{path} does not answer as Yosys: {excerpt(banner)!r}. {INSTALL_ADVICE}")
    return Yosys(path, match[1], banner)
