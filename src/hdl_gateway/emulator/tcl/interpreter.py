"""A safe child interpreter of a real Tcl, whose commands may be Python functions."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, Literal

from hdl_gateway.core.errors import GatewayError, SetupError

OK, ERROR, RETURN = 0, 1, 2
_UNWIND = 7
_LIMIT_PERIOD_MS = 100

# A tuple becomes a Tcl list.
Result = str | int | tuple["Result", ...] | None
Command = Callable[[list[str]], Result]

# Python's exceptions lose their text on the way into Tcl, so a code and a value are returned.
_SETUP = """
interp create -safe user
proc bridge {name args} {
    lassign [python $name {*}$args] code value kind
    return -code $code -errorcode $kind $value
}
# tkinter turns a list or a number into a Python one, which would lose its exact text.
proc text_of {args} {
    string range " [{*}$args]" 1 end
}
proc evaluate {script} {
    set guarded {script {list [catch {uplevel #0 $script} result options] $result $options}}
    # Only an interruption gets past the inner catch.
    if {[catch {interp eval user [list ::apply $guarded $script]} outcome]} {return {7 {}}}
    lassign $outcome code - options
    if {$code == 2 && [dict get $options -code]} {set code [dict get $options -code]}
    list $code [text_of lindex $outcome 1]
}
# Tcl compiles a running script anew when a command is hidden, so this stops one in mid-flight.
proc suspend {names} {
    foreach name $names {
        interp hide user $name suspended:$name
    }
}
proc restore {} {
    foreach name [lsearch -all -inline [interp hidden user] suspended:*] {
        interp expose user $name [string range $name 10 end]
    }
}
proc flush_channels {} {
    interp limit user time -seconds {}
    foreach name [interp eval user ::tcl::chan::names] {
        if {[interp eval user [list ::tcl::chan::pending output $name]] > 0} {
            interp invokehidden user fconfigure $name -blocking 1
            interp eval user [list ::tcl::chan::flush $name]
        }
    }
}
proc global_text {name} {
    if {![catch {text_of interp eval user [list ::set ::$name]} value]} {return $value}
}
"""


class UnwindError(Exception):
    """Leaves the running script without being an error of that script."""


class CatchableError(GatewayError):
    """An error that Tcl or Questa gives too, so a script that catches it has skipped nothing."""


class Interpreter:
    """Make, use and drop it on one thread: Tcl aborts the process otherwise."""

    def __init__(self, is_interrupted: Callable[[], bool]) -> None:
        try:
            import tkinter
        except ImportError:
            raise SetupError(
                "The emulator needs Python's tkinter module for Tcl. Install python3-tk, "
                "or use our image with `hdl-gateway serve --docker`."
            ) from None

        self._error = tkinter.TclError
        # Not tkinter.Tcl(), which runs start-up files from the home folder.
        self._tcl: Any = tkinter._tkinter.create(None, "hdl-gateway", "Tk", False, True, False)  # type: ignore[attr-defined]
        self._is_interrupted = is_interrupted
        self._is_warned = False
        self._commands: dict[str, Command] = {}
        self._tcl.createcommand("python", self._dispatch)
        self._tcl.createcommand("extend_limit", self._extend_limit)
        self._tcl.eval(_SETUP)
        self._tcl.call("interp", "limit", "user", "time", "-command", "extend_limit")
        self._extend_limit()

    def define(self, name: str, command: Command) -> None:
        self._commands[name] = command
        self._tcl.call("interp", "alias", "user", name, "", "bridge", name)

    def evaluate(self, script: str) -> tuple[int, str]:
        """Tcl's completion code and result, at the global level."""
        code, result = self._tcl.splitlist(self._tcl.call("evaluate", script))
        if int(code) == _UNWIND:
            raise UnwindError
        return int(code), str(result)

    def rearm(self) -> None:
        """Lets scripts run again after an interruption."""
        self._is_warned = False
        self._set_limit()

    def trusted(self, *words: Result) -> str:
        """A command of the parent interpreter, which can do anything."""
        try:
            return str(self._tcl.call("text_of", *words))
        except self._error as error:
            raise CatchableError(str(error), kind=self._tcl.eval("set ::errorCode")) from None

    def call(self, *words: Result) -> str:
        """One command in the script's interpreter and present frame; no word is substituted."""
        return self.trusted("interp", "eval", "user", words)

    def hidden(self, *words: Result) -> str:
        return self.trusted("interp", "invokehidden", "user", *words)

    def suspend(self, names: Collection[str]) -> None:
        """Until `restore`, a call of one of these global commands goes to `unknown`."""
        self.trusted("suspend", tuple(names))

    def restore(self) -> None:
        self.trusted("restore")

    def globals(self, kind: Literal["commands", "procs"]) -> set[str]:
        return {name[2:] for name in self.split(self.call(f"::tcl::info::{kind}", "::*"))}

    def is_ours(self, name: str) -> bool:
        """Whether the script has left a command of `define` as it was."""
        return list(self.split(self.trusted("interp", "alias", "user", name))) == ["bridge", name]

    def flush_channels(self) -> None:
        """As Tcl does when it exits."""
        self.trusted("flush_channels")

    def serve_timers(self) -> None:
        """Runs the scripts of `after` that are due."""
        self.trusted("update")

    def get(self, variable: str) -> str:
        """A global variable; empty if it is unset."""
        return str(self._tcl.call("global_text", variable))

    def set(self, variable: str, value: Result) -> None:
        # Fails only in a script that is being interrupted, or that made the name an array's.
        with suppress(self._error):
            self._tcl.call("interp", "eval", "user", ("::set", f"::{variable}", value))

    def split(self, text: str) -> Sequence[str]:
        try:
            return [str(item) for item in self._tcl.splitlist(text)]
        except self._error as error:
            raise GatewayError(str(error)) from None

    def is_complete(self, script: str) -> bool:
        return bool(int(self._tcl.call("info", "complete", script)))

    def _dispatch(self, name: str, *words: str) -> tuple[int, Result, str]:
        try:
            result = self._commands[name](list(words))
        except UnwindError:
            return _UNWIND, "", ""
        except GatewayError as error:
            return ERROR, str(error), str(error.fields.get("kind", "NONE"))
        except OSError as error:
            return ERROR, str(error), "NONE"
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", name)
            return ERROR, f"A fault in the emulator; please report it: {error!r}", "NONE"
        return OK, "" if result is None else result, ""

    def _extend_limit(self) -> None:
        """Tcl calls this as time runs out, which is our chance to break an endless loop."""
        # One more period first, in which a command that was stopped can give its own reply.
        if not self._is_warned:
            self._is_warned = self._is_interrupted()
            self._set_limit()

    def _set_limit(self) -> None:
        seconds, milliseconds = divmod(int(time.time() * 1000) + _LIMIT_PERIOD_MS, 1000)
        limit = ("-seconds", seconds, "-milliseconds", milliseconds)
        self._tcl.call("interp", "limit", "user", "time", *limit)
