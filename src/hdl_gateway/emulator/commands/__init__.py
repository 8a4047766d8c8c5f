"""The Tcl commands, one module per topic."""

import os
import re
from functools import partial

from hdl_gateway.emulator.commands import (  # noqa: F401 - importing them fills the table
    building,
    display,
    examining,
    extensions,
    files,
    forcing,
    running,
    scripting,
    searching,
)
from hdl_gateway.emulator.commands.table import COMMANDS, EXTENSIONS
from hdl_gateway.emulator.interpreter import Result
from hdl_gateway.emulator.session import Session
from hdl_gateway.errors import GatewayError, did_you_mean, excerpt

_UNSAFE = ("exec", "socket", "load")
_SUBSCRIPT = re.compile(r"-?\d+(:-?\d+)?")


def install(session: Session) -> None:
    names = COMMANDS.keys() - (EXTENSIONS if session.is_strict else set())
    for name in names:
        session.tcl.define(name, partial(COMMANDS[name], session))
    session.tcl.define("unknown", partial(_unknown, session, sorted(names)))
    for name in ("fconfigure", *(_UNSAFE if session.allows_exec else ())):
        session.tcl.trusted("interp", "expose", "user", name)
    for name, value in os.environ.items():
        if name != "HDL_GATEWAY_TOKEN":
            session.tcl.set(f"env({name})", value)
    for name in ("StdArithNoWarnings", "NumericStdNoWarnings", "now", "argc"):
        session.tcl.set(name, 0)
    session.tcl.set("resolution", session.resolution)


def _unknown(session: Session, names: list[str], words: list[str]) -> Result:
    name = words[0] if words else ""
    # Tcl took the index of an unbraced `mem[3]` for a command.
    if len(words) == 1 and _SUBSCRIPT.fullmatch(name):
        return f"[{name}]"
    if name in _UNSAFE:
        raise GatewayError(f"{name} is off. Start the emulator with --allow-exec to allow it.")
    meanings = {COMMANDS[each] for each in names if len(name) > 2 and each.startswith(name)}
    if len(meanings) == 1:
        return meanings.pop()(session, words[1:])
    raise GatewayError(f'invalid command name "{excerpt(name)}".{did_you_mean(name, names)}')
