"""Finding the source or script that a command names, with the leniency of Questa on Windows."""

import os
from pathlib import Path, PureWindowsPath

from hdl_gateway.core.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.interpreter import CatchableError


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
        first_error = first_error or CatchableError(missing)
    assert first_error
    raise first_error


def _from_another_machine(session: Session, name: str) -> Path | None:
    """Quartus writes absolute paths. Finds the longest tail of one that lies above the script."""
    foreign, root = PureWindowsPath(name), session.workspace.root
    # A file that is missing from a folder of this machine is just missing.
    if not foreign.root or Path(name).parent.is_dir() or Path(name).is_relative_to(root):
        return None
    start = session.scripts.folder or Path.cwd()
    folders = [each for each in (start, *start.parents) if each.is_relative_to(root)]
    for first in range(1, len(foreign.parts)):
        candidates = {_in_any_case(each.joinpath(*foreign.parts[first:])) for each in folders}
        if found := [each for each in candidates if each.is_file()]:
            closer = _ending_with(root, foreign.parts[first - 1 :])
            if rivals := sorted({*found[1:], *closer} - {found[0]}):
                both = " or ".join(map(session.workspace.relative, (found[0], rivals[0])))
                raise GatewayError(f"{excerpt(name)} could be {both} here. Name one of them.")
            return session.workspace.resolve(found[0])
    return None


def _ending_with(root: Path, tail: tuple[str, ...]) -> list[Path]:
    ending, found = "/" + "/".join(tail).lower(), []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = (each for each in subfolders if not each.startswith("."))
        found += [Path(folder, n) for n in names if f"{folder}/{n}".lower().endswith(ending)]
    return found


def _in_any_case(path: Path) -> Path:
    if path.exists():
        return path
    parent = _in_any_case(path.parent)
    same = [each for each in parent.glob("*") if each.name.lower() == path.name.lower()]
    return same[0] if len(same) == 1 else parent / path.name
