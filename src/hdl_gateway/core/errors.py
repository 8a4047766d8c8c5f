"""Failures that a user is expected to meet, worded for that user."""

from collections.abc import Iterable
from difflib import get_close_matches


class GatewayError(Exception):
    """The request cannot be carried out as it stands."""

    # What a program may branch on. The docstring of each class here is its entry in the reference.
    code = "bad_request"

    def __init__(self, message: str, **fields: object) -> None:
        """The message names the cause and the next step. `fields` join the failure's reply."""
        super().__init__(message)
        self.fields = fields


class NotFoundError(GatewayError):
    """No file, test, signal, unit, target or job has that name."""

    code = "not_found"


class OutsideWorkspaceError(GatewayError):
    """A path leads outside the workspace."""

    code = "outside_workspace"


class BadFileError(GatewayError):
    """A file is damaged, or is not of the kind that is needed."""

    code = "bad_file"


class DesignError(GatewayError):
    """The VHDL does not compile, elaborate or synthesise. There may be `diagnostics`."""

    code = "design"


class UserScriptError(GatewayError):
    """The project's run script, or a Tcl command or script, has failed."""

    code = "script"


class WrongStateError(GatewayError):
    """Something else must come first, such as loading a design or running the tests."""

    code = "wrong_state"


class UnsupportedError(GatewayError):
    """We cannot be sure of the right answer, so none is given."""

    code = "unsupported"


class LimitError(GatewayError):
    """A stated limit of size or number is passed."""

    code = "limit"


class TimedOutError(GatewayError):
    """The work was stopped at its time limit."""

    code = "timeout"


class JobCancelledError(GatewayError):
    """The job was cancelled."""

    code = "cancelled"


class UnreachableError(GatewayError):
    """A host or a cluster does not answer, or the connection to it was lost."""

    code = "unreachable"


class CrashError(GatewayError):
    """A program that we started crashed or was killed, which says nothing of the design."""

    code = "crash"


class SetupError(GatewayError):
    """A program or a setting is missing or wrong; the user's design is not at fault."""

    code = "setup"


class StorageError(GatewayError):
    """The system refused to read or write, as on a full disk."""

    code = "storage"


class InternalError(GatewayError):
    """A fault in hdl-gateway. Please report it."""

    code = "internal"


def near_names(name: str, known: Iterable[str], limit: int = 5) -> list[str]:
    """The known names that `name` was most likely meant to be, ignoring case."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    return [by_lower[match] for match in get_close_matches(name.lower()[:200], by_lower, limit)]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, with its leading blank; empty if nothing is near."""
    near = near_names(name, known)
    return f" Near names: {', '.join(near)}." if near else ""


def excerpt(text: str, limit: int = 200) -> str:
    """Text that came from outside, cut short enough to stand in a message."""
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text)} characters)"
