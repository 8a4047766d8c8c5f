"""The `.cf` file in which GHDL lists a library's files and units."""

import re
from pathlib import Path

_VERIFICATION_UNIT = re.compile(r"^ +v(?:unit|mode|prop) (\S+) ", re.MULTILINE)
_TOP_UNIT = re.compile(r"^ +(?:entity|configuration) (\S+) ", re.MULTILINE)
_FILE = re.compile(r'^file .*?([^/"]+)" "\w*" "[\d.]*":$', re.MULTILINE)
_EMPTY = "v 4\n"


class LibraryIndex:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, folder: Path, library: str, standard: str) -> "LibraryIndex":
        return cls(folder / f"{library}-obj{standard[:2]}.cf")

    @classmethod
    def all_in(cls, folder: Path) -> list["LibraryIndex"]:
        return [cls(path) for path in folder.glob("*.cf")]

    def create(self) -> None:
        """So that a library clause may name it while it is still empty."""
        if not self.path.exists():
            self.path.write_text(_EMPTY)

    def top_units(self) -> list[str]:
        """Entities and configurations."""
        return _TOP_UNIT.findall(self._text())

    def verification_units(self) -> list[str]:
        return _VERIFICATION_UNIT.findall(self._text())

    def file_names(self) -> set[str]:
        """The bare names of the files that still have a unit in the library."""
        return set(_FILE.findall(self._text()))

    def _text(self) -> str:
        return self.path.read_text("latin-1")
