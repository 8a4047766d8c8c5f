"""The worker's part of the log of programs that `core/program_log.py` keeps for the gateway.

Imported before `os` and `time` are patched, and the file is opened before anything is watched. So
the log is no input or output of a test, and is written in a rerun too.
"""

# ruff: noqa: PTH109

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from os import access, getcwd
from time import gmtime, strftime, time
from typing import Any

# The place of the command among each event's arguments.
_STARTS = {"subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1, "os.system": 0}


def install() -> None:
    if not (name := os.environ.get("HDL_GATEWAY_LOG")):
        return
    try:
        log = os.open(name, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:
        # As on a machine of a cluster that lacks the folder.
        return

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _STARTS:
            return
        # `execvp` tries each folder on the path, and `Popen` may go through `posix_spawn`.
        if event == "os.exec" and not access(arguments[0], os.X_OK):
            return
        if event == "os.posix_spawn" and sys._getframe(1).f_globals["__name__"] == "subprocess":
            return
        command, now = arguments[_STARTS[event]], time()
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
        with suppress(OSError, TypeError):
            line = {
                "time": strftime(f"%Y-%m-%dT%H:%M:%S.{int(now % 1 * 1000):03}+00:00", gmtime(now)),
                "pid": os.getpid(),
                "cwd": os.fsdecode((event == "subprocess.Popen" and arguments[2]) or getcwd()),
                "command": list(map(os.fsdecode, words)),
            }
            os.write(log, json.dumps(line).encode() + b"\n")

    sys.addaudithook(note)
