"""Notices whether any of the project's code runs after VUnit's `main`, as in a `finally`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .callers import is_projects


def on_next_line(tell: Callable[[], None]) -> None:
    if sys.gettrace():
        # A debugger or a coverage tool has the only place for a tracer.
        tell()
        return

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if not is_projects(frame):
            return None
        if event in ("line", "call"):
            sys.settrace(None)
            tell()
        return trace

    frame: FrameType | None = sys._getframe()
    # Below `runpy` is the worker's own start.
    while frame and frame.f_globals.get("__name__") != "runpy":
        frame.f_trace = trace
        frame = frame.f_back
    sys.settrace(trace)
