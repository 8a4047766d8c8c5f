"""Stands in for VUnit's database of parsed files, which two processes cannot share."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import vunit

from .fingerprints import digest

_BUILTINS = f"({Path(vunit.__file__).resolve().parent}{os.sep}".encode()
_MAX_SHARED_FILES = 8
_SHARED_FILES = "[0-9a-f]" * 32 + ".pickle*"


class ParseCache:
    """VUnit's own sources, which take longest, are kept once for all of a user's projects."""

    def __init__(self, project_file: Path, shared_folder: Path, version: str) -> None:
        self._own = _File(project_file, version)
        self._shared = _File(shared_folder / f"{digest(version)}.pickle", version)
        self._used: dict[bytes, bytes] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._used or key in self._own.entries or key in self._shared.entries

    def __getitem__(self, key: bytes) -> Any:
        if key not in self._used:
            self._used[key] = self._own.entries.get(key) or self._shared.entries[key]
        return pickle.loads(self._used[key])

    def __setitem__(self, key: bytes, value: Any) -> None:
        self._used[key] = pickle.dumps(value)

    def save(self) -> None:
        """Drops the project's entries that this run did not use."""
        builtins = {key: data for key, data in self._used.items() if _BUILTINS in key}
        # The user may have no folder for caches, as in a container.
        with suppress(OSError):
            if self._shared.replace({**self._shared.entries, **builtins}):
                by_age = sorted(self._shared.path.parent.glob(_SHARED_FILES), key=os.path.getmtime)
                for old in by_age[:-_MAX_SHARED_FILES]:
                    old.unlink()
        shared = self._shared.entries
        self._own.replace(
            {key: data for key, data in self._used.items() if shared.get(key) != data}
        )


class _File:
    def __init__(self, path: Path, version: str) -> None:
        self.path = path
        self.entries: dict[bytes, bytes] = {}
        self._version = version
        with suppress(Exception):
            stored_version, entries = pickle.loads(path.read_bytes())
            if stored_version == version:
                self.entries = entries

    def replace(self, entries: dict[bytes, bytes]) -> bool:
        if entries == self.entries:
            return False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f"{self.path.name}.{os.getpid()}")
        draft.write_bytes(pickle.dumps((self._version, entries)))
        draft.replace(self.path)
        self.entries = entries
        return True
