"""Edited copies of the user's sources, and private copies of libraries to analyse them into.

An edit keeps every line where it was, so only the file's name has to be mapped back.
"""

import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from hdl_gateway.ghdl.command import Launch


class SourceCopies:
    """Numbered copies in one folder, and the one map from them to the user's files."""

    def __init__(self, folder: Path, stem: str = "hdl_gateway_file_") -> None:
        self._folder, self._stem = folder, stem
        self._name = re.compile(rf"(?:{re.escape(str(folder))}[/\\])?\b({stem}\d+\.\w+)")
        self._origins: dict[str, str] = {}

    def reserve(self, origin: str, suffix: str = ".vhd") -> Path:
        """The path of a new copy, for a text that must hold its own file's name."""
        name = f"{self._stem}{len(self._origins)}{suffix}"
        self._origins[name] = origin
        return self._folder / name

    def write(self, copy: Path, text: str) -> None:
        copy.write_bytes(text.encode("latin-1"))

    def add(self, origin: str, text: str, suffix: str = ".vhd") -> Path:
        self.write(copy := self.reserve(origin, suffix), text)
        return copy

    def origin(self, copy: Path | str) -> str | None:
        """Of a copy's path or bare name. None for any other file."""
        return self._origins.get(match[1]) if (match := self._name.fullmatch(str(copy))) else None

    def with_origins(self, text: str) -> str:
        """GHDL's text, with the user's file names in place of those of the copies."""
        return self._name.sub(lambda match: self._origins.get(match[1], match[0]), text)

    def delete_all_but(self, names: set[str]) -> None:
        for copy in self._folder.glob(f"{self._stem}*"):
            if copy.name not in names:
                copy.unlink()


class LibraryOverlay:
    """Private copies of some of a launch's libraries, which lie side by side as VUnit's do."""

    def __init__(self, launch: Launch, libraries: Iterable[str], folder: Path) -> None:
        """Copies them, which may take a while."""
        self.sources = SourceCopies(folder)
        self._folder = folder
        self._moved = {launch.workdir.parent / name: folder / name for name in libraries}
        self._compiler = self.redirect(launch).compiler()
        for real, copy in self._moved.items():
            copy.mkdir()
            # The folders in a library hold only VUnit's bookkeeping.
            for path in filter(Path.is_file, real.iterdir()):
                shutil.copy2(path, copy)

    def analyse(self, library: str, copies: Iterable[Path], flags: Sequence[str] = ()) -> list[str]:
        """The command that puts these into the private copy of the library."""
        compiler = replace(self._compiler, workdir=self._folder / library)
        return compiler.analyse(library, copies, flags)

    def redirect(self, launch: Launch) -> Launch:
        """Makes a launch on the real libraries run on the private ones."""
        return launch.with_library_folders(self._moved)
