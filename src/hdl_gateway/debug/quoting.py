"""Quoting source lines."""

from pathlib import Path
from textwrap import dedent

LINES_BEFORE, LINES_AFTER = 6, 3
_MAX_COLUMNS = 120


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
