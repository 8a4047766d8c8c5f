"""The Tcl commands, one module per topic."""

import os
import re
import shutil
from functools import partial

from hdl_gateway.core.errors import did_you_mean, excerpt
from hdl_gateway.emulator.commands import (  # noqa: F401 - importing them fills the table
    compiling,
    display,
    examining,
    extensions,
    files,
    forcing,
    libraries,
    loading,
    qrun,
    running,
    scripting,
    searching,
    shell,
)
from hdl_gateway.emulator.commands.table import COMMANDS, EXTENSIONS, Command
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.interpreter import CatchableError, Result, UnwindError
from hdl_gateway.emulator.tcl.reference import MISSING_COMMANDS

__all__: list[str] = []

_SUBSCRIPT = re.compile(r"-?\d+(:-?\d+)?")
# No error of these is the script's to catch, as the design would not be the one that it means.
_DECISIVE = ("vcom", "vopt", "vsim", "qrun", "force", "noforce", "when")


def install(session: Session) -> None:
    names = COMMANDS.keys() - (EXTENSIONS if session.is_strict else set())
    for name in names:
        session.tcl.define(name, partial(_guarded, session, name, COMMANDS[name]))
    session.tcl.define("unknown", partial(_unknown, session, sorted(names)))
    ours = ("puts", "::puts", "flush", "::flush", "configure", "::fconfigure")
    others = session.tcl.split(
        session.tcl.call("namespace", "ensemble", "configure", "chan", "-map")
    )
    session.tcl.call("namespace", "ensemble", "configure", "chan", "-map", (*others, *ours))
    session.tcl.trusted("interp", "bgerror", "user", "background_error")
    session.tcl.call("package", "unknown", "missing_package")
    for name, value in os.environ.items():
        if name != "HDL_GATEWAY_TOKEN":
            session.tcl.set(f"env({name})", value)
    for name in ("now", "argc"):
        session.tcl.set(name, 0)
    session.tcl.set("resolution", session.resolution)
    session.controls.install()


def _guarded(session: Session, name: str, command: Command, words: list[str]) -> Result:
    """Only an error that Questa would give too leaves a batch run able to pass."""
    # A `catch` can take the unwinding of `quit`.
    if session.exit_code is not None:
        raise UnwindError
    try:
        result = command(session, words)
        # The script may go on to read its own transcript.
        session.transcript.flush()
    except UnwindError:
        raise
    except Exception as error:
        if name in _DECISIVE or not isinstance(error, CatchableError):
            session.transcript.fail(str(error))
        raise
    return result


def _unknown(session: Session, names: list[str], words: list[str]) -> Result:
    name = words[0] if words else ""
    # Tcl took the index of an unbraced `mem[3]` for a command.
    if len(words) == 1 and _SUBSCRIPT.fullmatch(name):
        return f"[{name}]"
    meanings = {COMMANDS[each]: each for each in names if len(name) > 2 and each.startswith(name)}
    is_short = len(meanings) == 1 and name not in MISSING_COMMANDS
    if session.scripts.is_skipping:
        session.scripts.pass_over([name.removeprefix("::"), *words[1:]])
        return None
    if is_short:
        command, name = meanings.popitem()
        return _guarded(session, name, command, words[1:])
    message = f'invalid command name "{excerpt(name)}".'
    # Questa hands a command that it does not know to the system.
    if name in MISSING_COMMANDS or meanings or ("\0" not in name and shutil.which(name)):
        message += " Questa would run it, and the emulator does not."
        session.transcript.fail(message)
    raise CatchableError(message + did_you_mean(name, names))
