"""What a running simulation offers, for its waveforms to be queried."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from hdl_gateway.hdl.paths import SignalPath

if TYPE_CHECKING:
    from hdl_gateway.waves.history import History
    from hdl_gateway.waves.signals import WaveSignal


@dataclass(frozen=True)
class Notices:
    """What has happened to a target since its last reply."""

    # The simulator restarted while the link was down, so its earlier state is gone.
    restarted: bool | None = None
    # Tells, once, of a launch or a restart.
    notice: str | None = None


class LiveSource(Protocol):
    @property
    def name(self) -> str:
        """The target that answers."""

    def take_notices(self) -> Notices:
        """Each launch or restart of the simulator is told once."""

    async def now(self) -> int:
        """The present simulation time."""

    async def signals(self) -> Sequence["WaveSignal"]:
        """Every declared signal, with its type where that is known."""

    async def described(
        self, signals: Sequence["WaveSignal"], pattern: str
    ) -> Sequence["WaveSignal"]:
        """The same signals, with those types that a search for `pattern` needs and can get."""

    async def history(self, path: SignalPath, start: int, end: int) -> "History":
        """The value at `start`, and each change up to and including `end`.

        `path` is that of a declared signal, perhaps followed by fields, indices and a slice.
        """
