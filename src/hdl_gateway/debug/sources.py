"""A test's source files, each skimmed when it is first needed."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from textwrap import dedent

from hdl_gateway.debug.statements import Unit, skim
from hdl_gateway.regression.project.model import SourceFile
from hdl_gateway.regression.report.locating import read_source

LINES_BEFORE, LINES_AFTER = 6, 3
_MAX_COLUMNS = 120


class Sources:
    def __init__(self, files: Sequence[SourceFile]) -> None:
        self._files = sorted(files, key=lambda file: file.is_builtin)
        self.builtins = {file.path for file in files if file.is_builtin}
        self._text = cache(read_source)
        self.units_in = cache(lambda path: skim(self._text(path)))

    def ports(self, entity: str) -> dict[str, str]:
        units = (unit for path in self._declaring(entity) for unit in self.units_in(path))
        return next((u.ports for u in units if (u.kind, u.name) == ("entity", entity)), {})

    def architecture(self, entity: str, name: str = "") -> tuple[Path, Unit] | None:
        header = re.compile(rf"\bof\s+{re.escape(entity)}\s+is\b", re.IGNORECASE)
        for path in [*self._declaring(entity), *(file.path for file in self._files)]:
            # Without a name, VHDL takes the one that was compiled last.
            for unit in reversed(self.units_in(path)) if header.search(self._text(path)) else ():
                if unit.entity == entity and name in ("", unit.name):
                    return path, unit
        return None

    def _declaring(self, entity: str) -> list[Path]:
        return [file.path for file in self._files if entity in map(str.lower, file.units)]


def lines_around(path: Path, line: int) -> list[str]:
    """Numbered, with `>` before the line itself. None if the file lacks it."""
    try:
        lines = path.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
    except OSError:
        return []
    if not 0 < line <= len(lines):
        return []
    first = max(1, line - LINES_BEFORE)
    shown = dedent("\n".join(lines[first - 1 : line + LINES_AFTER]).expandtabs(4)).split("\n")
    return [
        f"{'>' if number == line else ' '}{number:4} {shortened(text, _MAX_COLUMNS)}".rstrip()
        for number, text in enumerate(shown, first)
    ]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
