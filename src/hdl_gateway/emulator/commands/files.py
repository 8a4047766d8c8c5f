"""Tcl's file commands, confined to the workspace."""

import os
import re
from pathlib import Path, PureWindowsPath

from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.interpreter import Result
from hdl_gateway.emulator.session import Session
from hdl_gateway.errors import GatewayError, did_you_mean, excerpt

# The subcommands of `file` that only work on text, and those that take paths.
_TEXTUAL = (
    *("dirname", "extension", "join", "nativename", "normalize", "pathtype", "rootname"),
    *("separator", "split", "tail"),
)
_QUESTIONS = ("exists", "isdirectory", "isfile", "readable", "writable", "executable")
_ON_PATHS = (*_QUESTIONS, "size", "type", "mtime", "mkdir", "delete", "copy", "rename")


def _confined(session: Session, name: str) -> Path:
    return session.workspace.resolve(name, Path.cwd())


def find_file(session: Session, name: str) -> Path:
    """Looks beside the running script too, and forgives what Windows forgives."""
    name = name.replace("\\", "/")
    if moved := _from_another_machine(session, name):
        session.transcript.write(
            f"** Note: {name} is taken to be {session.workspace.relative(moved)}"
        )
        return moved
    first_error = None
    for base in filter(None, (Path.cwd(), session.scripts.folder)):
        try:
            path = session.workspace.resolve(name, base)
        except GatewayError as error:
            first_error = first_error or error
            continue
        if (path := session.workspace.resolve(_in_any_case(path))).is_file():
            return path
        siblings = [each.name for each in path.parent.glob("*")] if path != base else []
        missing = f"There is no file {excerpt(name)}.{did_you_mean(path.name, siblings)}"
        first_error = first_error or GatewayError(missing)
    assert first_error
    raise first_error


def _from_another_machine(session: Session, name: str) -> Path | None:
    """Quartus writes absolute paths. Finds the longest tail of one that lies above the script."""
    foreign = PureWindowsPath(name)
    if not foreign.root or os.path.lexists(name):
        return None
    start = session.scripts.folder or Path.cwd()
    folders = [
        each for each in (start, *start.parents) if each.is_relative_to(session.workspace.root)
    ]
    for first in range(1, len(foreign.parts)):
        candidates = {_in_any_case(each.joinpath(*foreign.parts[first:])) for each in folders}
        if found := [session.workspace.resolve(each) for each in candidates if each.is_file()]:
            return found[0] if len(found) == 1 else None
    return None


def _in_any_case(path: Path) -> Path:
    if path.exists():
        return path
    parent = _in_any_case(path.parent)
    same = [each for each in parent.glob("*") if each.name.lower() == path.name.lower()]
    return same[0] if len(same) == 1 else parent / path.name


@command("source")
def source(session: Session, words: list[str]) -> Result:
    if not words:
        raise usage("source FILE")
    path = find_file(session, words[-1])
    # Tcl's own `source` keeps `info script`, `return` and the calling frame right.
    return session.tcl.hidden("source", "-encoding", "utf-8", str(path))


@command("open")
def open_(session: Session, words: list[str]) -> Result:
    if not words:
        raise usage("open FILE [ACCESS]")
    if words[0].startswith("|"):
        if not session.allows_exec:
            raise GatewayError("Pipes are off. Start the emulator with --allow-exec to allow them.")
        return session.tcl.hidden("open", *words)
    return session.tcl.hidden("open", str(_confined(session, words[0])), *words[1:])


@command("file")
def file(session: Session, words: list[str]) -> Result:
    names = [each for each in (*_TEXTUAL, *_ON_PATHS) if words and each.startswith(words[0])]
    if len(names) != 1:
        raise GatewayError(f"`file` can do these: {', '.join(sorted((*_TEXTUAL, *_ON_PATHS)))}.")
    (name,), arguments = names, words[1:]
    if name in _TEXTUAL:
        return session.tcl.trusted("file", name, *arguments)
    flags = [each for each in arguments if each in ("-force", "--")]
    try:
        paths = [_entry(session, each) for each in arguments if each not in flags]
    except GatewayError:
        if name in _QUESTIONS:
            return 0
        raise
    if name in ("copy", "rename") and len(paths) > 1 and paths[-1].is_dir():
        for each in paths[:-1]:
            session.workspace.resolve(paths[-1] / each.name)
    if (
        name in ("delete", "rename")
        and session.workspace.root in paths[: -1 if name == "rename" else None]
    ):
        raise GatewayError(f"A script may not {name} the workspace itself.")
    result = session.tcl.trusted("file", name, *flags, *map(str, paths))
    if name in ("delete", "rename") and session.libraries.forget_deleted():
        session.build.invalidate()
    return result


def _entry(session: Session, name: str) -> Path:
    """A confined path whose last link is not followed, so deleting it spares its target."""
    real = _confined(session, name)
    path = Path(name)
    return _confined(session, str(path.parent)) / path.name if path.is_symlink() else real


@command("mkdir")
def mkdir(session: Session, words: list[str]) -> None:
    file(session, ["mkdir", *(word for word in words if word != "-p")])


@command("rm", "rmdir")
def remove(session: Session, words: list[str]) -> None:
    """Questa hands these to the system, and scripts clear their libraries so."""
    switches = [word for word in words if re.fullmatch(r"-[rRf]+|/[sSqQ]", word)]
    force = ["-force"] if set("".join(switches).lower()) & {"r", "s"} else []
    file(session, ["delete", *force, "--", *(word for word in words if word not in switches)])


@command("glob")
def glob(session: Session, words: list[str]) -> Result:
    base = Path.cwd()
    if "-tails" in words:
        where = [at for at, word in enumerate(words[:-1]) if word.startswith(("-d", "-p"))]
        base = base / words[where[-1] + 1] if where else base
    names = []
    for name in session.tcl.split(session.tcl.trusted("glob", "-nocomplain", *words)):
        if (base / name).resolve().is_relative_to(session.workspace.root):
            names.append(name)
    if not names and not any(word.startswith("-n") for word in words):
        raise GatewayError(f"no files in the workspace matched {excerpt(' '.join(words[-1:]))}")
    return tuple(sorted(names))


@command("cd")
def cd(session: Session, words: list[str]) -> None:
    folder = _confined(session, words[0]) if words else session.workspace.root
    session.tcl.trusted("cd", os.fspath(folder))


@command("pwd")
def pwd(session: Session, words: list[str]) -> Result:
    return str(Path.cwd())
