"""Asking, from outside, for our recorder in a GHDL. Where it cannot be had, GHDL's own records.

Both functions may run a self-test, which blocks for a second or so.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdl_gateway.core.errors import SetupError
from hdl_gateway.ghdl import trials
from hdl_gateway.ghdl.command import Launch, recording_option
from hdl_gateway.ghdl.installation import ghdl_of, ghdl_of_vunit
from hdl_gateway.ghdl.runtime.model import ORDER_VARIABLE
from hdl_gateway.ghdl.runtime.plugin import python_plugin
from hdl_gateway.ghdl.runtime.self_test import require_trusted

_PURPOSE = "Our recorder"


def recorder() -> dict[str, Any] | None:
    """For VUnit's worker: how to load the recorder, whichever Python its project has.

    A run script may choose any GHDL, so `trusted` has how the banners of the fit ones start.
    """
    try:
        library, environment = _plugin()
    except SetupError:
        return None
    trusted = [f"GHDL {version} " for version in trials.tried_versions("runtime")]
    with suppress(SetupError):
        require_trusted(ghdl := ghdl_of_vunit(_PURPOSE))
        trusted.append(ghdl.banner.strip())
    return {"library": str(library), "environment": environment, "trusted": trusted}


def recorded(launch: Launch, waveform: Path) -> Launch:
    """The launch, writing this file."""
    try:
        library, environment = _plugin()
        require_trusted(ghdl_of(launch, _PURPOSE))
    except SetupError:
        return launch.with_recording(waveform)
    order = json.dumps({"option": recording_option(waveform), "environment": {}})
    return launch.with_plugin(library, environment | {ORDER_VARIABLE: order})


def _plugin() -> tuple[Path, dict[str, str]]:
    if sys.platform != "linux" or sys.maxsize < 2**32:
        raise SetupError(f"{_PURPOSE} needs 64-bit Linux.")
    library, environment = python_plugin("hdl_gateway.ghdl.runtime.recorder:start")
    own = {name: os.environ.get(name, "") for name in ("PYTHONHOME", "PYTHONPATH")}
    return library, environment | own
