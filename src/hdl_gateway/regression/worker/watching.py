"""Notes all that the run script looks at, so that the gateway can tell when its answer is old."""
# pathlib must not be imported before the watcher is in place.
# ruff: noqa: PTH109, PTH117, PTH118, PTH120, PTH204

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.machinery import SourceFileLoader
from importlib.util import source_from_cache
from types import MethodType
from typing import Any

from .observing import (
    CONTENT,
    LINK,
    LISTING,
    MODULES,
    PRESENCE,
    observe,
    presence,
    settled_stamp,
    stamp,
)
from .patching import around

ALL_VARIABLES = "*"
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_WRITES = ("os.mkdir", "os.remove", "os.rmdir", "os.rename")
_SPAWNS = ("subprocess.Popen", "os.system")
_EVENTS = frozenset(("open", "os.listdir", "os.scandir", *_WRITES, *_SPAWNS))
_VERSION_QUERIES = ("version", "--version", "-version", "--help")


def is_standard(path: str) -> bool:
    return path.startswith(STANDARD_LIBRARY) and "-packages" not in path


class Watcher:
    def __init__(self) -> None:
        self.seen: dict[tuple[str, str], tuple[str, str]] = {}
        self.written: set[str] = set()
        self.variables: set[str] = set()
        # What another program told the script cannot be checked later.
        self.is_complete = True
        self._is_on = False
        self._ignored: tuple[str, ...] = ()
        self._install()

    def start(self, *ignored: str) -> None:
        self._ignored = (*(folder + os.sep for folder in ignored), "/proc/", "/sys/", "/dev/")
        self._is_on = True

    def stop(self) -> None:
        for entry in sys.path:
            self.note(PRESENCE, entry)
        self._is_on = False
        # The script's own changes are part of what it saw.
        folders = {os.path.dirname(path) for path in self.written}
        for kind, path in self.seen:
            if path in self.written or (kind in (LISTING, MODULES) and path in folders):
                self.seen[kind, path] = (settled_stamp(path), observe(kind, path))

    def observations(self) -> list[dict[str, str]]:
        return [
            {"kind": kind, "path": path, "stamp": when, "content": content}
            for (kind, path), (when, content) in self.seen.items()
            if kind != PRESENCE or (CONTENT, path) not in self.seen
        ]

    def has_seen_changes(self) -> bool:
        return any(
            stamp(path) != old_stamp and observe(kind, path) != content
            for (kind, path), (old_stamp, content) in self.seen.items()
        )

    def content_of(self, path: str) -> str:
        self.note(CONTENT, path)
        seen = self.seen.get((CONTENT, path))
        return seen[1] if seen else observe(CONTENT, path)

    def note(self, kind: str, given: Any, content: str = "") -> None:
        if isinstance(given, int):
            return
        path = _absolute(given)
        if (kind, path) in self.seen or (path + os.sep).startswith(self._ignored):
            return
        if is_standard(path + os.sep):
            return
        was_on, self._is_on = self._is_on, False
        try:
            self.seen[kind, path] = (
                ("", content) if content else (settled_stamp(path), observe(kind, path))
            )
        finally:
            self._is_on = was_on

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on or event not in _EVENTS or isinstance(arguments[0], int):
            return
        if event == "open":
            self._opened(os.fsdecode(arguments[0]), arguments[2])
        elif event in _WRITES:
            self.written.update(map(_absolute, arguments[: 2 if event == "os.rename" else 1]))
        elif event in _SPAWNS:
            command = arguments[1 if event == "subprocess.Popen" else 0]
            words = command.split() if isinstance(command, str) else command
            self.is_complete &= len(words) == 2 and words[1] in _VERSION_QUERIES
        else:
            is_import = "importlib" in sys._getframe(1).f_code.co_filename
            self.note(MODULES if is_import else LISTING, arguments[0] or ".")

    def _opened(self, path: str, flags: int) -> None:
        if "__pycache__" in path:
            with suppress(ValueError):
                self.note(CONTENT, source_from_cache(path))
            return
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.written.add(_absolute(path))
        if not flags & os.O_WRONLY:
            self.note(CONTENT, path)

    def _probing(self, probe: Callable[..., Any], with_folders: bool) -> Callable[..., Any]:
        def watched(_: object, path: Any, **options: Any) -> Any:
            if not self._is_on or options.get("dir_fd") is not None:
                return probe(path, **options)
            try:
                status = probe(path, **options)
            except OSError:
                self.note(PRESENCE, path)
                raise
            if stat.S_ISLNK(status.st_mode):
                self.note(LINK, path)
            elif with_folders or not stat.S_ISDIR(status.st_mode):
                self.note(PRESENCE, path, presence(status))
            return status

        # Like a built-in function, a method takes no `self` when a class keeps it, as pathlib does.
        return MethodType(wraps(probe)(watched), self)

    def _install(self) -> None:
        sys.addaudithook(self._audit)

        # Python audits neither of these, and they are behind every `exists()` and `resolve()`.
        for name in ("stat", "lstat"):
            setattr(os, name, self._probing(getattr(os, name), with_folders=name == "stat"))
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if os.stat.__wrapped__ in supported:  # type: ignore[attr-defined]
                supported.add(os.stat)

        @around(type(os.environ), "__getitem__")
        def watched_variable(original: Callable[..., Any], environ: Any, name: Any) -> Any:
            if self._is_on:
                self.variables.add(os.fsdecode(name))
            return original(environ, name)

        @around(type(os.environ), "__iter__")
        def watched_environment(original: Callable[..., Any], environ: Any) -> Any:
            if self._is_on:
                self.variables.add(ALL_VARIABLES)
            return original(environ)

        # Bytecode is matched to its source by whole seconds, so a quick second edit would be lost.
        @around(SourceFileLoader, "_cache_bytecode")
        def cache_if_old(
            original: Callable[..., Any], loader: Any, source: str, *rest: Any
        ) -> None:
            if time.time() - os.path.getmtime(source) > 2:
                original(loader, source, *rest)


def _absolute(path: Any) -> str:
    """Keeps `..`, which may follow a link."""
    text = os.fsdecode(path)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)
