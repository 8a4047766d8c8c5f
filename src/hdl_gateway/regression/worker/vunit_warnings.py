"""VUnit's own warnings, which would else stay in a console that nobody reads."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable
from typing import Any

from .patching import around


class Warnings(logging.Handler):
    def __init__(self, vunit_folder: str) -> None:
        super().__init__(logging.WARNING)
        self._said: dict[str, None] = {}
        logging.getLogger("vunit").addHandler(self)

        @around(warnings, "showwarning")
        def show(
            original: Callable[..., Any], message: Any, kind: Any, file: str, *rest: Any
        ) -> None:
            if file.startswith(vunit_folder) and kind in (Warning, UserWarning):
                self._add(str(message))
            original(message, kind, file, *rest)

    def emit(self, record: logging.LogRecord) -> None:
        self._add(record.getMessage())

    @property
    def all(self) -> list[str]:
        return list(self._said)

    def _add(self, text: str) -> None:
        # Some come in a frame of signs.
        lines = (line for line in text.splitlines() if any(map(str.isalnum, line)))
        self._said[" ".join(" ".join(lines).split())] = None
