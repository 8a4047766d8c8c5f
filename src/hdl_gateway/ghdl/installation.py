"""Finding a GHDL that is recent enough."""

import os
import shutil
from dataclasses import dataclass

from hdl_gateway.core.errors import SetupError
from hdl_gateway.ghdl.command import Launch
from hdl_gateway.toolchain.process import find_program
from hdl_gateway.toolchain.version import identify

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

    @property
    def links_a_program(self) -> bool:
        """As every back end but mcode does."""
        return "mcode" not in self.banner


def find_ghdl(purpose: str) -> Ghdl:
    """The GHDL on PATH, refused if it is too old for `purpose`, such as "Synthesis"."""
    return _checked(find_program("ghdl", f"{purpose} needs it. {INSTALL_ADVICE}"), purpose)


def ghdl_of(launch: Launch, purpose: str) -> Ghdl:
    """As `find_ghdl`, for the one that this launch starts."""
    program = launch.cwd / launch.program if os.sep in launch.program else launch.program
    return _checked(shutil.which(program, path=launch.env.get("PATH")) or str(program), purpose)


def ghdl_of_vunit(purpose: str) -> Ghdl:
    """As `find_ghdl`, for the one that VUnit takes unless a run script chooses another."""
    name = os.environ.get("GHDL", "ghdl")
    return _checked(shutil.which(name, path=os.environ.get("VUNIT_GHDL_PATH")) or name, purpose)


def _checked(path: str, purpose: str) -> Ghdl:
    ghdl = Ghdl(path, *identify(path, "GHDL", "--version", r"\d+\.\d+[\w.-]*", INSTALL_ADVICE))
    if int(ghdl.version.partition(".")[0]) < MINIMUM_MAJOR:
        raise SetupError(f"{purpose} is not reliable with GHDL {ghdl.version}. {INSTALL_ADVICE}")
    return ghdl
