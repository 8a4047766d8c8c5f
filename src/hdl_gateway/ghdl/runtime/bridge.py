"""How our Python gets into GHDL's process."""

import json
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.ghdl.command import Launch, recording_option
from hdl_gateway.ghdl.runtime.model import ORDER_VARIABLE


@cache
def bridge(function: str) -> tuple[Path, dict[str, str]]:
    """cocotb's VPI library, and the environment in which it only calls `module:function`."""
    from cocotb_tools import config
    from find_libpython import find_libpython

    library = config.lib_name_path("vpi", "ghdl")
    # Not config.pygpi_entry_point(), which imports all of cocotb.
    (entry,) = library.parent.parent.glob("simulator.*so")
    if not (python := find_libpython()):
        raise GatewayError("Live simulation needs Python's shared library. Install libpython3.")
    search_path = filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")])
    return library, {
        "GPI_USERS": f"{python};{entry},initialize",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_USERS": function,
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONSAFEPATH": "1",
        "LD_LIBRARY_PATH": os.pathsep.join(search_path),
    }


def recorder() -> dict[str, Any] | None:
    """How to load `recorder` into a test's GHDL, whichever Python its project has.

    None on a system where that cannot be done.
    """
    if sys.platform != "linux" or sys.maxsize < 2**32:
        return None
    try:
        library, environment = bridge("hdl_gateway.ghdl.runtime.recorder:start")
    except GatewayError:
        return None
    own = {name: os.environ.get(name, "") for name in ("PYTHONHOME", "PYTHONPATH")}
    return {"library": str(library), "environment": environment | own}


def recorded(launch: Launch, waveform: Path) -> Launch:
    """The launch, writing this file: by our recorder where that can be loaded, else by GHDL's."""
    if not (how := recorder()):
        return launch.with_recording(waveform)
    order = json.dumps({"option": recording_option(waveform), "environment": {}})
    return launch.with_plugin(how["library"], how["environment"] | {ORDER_VARIABLE: order})
