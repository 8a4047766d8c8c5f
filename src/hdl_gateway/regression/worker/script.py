"""Waits for one request, then runs the run script as `python run.py` would."""

from __future__ import annotations

import gc
import importlib
import os
import runpy
import sys
import traceback
from pathlib import Path

from .chance import Chance
from .channel import Channel, redirect
from .importing import VUnitFinder
from .observing import CONTENT, stamp
from .starting import UNGUARDED
from .tracing.supervisor import Supervision
from .watching import Watcher


def main(watcher: Watcher, supervision: Supervision) -> None:
    channel = Channel()
    installation = _installation()
    finder = VUnitFinder()
    if "--spare" in sys.argv:
        watcher.start()
        finder.preload()
        watcher.stop()
    request = channel.receive()
    if _installation() != installation or watcher.has_seen_changes():
        channel.send("outdated")
        return
    request["environment"] = dict(os.environ)

    redirect(request["console"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 1, 2)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(  # type: ignore[union-attr]
            encoding="utf-8", errors="backslashreplace", line_buffering=True
        )
    os.chdir(request["folder"])
    if request["overlay"]:
        free = [request[name] for name in ("output", "state", "shared_cache", "console")]
        if not (request["may_watch"] and supervision.begin(request["overlay"], free)):
            channel.send("not_rerun", message=UNGUARDED)
            return
        sys.dont_write_bytecode = True
    script = request["script"]
    sys.argv = [script, *request["arguments"]]
    sys.path.insert(0, str(Path(script).resolve().parent))
    importlib.invalidate_caches()
    chance = Chance(request["script_seed"])

    def steer() -> None:
        from .steering import Steering

        Steering(request, channel, watcher, chance, supervision)

    finder.on_import = steer
    sys.meta_path.insert(0, finder)
    watcher.start(request["output"], request["state"], request["shared_cache"])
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
