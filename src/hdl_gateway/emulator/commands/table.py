"""Every command that the emulator adds to Tcl, by name."""

from collections.abc import Callable
from typing import TypeVar

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.interpreter import Result

Command = Callable[[Session, list[str]], Result]
_C = TypeVar("_C", bound=Command)

COMMANDS: dict[str, Command] = {}
# Those that the real tool may lack, which `--strict` takes away.
EXTENSIONS: set[str] = set()


def command(*names: str, is_extension: bool = False) -> Callable[[_C], _C]:
    def declare(function: _C) -> _C:
        COMMANDS.update(dict.fromkeys(names, function))
        EXTENSIONS.update(names if is_extension else ())
        return function

    return declare


def usage(text: str) -> GatewayError:
    return GatewayError(f"Usage: {text}")
