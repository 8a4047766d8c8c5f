"""Making, naming and deleting libraries."""

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.interpreter import Result
from hdl_gateway.emulator.tcl.options import CommandOptions
from hdl_gateway.emulator.tcl.tool_options import read_settings


def _options(session: Session, words: list[str], flags: str, valued: str = "") -> CommandOptions:
    options = CommandOptions(words, f"{flags} 32 64", f"{valued} modelsimini ini", is_open=True)
    for word in options.unknown:
        session.transcript.warning(f"{excerpt(word)} is not known to the emulator, and is ignored.")
    read_settings(session, options)
    return options


@command("vlib")
def vlib(session: Session, words: list[str]) -> None:
    folders = _options(session, words, "unix dos short long compress", "type format").positional
    if len(folders) != 1:
        raise usage("vlib FOLDER")
    session.libraries.at(folders[0]).create()


@command("vmap")
def vmap(session: Session, words: list[str]) -> Result:
    options = _options(session, words, "del c modelsim_quiet")
    if "del" in options:
        for name in options.positional:
            session.libraries.map(name, None, session.controls.ini_path)
    elif len(options.positional) == 2:
        name, folder = options.positional
        try:
            session.libraries.at(folder)
        except GatewayError:
            # A vendor's precompiled library, which many designs never use.
            session.transcript.warning(f"{folder} is outside the workspace; not mapped.")
        else:
            session.libraries.map(name, folder, session.controls.ini_path)
    elif "c" not in options:
        pairs = session.libraries.mapping.items()
        return "\n".join(f'"{name}" maps to directory {folder}.' for name, folder in pairs)
    return None


@command("vdel")
def vdel(session: Session, words: list[str]) -> None:
    options = CommandOptions(words, "all verbose", "lib modelsimini")
    if "all" not in options or len(options.positional) > 1:
        raise usage("vdel [-lib LIBRARY] -all")
    read_settings(session, options)
    name = options.get("lib", [*options.positional, "work"][0])
    session.libraries.check_mappings(session.controls.ini_path, name)
    session.libraries.get(name).delete()
    session.build.invalidate()


@command("vdir")
def vdir(session: Session, words: list[str]) -> Result:
    name = _options(session, words, "", "lib").get("lib", "work")
    session.libraries.check_mappings(session.controls.ini_path, name)
    library = session.libraries.get(name)
    return "\n".join(f"ENTITY {unit}" for unit in session.build.units(library))
