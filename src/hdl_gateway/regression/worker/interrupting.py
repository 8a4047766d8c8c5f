"""A signal can interrupt a call that waits for the supervisor, which no caller of `mkdir` expects.
So signals wait for such calls, in a script that handles any."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from .callers import project_caller
from .patching import around, around_builtin
from .tracing.seccomp import without_signals

# Python itself tries `open` again.
_UNREPEATED = (
    *("stat", "lstat", "access", "readlink", "chdir", "listdir", "mkdir", "rmdir", "remove"),
    *("unlink", "rename", "replace", "link", "symlink", "truncate", "chmod", "chown", "utime"),
)


def shield_calls_from_handlers() -> None:
    # Imports call `posix` directly.
    pending = [(module, name) for module in (os, sys.modules["posix"]) for name in _UNREPEATED]

    @around(signal, "signal")
    def handle(original: Callable[..., Any], number: int, handler: Any) -> Any:
        while pending and callable(handler) and project_caller():
            _shield(*pending.pop())
        return original(number, handler)


def _shield(module: Any, name: str) -> None:
    @around_builtin(module, name)
    def call(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with without_signals():
            return original(*args, **kwargs)
