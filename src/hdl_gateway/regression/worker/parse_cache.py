"""Stands in for VUnit's database of parsed files, which two processes cannot share."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

# VUnit trusts these while a file's time is unchanged, so they must not outlast the process.
_HASH_BY_TIME = b"cached._file_content_hash"


class ParseCache:
    """One file, replaced as a whole. Entries that a run did not use are dropped."""

    def __init__(self, path: Path, version: str) -> None:
        self._path = path
        self._version = version
        self._stored: dict[bytes, bytes] = {}
        self._used: dict[bytes, bytes] = {}
        with suppress(Exception):
            stored_version, stored = pickle.loads(path.read_bytes())
            if stored_version == version:
                self._stored = stored

    def __contains__(self, key: bytes) -> bool:
        return key in self._used or key in self._stored

    def __getitem__(self, key: bytes) -> Any:
        if key not in self._used:
            self._used[key] = self._stored[key]
        return pickle.loads(self._used[key])

    def __setitem__(self, key: bytes, value: Any) -> None:
        self._used[key] = pickle.dumps(value)

    def save(self) -> None:
        kept = {key: data for key, data in self._used.items() if not key.startswith(_HASH_BY_TIME)}
        if kept != self._stored:
            draft = self._path.with_name(f"{self._path.name}.{os.getpid()}")
            draft.write_bytes(pickle.dumps((self._version, kept)))
            draft.replace(self._path)
            self._stored = kept
