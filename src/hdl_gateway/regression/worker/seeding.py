"""Makes Python's `random` repeatable, for scripts that draw generics, names or stimuli from it."""

from __future__ import annotations

import random
import threading
from typing import Any


class SeededRandom(random.Random):
    """Stands behind the functions of `random`. Each test has a stream of its own, so that its
    numbers do not depend on which tests run before or beside it."""

    def __init__(self, seed: str) -> None:
        self._script = random.Random(seed)
        self._thread = threading.local()
        self._base = ""
        self.gauss_next = None
        self.is_used = False
        for name in random.__all__:
            if isinstance(getattr(getattr(random, name), "__self__", None), random.Random):
                setattr(random, name, getattr(self, name))

    def end_script(self) -> None:
        # From the stream, not the seed, so that a script which seeds itself stays repeatable.
        self._base = str(self._script.getrandbits(64))

    def begin_test(self, name: str) -> None:
        self._thread.stream = random.Random(self._base + name)

    @property
    def _stream(self) -> random.Random:
        self.is_used = True
        return getattr(self._thread, "stream", self._script)

    def seed(self, *args: Any, **kwargs: Any) -> None:
        self._stream.seed(*args, **kwargs)

    def getstate(self) -> tuple[Any, ...]:
        return self._stream.getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._stream.setstate(state)

    def getrandbits(self, k: int, /) -> int:
        return self._stream.getrandbits(k)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self._stream.gauss(mu, sigma)

    def random(self) -> float:
        return self._stream.random()
