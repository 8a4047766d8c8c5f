"""A log of every program that we start, for bug reports. `HDL_GATEWAY_LOG` names its file.

Python tells an audit hook of each start, so no caller has to remember it.
"""

import json
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

VARIABLE = "HDL_GATEWAY_LOG"


def install() -> None:
    """Call it once in each process of ours that may start another."""
    if not (name := os.environ.get(VARIABLE)):
        return
    # Our children inherit it, and have other working folders.
    os.environ[VARIABLE] = str(path := Path(name).absolute())
    # A name that cannot be written fails now, and not in the middle of some start.
    path.touch(0o600)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            _, command, folder, _ = arguments
            line = {
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "pid": os.getpid(),
                "cwd": os.fsdecode(folder or Path.cwd()),
                "command": list(map(os.fsdecode, command)),
            }
            with suppress(OSError), path.open("a", encoding="ascii") as file:
                file.write(json.dumps(line) + "\n")

    sys.addaudithook(note)
