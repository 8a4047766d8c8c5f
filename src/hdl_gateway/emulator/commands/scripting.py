"""Scripts, the transcript, and leaving."""

from pathlib import Path

from hdl_gateway.emulator.commands.files import find_file
from hdl_gateway.emulator.commands.table import COMMANDS, command, usage
from hdl_gateway.emulator.interpreter import Result, UnwindError
from hdl_gateway.emulator.options import Options
from hdl_gateway.emulator.scripts import read_script
from hdl_gateway.emulator.session import Session
from hdl_gateway.errors import GatewayError

_SCRIPT_SUFFIXES = (".do", ".tcl", ".fdo", ".udo", ".tdo")


@command("do")
def do(session: Session, words: list[str]) -> None:
    if not words:
        raise usage("do FILE [ARGUMENT...]")
    path = find_file(session, words[0])
    session.scripts.run(read_script(path), path, words[1:])


def do_text(session: Session, text: str) -> None:
    """The value of `-do`, which is a file's name or else commands."""
    is_one_name = text.lower().endswith(_SCRIPT_SUFFIXES) and len(text.split()) == 1
    if is_one_name or (len(text) < 256 and "\0" not in text and Path(text).is_file()):
        do(session, [text])
    else:
        session.scripts.run(text, None)


def _handler(event: str) -> None:
    @command(event)
    def set_handler(session: Session, words: list[str]) -> Result:
        if not words:
            return session.scripts.handlers.get(event)
        session.scripts.handlers[event] = " ".join(words)
        return None


_handler("onerror")
_handler("onbreak")
COMMANDS["onElabError"] = lambda session, words: None


@command("resume", "cont")
def resume(session: Session, words: list[str]) -> None:
    session.scripts.resume()


@command("abort", "pause")
def abort(session: Session, words: list[str]) -> None:
    raise GatewayError("The script was aborted.")


@command("shift")
def shift(session: Session, words: list[str]) -> None:
    session.scripts.shift()


@command("quietly")
def quietly(session: Session, words: list[str]) -> None:
    if words:
        session.tcl.call(*words)


@command("alias")
def alias(session: Session, words: list[str]) -> None:
    if len(words) < 2:
        raise usage("alias NAME COMMANDS")
    body = session.tcl.trusted("list", " ".join(words[1:]))
    session.tcl.call("proc", words[0], "args", f"uplevel #0 [concat {body} $args]")


@command("echo")
def echo(session: Session, words: list[str]) -> None:
    session.transcript.write(" ".join(words))


@command("puts")
def puts(session: Session, words: list[str]) -> Result:
    rest = words[1:] if words[:1] == ["-nonewline"] and words[1:] else words
    if len(rest) == 1 or (len(rest) == 2 and rest[0] in ("stdout", "stderr")):
        session.transcript.write(rest[-1])
        return None
    return session.tcl.call("chan", "puts", *words)


@command("flush")
def flush(session: Session, words: list[str]) -> None:
    if words not in (["stdout"], ["stderr"]):
        session.tcl.call("chan", "flush", *words)


@command("transcript")
def transcript(session: Session, words: list[str]) -> None:
    if words[:1] == ["file"] and words[1:]:
        path = session.workspace.resolve(words[1], Path.cwd()) if words[1] else None
        session.transcript.log_to(path)
    elif words[:1] in (["on"], ["off"], ["quietly"]):
        session.scripts.echoes_commands = words[0] == "on"


@command("onfinish")
def onfinish(session: Session, words: list[str]) -> None:
    session.exits_on_finish = words == ["exit"]


@command("batch_mode")
def batch_mode(session: Session, words: list[str]) -> Result:
    # There is never a window, and that is what scripts ask this for.
    return 1


@command("quit", "exit")
def quit_(session: Session, words: list[str]) -> None:
    options = Options(words, "force sim", "code")
    code = options.get("code", "".join(options.positional) or "0")
    if not code.removeprefix("-").isdecimal():
        raise usage("quit [-f] [-code NUMBER] | quit -sim")
    if "sim" not in options:
        # The shell sees only the low byte, and 256 must not turn into success.
        session.exit_code = int(code) % 256 or int(int(code) != 0)
        raise UnwindError
    if session.is_running:
        raise GatewayError("The body of a `when` cannot unload the design; use stop.")
    session.unload()
