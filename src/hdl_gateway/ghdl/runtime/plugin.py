"""How our Python gets into GHDL's process."""

import os
import sys
from functools import cache
from pathlib import Path

from hdl_gateway.core.errors import SetupError


@cache
def python_plugin(function: str) -> tuple[Path, dict[str, str]]:
    """cocotb's VPI library, and the environment in which it only calls `module:function`.

    It is for a GHDL that has passed `self_test.require_trusted`.
    """
    from cocotb_tools import config
    from find_libpython import find_libpython

    library = config.lib_name_path("vpi", "ghdl")
    # Not config.pygpi_entry_point(), which imports all of cocotb.
    (entry,) = library.parent.parent.glob("simulator.*so")
    if not (python := find_libpython()):
        raise SetupError("Live simulation needs Python's shared library. Install libpython3.")
    search_path = filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")])
    return library, {
        "GPI_USERS": f"{python};{entry},initialize",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_USERS": function,
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONSAFEPATH": "1",
        "LD_LIBRARY_PATH": os.pathsep.join(search_path),
    }
