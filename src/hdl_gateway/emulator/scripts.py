"""Running `.do` files one command at a time, with Questa's `onerror` and `onbreak`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hdl_gateway.emulator.interpreter import OK, RETURN, Interpreter, UnwindError
from hdl_gateway.emulator.transcript import Transcript
from hdl_gateway.errors import GatewayError

MAX_NESTING = 32
MAX_SCRIPT_BYTES = 16 * 2**20
# A script that a break cuts short has lost nothing if only these were left.
_AFTERTHOUGHTS = {
    *("quit", "exit", "echo", "puts", "wave", "view", "add", "configure", "config", "update"),
    *("WaveRestoreZoom", "WaveRestoreCursors", "TreeUpdate", "radix", "noview", "coverage", "vcd"),
}
# Past this many lines, Tcl is asked whether a command is complete only when its braces balance.
_LONG_COMMAND_LINES = 100


@dataclass
class _Frame:
    path: Path | None
    arguments: list[str]
    # By "onerror" and "onbreak". A nested script starts with its caller's.
    handlers: dict[str, str] = field(default_factory=dict)


def read_script(path: Path) -> str:
    if path.stat().st_size > MAX_SCRIPT_BYTES:
        raise GatewayError(f"{path.name} is over the limit of {MAX_SCRIPT_BYTES >> 20} MB.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


class Scripts:
    def __init__(
        self, tcl: Interpreter, transcript: Transcript, is_interrupted: Callable[[], bool]
    ) -> None:
        self._tcl = tcl
        self._transcript = transcript
        self._is_interrupted = is_interrupted
        self._frames = [_Frame(None, [])]
        self._is_resumed = False
        self._is_breaking = False
        self.echoes_commands = False
        self.has_run_a_command = False

    @property
    def handlers(self) -> dict[str, str]:
        return self._frames[-1].handlers

    @property
    def folder(self) -> Path | None:
        """Of the script that is running."""
        path = self._frames[-1].path
        return path.parent if path else None

    def evaluate(self, script: str) -> str:
        code, result = self._tcl.evaluate(script)
        if code not in (OK, RETURN):
            raise GatewayError(result or "break or continue outside a loop")
        return result

    def run(self, text: str, path: Path | None, arguments: Sequence[str] = ()) -> None:
        """Runs a file's text; or with no path, commands that were given on a command line."""
        if len(self._frames) > MAX_NESTING:
            raise GatewayError(f"Scripts call each other more than {MAX_NESTING} deep.")
        self._frames.append(_Frame(path, list(arguments), dict(self.handlers)))
        try:
            self._show_frame()
            self._run_commands(self._commands(text), path.name if path else "the -do commands")
        finally:
            self._frames.pop()
            self._is_breaking &= self.folder is not None
            if not self._is_interrupted():
                self._show_frame()

    def _run_commands(self, commands: Iterator[tuple[int, str]], name: str) -> None:
        for line, command in commands:
            if self._is_interrupted():
                raise UnwindError
            self.has_run_a_command = True
            if self.echoes_commands:
                self._transcript.write(command.strip())
            try:
                code, result = self._tcl.evaluate(command)
            except UnwindError:
                if not self._is_breaking:
                    raise
                self._cut_short(f"{name} line {line}", commands)
                # The break also ends the files that called this one, but not a command line.
                if self._frames[-2].path:
                    raise
                return
            if code == RETURN:
                return
            if code != OK:
                self._on_error(f"{result} ({name} line {line})")
            elif result:
                self._transcript.write(result)

    def _on_error(self, message: str) -> None:
        if self._is_interrupted() or not self.handlers.get("onerror"):
            raise GatewayError(message)
        self._transcript.error(message)
        if not self._resumes("onerror"):
            raise GatewayError(message)

    def _cut_short(self, place: str, rest: Iterator[tuple[int, str]]) -> None:
        if any(command.split()[0] not in _AFTERTHOUGHTS for _, command in rest):
            self._transcript.error(
                f"A break interrupted {place}, and the commands after it did not run. "
                "Put `onbreak {resume}` before it to go on."
            )

    def on_break(self) -> None:
        """Called by the command that ran into a break. Returns if the script is to go on."""
        if not self._resumes("onbreak") and self._frames[-1].path:
            self._is_breaking = True
            raise UnwindError

    def _resumes(self, event: str) -> bool:
        # Taken out meanwhile, so that a handler cannot call itself.
        if not (handler := self.handlers.pop(event, "")):
            return False
        self._is_resumed = False
        try:
            self.evaluate(handler)
        finally:
            self.handlers.setdefault(event, handler)
        return self._is_resumed

    def resume(self) -> None:
        self._is_resumed = True

    def shift(self) -> None:
        del self._frames[-1].arguments[:1]
        self._show_frame()

    def _show_frame(self) -> None:
        frame = self._frames[-1]
        self._tcl.call("unset", "-nocomplain", *(f"::{number}" for number in range(1, 10)))
        for number, argument in enumerate(frame.arguments[:9], 1):
            self._tcl.set(str(number), argument)
        self._tcl.set("argc", len(frame.arguments))
        self._tcl.set("argv", tuple(frame.arguments))
        self._tcl.call("info", "script", str(frame.path or ""))

    def _commands(self, text: str) -> Iterator[tuple[int, str]]:
        """Each whole command, with the number of its first line."""
        lines: list[str] = []
        depth = 0
        all_lines = text.split("\n")
        for number, line in enumerate(all_lines, 1):
            lines.append(line + "\n")
            depth += line.count("{") - line.count("}")
            if len(lines) > _LONG_COMMAND_LINES and depth > 0 and number < len(all_lines):
                continue
            command = "".join(lines)
            # Questa takes VHDL's and Verilog's comments too, whatever quotes they hold.
            if len(lines) == 1 and line.lstrip().startswith(("--", "//")):
                lines, depth = [], 0
            elif number == len(all_lines) or self._tcl.is_complete(command):
                if command.strip() and not command.lstrip().startswith("#"):
                    yield number - len(lines) + 1, command
                lines, depth = [], 0
