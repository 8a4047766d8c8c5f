"""How a link fails."""

from typing import Literal

from hdl_gateway.core.errors import UnreachableError

# Whether a change that failed has reached the host.
Outcome = Literal["not_sent", "unknown"]


class LinkError(UnreachableError):
    """The host could not be reached, or did not answer in time."""

    def __init__(self, message: str, outcome: Outcome | None = None, **fields: object) -> None:
        super().__init__(message, **({"outcome": outcome} if outcome else {}), **fields)
        self.outcome = outcome


class DialError(UnreachableError):
    """One attempt to connect failed."""

    def __init__(self, cause: str, *, is_absent: bool = False) -> None:
        super().__init__(cause)
        self.is_absent = is_absent
