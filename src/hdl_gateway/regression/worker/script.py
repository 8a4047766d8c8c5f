"""Waits for one request, then runs the run script as `python run.py` would."""

from __future__ import annotations

import gc
import importlib
import os
import runpy
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .chance import Chance
from .channel import Channel, redirect
from .observing import CONTENT, stamp
from .watching import Watcher, is_standard


def main(watcher: Watcher) -> None:
    channel = Channel()
    installation = _installation()
    if "--spare" in sys.argv:
        _warm_up()
    request = channel.receive()
    if _installation() != installation:
        channel.send("outdated")
        return
    request["environment"] = dict(os.environ)

    redirect(request["console"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 1, 2)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(  # type: ignore[union-attr]
            encoding="utf-8", errors="backslashreplace", line_buffering=True
        )
    os.chdir(request["folder"])
    script = request["script"]
    sys.argv = [script, *request["arguments"]]
    sys.path.insert(0, str(Path(script).resolve().parent))
    importlib.invalidate_caches()
    chance = Chance(request["script_seed"])

    def steer() -> None:
        from .steering import Steering

        Steering(request, channel, watcher, chance)

    sys.meta_path.insert(0, _AfterImport("vunit", steer))
    watcher.start(request["output"], str(Path(request["parse_cache"]).parent))
    watcher.note(CONTENT, script)
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "vunit":
            raise channel.refuse(
                f"VUnit is not installed for {sys.executable}. Install vunit-hdl there, or name "
                "another interpreter in VUNIT_MCP_PYTHON."
            ) from None
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
    finally:
        # Spares the interpreter a last collection of all that VUnit has parsed.
        gc.freeze()


def _installation() -> list[str]:
    return [stamp(path) for path in (sys.executable, *sys.path)]


def _warm_up() -> None:
    """Loads the standard modules and compiles the patterns that VUnit needs.

    VUnit itself is dropped again: the script may change `sys.path` or the environment first.
    """
    before = set(sys.modules)
    with suppress(Exception):
        importlib.import_module(f"{__package__}.steering")
    for name in set(sys.modules) - before:
        path = getattr(sys.modules[name], "__file__", None)
        if name.partition(".")[0] == "vunit" or (path and not is_standard(path)):
            module = sys.modules.pop(name)
            if module.__package__ == __package__:
                delattr(sys.modules[__package__], name.rpartition(".")[2])
    gc.freeze()


class _AfterImport:
    """A finder that calls back once a package has been imported, from wherever it was."""

    def __init__(self, name: str, callback: Callable[[], None]) -> None:
        self._name = name
        self._callback = callback
        self._is_searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_call(module: Any) -> None:
                execute(module)
                self._callback()

            spec.loader.exec_module = execute_and_call
        return spec
