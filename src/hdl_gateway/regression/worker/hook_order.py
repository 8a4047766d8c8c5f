"""Has hooks run in the order of a run on one thread, while simulations still run side by side."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class HookOrder:
    def __init__(self) -> None:
        # By suite: set once the suite before it, and once it, is through with its hooks.
        self._turns: dict[str, tuple[threading.Event, threading.Event]] = {}
        self._thread = threading.local()

    def keep(self, suites: list[Any]) -> bool:
        """They must start in this order. Returns whether any has a hook."""
        before = threading.Event()
        before.set()
        for suite in suites:
            config = getattr(suite, "_test_case", suite)._configuration
            if config.pre_config or config.post_check:
                own = threading.Event()
                self._turns[suite.name] = before, own
                before = own
        return bool(self._turns)

    @contextmanager
    def turn_of(self, suite: Any) -> Iterator[None]:
        before, self._thread.own = self._turns.get(suite.name, (None, None))
        if before:
            before.wait()
        try:
            yield
        finally:
            self.pass_on()

    def pass_on(self) -> None:
        """The calling thread's test will call no more hooks."""
        if self._thread.own:
            self._thread.own.set()
