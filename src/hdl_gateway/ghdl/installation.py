"""Finding a GHDL that is recent enough."""

from dataclasses import dataclass

from hdl_gateway.core.errors import SetupError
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


def find_ghdl(purpose: str) -> Ghdl:
    """The GHDL on PATH, refused if it is too old for `purpose`, such as "Synthesis"."""
    path = find_program("ghdl", f"{purpose} needs it. {INSTALL_ADVICE}")
    ghdl = Ghdl(path, *identify(path, "GHDL", "--version", r"\d+\.\d+[\w.-]*", INSTALL_ADVICE))
    if int(ghdl.version.partition(".")[0]) < MINIMUM_MAJOR:
        raise SetupError(f"{purpose} is not reliable with GHDL {ghdl.version}. {INSTALL_ADVICE}")
    return ghdl
