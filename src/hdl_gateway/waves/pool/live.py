"""What a running simulation offers, for its waveforms to be queried."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from hdl_gateway.hdl.paths import SignalPath

if TYPE_CHECKING:
    from hdl_gateway.waves.history import History
    from hdl_gateway.waves.signals import Signal


class LiveSource(Protocol):
    @property
    def name(self) -> str:
        """The target that answers."""

    def take_news(self) -> Mapping[str, object]:
        """Reply fields that tell, once, of a launch or restart of the simulator."""

    async def now(self) -> int:
        """The present simulation time."""

    async def signals(self) -> Sequence["Signal"]:
        """Every declared signal, with its type where that is known."""

    async def described(self, signals: Sequence["Signal"], pattern: str) -> Sequence["Signal"]:
        """The same signals, with those types that a search for `pattern` needs and can get."""

    async def history(self, path: SignalPath, start: int, end: int) -> "History":
        """The value at `start`, and each change up to and including `end`.

        `path` is that of a declared signal, perhaps followed by fields, indices and a slice.
        """
