"""Libraries as `vlib`, `vmap` and `vcom` leave them on disk, for this run and later ones.

Our files lie in a subfolder, so a library that Questa made in the same place is never harmed.
They are a cache: the subfolder's name holds the version, and `vcom` makes them again.
"""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hdl_gateway.emulator.sources import Source
from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.workspace import Workspace

STORE = "hdl-gateway-1"
_IDENTIFIER = re.compile(r"[a-z](_?[a-z0-9])*")


@dataclass(frozen=True)
class Target:
    """What to elaborate. `vopt` keeps one under a name."""

    library: str
    unit: str
    architecture: str
    generics: dict[str, str]
    searched: list[str]


def _write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value))


def _read(path: Path) -> Any:
    """None for a file that is missing, or that another emulator is just writing."""
    with suppress(OSError, ValueError):
        return json.loads(path.read_text())
    return None


class Library:
    def __init__(self, folder: Path, workspace: Workspace) -> None:
        self.folder = folder
        self._workspace = workspace

    @property
    def store(self) -> Path:
        return self._workspace.resolve(self.folder / STORE)

    def _entry(self, key: str, suffix: str) -> Path:
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:24]
        return self._workspace.resolve(self.store / f"{digest}.{suffix}")

    def create(self) -> None:
        if not self.store.is_dir():
            self.store.mkdir(parents=True)
            (self.store / ".gitignore").write_text("*\n")

    def delete(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)
        self.sources.clear()
        with suppress(OSError):
            self.folder.rmdir()

    @cached_property
    def sources(self) -> dict[str, Source]:
        entries = filter(None, map(_read, self.store.glob("*.source")))
        return {entry["origin"]: Source(**entry) for entry in entries}

    def add(self, source: Source) -> None:
        self.sources[source.origin] = source
        _write(self._entry(source.origin, "source"), asdict(source))

    def discard(self, source: Source) -> None:
        del self.sources[source.origin]
        self._entry(source.origin, "source").unlink(missing_ok=True)

    def optimised(self, name: str) -> Target | None:
        entry = _read(self._entry(name.lower(), "target"))
        return Target(**entry) if entry else None

    def set_optimised(self, name: str, target: Target) -> None:
        _write(self._entry(name.lower(), "target"), asdict(target))


class Libraries:
    """As in Questa, a name is one that `vmap` gave in this folder, or else a subfolder's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_folder: dict[Path, Library] = {}
        self._mappings: dict[Path, dict[str, str]] = {}

    @property
    def mapping(self) -> dict[str, str]:
        """Names, and their folders relative to the workspace."""
        if Path.cwd() not in self._mappings:
            self._mappings[Path.cwd()] = _read(self._mapping_file) or {}
        return self._mappings[Path.cwd()]

    @property
    def _mapping_file(self) -> Path:
        key = hashlib.sha256(self._workspace.relative(Path.cwd()).encode(errors="replace"))
        return self._workspace.state_dir("libraries") / f"{STORE}-{key.hexdigest()[:24]}.json"

    def map(self, name: str, folder: str | None) -> None:
        if not _IDENTIFIER.fullmatch(name.lower()):
            raise GatewayError(f"{excerpt(name)!r} is not a VHDL library name.")
        if folder is None:
            self.mapping.pop(name.lower(), None)
        else:
            self.mapping[name.lower()] = self._workspace.relative(self.get(folder).folder)
        _write(self._mapping_file, self.mapping)

    def at(self, folder: str | Path) -> Library:
        real = self._workspace.resolve(folder, Path.cwd())
        return self._by_folder.setdefault(real, Library(real, self._workspace))

    def get(self, name: str) -> Library:
        if mapped := self.mapping.get(name.lower()):
            return self.at(self._workspace.root / mapped)
        unmapped = (each for each in self._subfolders() if each.name.lower() == name.lower())
        return self.at(next(unmapped, name))

    def forget_deleted(self) -> bool:
        """After a script has deleted files itself. Returns whether a library was among them."""
        gone = [
            each for each in self._by_folder.values() if each.sources and not each.store.is_dir()
        ]
        for library in gone:
            library.sources.clear()
        return bool(gone)

    def _subfolders(self) -> list[Path]:
        return sorted(store.parent for store in Path.cwd().glob(f"*/{STORE}"))

    def names(self, also: Library) -> dict[Library, str]:
        """Every library in reach, with the one name by which GHDL can know it."""
        candidates = [(name, self.get(name)) for name in self.mapping]
        for folder in self._subfolders():
            if folder.name.lower() not in self.mapping:
                candidates.append((folder.name.lower(), self.at(folder)))
        # Within its own files a library is `work` anyway, so any other name is worth more.
        candidates.sort(key=lambda candidate: candidate[0] == "work")
        names: dict[Library, str] = {}
        for name, library in candidates:
            if _IDENTIFIER.fullmatch(name) and name not in ("std", "ieee"):
                names.setdefault(library, name)
        names.setdefault(also, "unmapped_library")
        return names
