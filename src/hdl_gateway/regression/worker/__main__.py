"""Started by its path. Loads this folder as a package, and leaves no trace of it on `sys.path`."""

import os
import sys
from importlib import import_module
from types import ModuleType

if __name__ == "__main__":
    started_with = set(sys.modules)
    folder = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    package = sys.modules["_hdl_gateway_worker"] = ModuleType("_hdl_gateway_worker")
    package.__path__ = [folder]
    import_module("_hdl_gateway_worker.program_log").install()
    starting = import_module("_hdl_gateway_worker.starting")
    if sys.argv[1:2] == ["--contain"]:
        starting.contain(sys.argv[2], sys.argv[3:])
    supervision = starting.supervise()
    # Before anything imports pathlib or glob, which keep their own reference to `os.stat`.
    script_inputs = import_module("_hdl_gateway_worker.script_inputs").ScriptInputs()
    import_module("_hdl_gateway_worker.script").main(script_inputs, supervision, started_with)
