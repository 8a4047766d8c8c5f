"""`python plain_start.py FILE TALLY run.py ...` is `python run.py ...`, but adds a byte to TALLY
each time that FILE is opened for writing. It knows nothing of VUnit."""

from __future__ import annotations

import os
import runpy
import sys
from pathlib import Path
from typing import Any


def main() -> None:
    _, file, tally, *sys.argv = sys.argv
    name = Path(file).name

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        path = Path(str(arguments[0]))
        if path.name == name and path.resolve() == Path(file).resolve():
            with Path(tally).open("ab") as marks:
                marks.write(b".")

    sys.addaudithook(audit)
    sys.path[:] = [each for each in sys.path if Path(each) != Path(__file__).resolve().parent]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
