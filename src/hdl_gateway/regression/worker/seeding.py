"""Makes Python's `random` repeatable, for scripts that draw generics, names or stimuli from it."""

from __future__ import annotations

import random
import threading
from typing import Any


class SeededRandom(random.Random):
    """Stands behind the functions of `random`. Each test has a stream of its own, so that its
    numbers do not depend on which tests run before or beside it.

    But a script that seeds `random` has chosen its numbers, and its hooks go on with its stream.
    """

    def __init__(self, seed: str) -> None:
        self._script = random.Random(seed)
        self._thread = threading.local()
        self._base = ""
        self._has_script_ended = False
        # Code that puts back a state of ours has only borrowed the stream.
        self._our_states: list[tuple[Any, ...]] = []
        self.is_seeded_by_script = False
        self.is_shared_by_hooks = False
        self.gauss_next = None
        self.is_used = False
        for name in random.__all__:
            if isinstance(getattr(getattr(random, name), "__self__", None), random.Random):
                setattr(random, name, getattr(self, name))

    def end_script(self) -> None:
        self._has_script_ended = True
        if not self.is_seeded_by_script:
            self._base = str(self._script.getrandbits(64))

    def begin_test(self, name: str) -> None:
        if not self.is_seeded_by_script:
            self._thread.stream = random.Random(self._base + name)

    @property
    def _stream(self) -> random.Random:
        self.is_used = True
        self.is_shared_by_hooks = self.is_seeded_by_script and self._has_script_ended
        return getattr(self._thread, "stream", self._script)

    def seed(self, *args: Any, **kwargs: Any) -> None:
        self._stream.seed(*args, **kwargs)
        if not self._has_script_ended:
            self.is_seeded_by_script = True

    def getstate(self) -> tuple[Any, ...]:
        state = self._stream.getstate()
        if not (self._has_script_ended or self.is_seeded_by_script):
            self._our_states.append(state)
        return state

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._stream.setstate(state)
        if not self._has_script_ended:
            self.is_seeded_by_script = state not in self._our_states

    def getrandbits(self, k: int, /) -> int:
        return self._stream.getrandbits(k)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self._stream.gauss(mu, sigma)

    def random(self) -> float:
        return self._stream.random()
