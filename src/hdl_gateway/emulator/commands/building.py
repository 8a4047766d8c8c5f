"""Libraries, compiling and loading."""

import codecs
import glob
import os
import re
import shlex
import time
from dataclasses import replace
from pathlib import Path

from hdl_gateway.emulator.build import CompileError
from hdl_gateway.emulator.commands.files import find_file
from hdl_gateway.emulator.commands.scripting import do_text
from hdl_gateway.emulator.commands.table import command, usage
from hdl_gateway.emulator.interpreter import Result
from hdl_gateway.emulator.libraries import Target
from hdl_gateway.emulator.options import Options, join_units
from hdl_gateway.emulator.scripts import MAX_NESTING, read_script
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.sources import Source
from hdl_gateway.errors import GatewayError, excerpt
from hdl_gateway.hdl.source import bare_code

MAX_SOURCE_BYTES = 64 * 2**20

_STANDARDS = ("87", "93", "2002", "2008", "2019")
_VERILOG = (".v", ".sv", ".vo", ".svo", ".vh", ".svh", ".vp")
# All three tools' options that take a value, so that the value is not taken for a file or a unit.
_VALUED = (
    "work lib L Lf o t do l logfile wlf onfinish top designfile modelsimini ini suppress warning "
    "error fatal note nowarn msglimit msgmode displaymsgmode timescale sv_seed reportprogress "
    "coveropt testname coverstore assertfile cover errorfile title view outdir vccport vccfile "
    "default_radix ucdb"
)
# Leaving these out would change what the design does.
_REFUSED = re.compile(r"-(sdf(min|typ|max)|pli|foreign|sv_lib|restore|just|skip|pslfile)$")
_TOP = re.compile(r"(?:([^.()]+)\.)?(\w+)(?:\((\w+)\))?")
_RESOLUTION = re.compile(r"(1|10|100)? ?(fs|ps|ns|us|ms|sec)")


def _options(session: Session, words: list[str], flags: str = "") -> Options:
    words = join_units(filter(None, _expand_lists(session, words, 0)))
    options = Options(words, f"{' '.join(_STANDARDS)} {flags}", _VALUED, is_open=True)
    if refused := next(filter(_REFUSED.match, options.unknown), None):
        raise GatewayError(f"The emulator cannot do what {refused} asks for.")
    return options


def _expand_lists(session: Session, words: list[str], depth: int) -> list[str]:
    """Puts the contents of each `-f FILE` in its place."""
    if depth > MAX_NESTING:
        raise GatewayError(f"File lists include each other more than {MAX_NESTING} deep.")
    expanded: list[str] = []
    rest = iter(words)
    for word in rest:
        if word not in ("-f", "-F", "-file"):
            expanded.append(word)
            continue
        path = find_file(session, next(rest, ""))
        text = re.sub(r"(?s:/\*\s.*?\*/)|(?<!\S)//.*", "", read_script(path)).replace("\\\n", " ")
        try:
            items = shlex.split(_with_environment(session, text).replace("\\", "/"), comments=True)
        except ValueError as error:
            raise GatewayError(f"{path.name}: {error}.") from None
        if word == "-F":
            items = [str(path.parent / each) if "." in each else each for each in items]
        expanded += _expand_lists(session, items, depth + 1)
    return expanded


def _with_environment(session: Session, text: str) -> str:
    return re.sub(
        r"\$[{(]?(\w+)[})]?", lambda name: session.tcl.get(f"env({name[1]})") or name[0], text
    )


@command("vlib")
def vlib(session: Session, words: list[str]) -> None:
    folders = Options(words, valued="type format", is_open=True).positional
    if len(folders) != 1:
        raise usage("vlib FOLDER")
    session.libraries.at(folders[0]).create()


@command("vmap")
def vmap(session: Session, words: list[str]) -> Result:
    options = Options(words, "del c", "modelsimini", is_open=True)
    if "del" in options:
        for name in options.positional:
            session.libraries.map(name, None)
    elif len(options.positional) == 2:
        name, folder = options.positional
        try:
            session.libraries.at(folder)
        except GatewayError:
            # A vendor's precompiled library, which many designs never use.
            session.transcript.write(f"** Warning: {folder} is outside the workspace; not mapped.")
        else:
            session.libraries.map(name, folder)
    elif "c" not in options:
        pairs = session.libraries.mapping.items()
        return "\n".join(f'"{name}" maps to directory {folder}.' for name, folder in pairs)
    return None


@command("vdel")
def vdel(session: Session, words: list[str]) -> None:
    options = Options(words, "all verbose", "lib modelsimini")
    if "all" not in options or len(options.positional) > 1:
        raise usage("vdel [-lib LIBRARY] -all")
    session.libraries.get(options.get("lib", "".join(options.positional) or "work")).delete()
    session.build.invalidate()


@command("vdir")
def vdir(session: Session, words: list[str]) -> Result:
    library = session.libraries.get(Options(words, "", "lib", is_open=True).get("lib", "work"))
    return "\n".join(f"ENTITY {unit}" for unit in session.build.units(library))


@command("vlog", "sccom")
def vlog(session: Session, words: list[str]) -> None:
    session.transcript.has_failed = True
    raise GatewayError(
        "The emulator simulates VHDL only: GHDL cannot compile Verilog, SystemVerilog or SystemC. "
        "Use a licensed host for mixed designs."
    )


@command("vcom")
def vcom(session: Session, words: list[str]) -> None:
    options = _options(session, words, "quiet")
    if not options.positional:
        raise usage("vcom [-93|-2002|-2008] [-work LIBRARY] FILE...")
    _compile(session, options, options.get("work", "work"))


def _compile(session: Session, options: Options, library: str) -> None:
    standard = options.among(_STANDARDS)
    try:
        sources = [
            _source(session, path, needs_2008=standard in ("2008", "2019"))
            for pattern in options.positional
            for path in _files(session, _with_environment(session, pattern))
        ]
        for source in [] if "quiet" in options else sources:
            session.transcript.write(f"-- Compiling {source.origin}")
        # GHDL refuses a file with only comments, which Questa lets pass.
        sources = [source for source in sources if bare_code(source.text).strip()]
        if not sources:
            return
        warnings = session.build.compile(
            session.libraries.get(library), sources, may_be_2008=standard in (None, "2002")
        )
    except GatewayError as error:
        session.transcript.has_failed = True
        if not isinstance(error, CompileError):
            raise
        session.transcript.compiler_output(str(error))
        raise GatewayError(f"vcom failed.\n{excerpt(str(error).strip(), 6000)}") from None
    if warnings:
        session.transcript.compiler_output(warnings)
        session.transcript.write(warnings)


def _files(session: Session, pattern: str) -> list[Path]:
    if "*" in pattern or "?" in pattern:
        for base in filter(None, (Path.cwd(), session.scripts.folder)):
            session.workspace.resolve(os.path.dirname(pattern), base)  # noqa: PTH120
            if names := sorted(glob.glob(pattern, root_dir=base)):  # noqa: PTH207
                return [session.workspace.resolve(name, base) for name in names]
    return [find_file(session, pattern)]


def _source(session: Session, path: Path, *, needs_2008: bool) -> Source:
    if path.suffix.lower() in _VERILOG:
        vlog(session, [])
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise GatewayError(f"{path.name} is over the limit of {MAX_SOURCE_BYTES >> 20} MB.")
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return Source(session.workspace.relative(path), text, needs_2008, time.time_ns())


def _target(session: Session, options: Options, tops: list[str]) -> Target:
    if len(tops) != 1 or not (top := _TOP.fullmatch(tops[0])):
        named = f", not {excerpt(' '.join(tops))}" if tops else ""
        raise GatewayError(f"Name one top level, as [library.]entity[(architecture)]{named}.")
    library = top[1] or options.get("lib", options.get("work", "work"))
    target = session.libraries.get(library).optimised(top[2]) or Target(
        library, top[2].lower(), (top[3] or "").lower(), {}, []
    )
    words = options.unknown[:]
    for word in options.unknown:
        if word.startswith("-voptargs="):
            words += session.tcl.split(word.partition("=")[2].strip('"'))
    generics = dict(target.generics)
    for word in words:
        name, has_value, value = word[2:].partition("=")
        if word[:2] in ("-g", "-G") and has_value:
            *scope, generic = name.lower().strip("/").split("/")
            if scope not in ([], [target.unit]):
                raise GatewayError(f"GHDL can set only the top level's generics, not {name}.")
            is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
            generics[generic] = value[1:-1] if is_quoted else value
    searched = [*target.searched, *options.all("L"), *options.all("Lf")]
    return replace(target, generics=generics, searched=searched)


@command("vopt")
def vopt(session: Session, words: list[str]) -> None:
    options = _options(session, words)
    target = _target(session, options, options.positional)
    home = session.build.home_of(target)
    if name := options.get("o"):
        output = session.libraries.get(options.get("work", "work"))
        for library in (output, home):
            library.create()
            library.set_optimised(name, target)


@command("vsim")
def vsim(session: Session, words: list[str]) -> Result:
    options = _options(session, words, "version")
    if "version" in options:
        return "hdl-gateway emulator of vsim"
    if options.positional or "do" not in options:
        _load(session, options, options.positional)
    for script in options.all("do"):
        do_text(session, script)
    return None


def _load(session: Session, options: Options, tops: list[str]) -> None:
    if session.is_running:
        raise GatewayError("The body of a `when` cannot load a design.")
    session.unload()
    resolution = _RESOLUTION.fullmatch(options.get("t", "ns").lower().replace("default", "ns"))
    if not resolution:
        raise GatewayError(f"{excerpt(options.get('t'))!r} is not a resolution, such as 1ps.")
    target = _target(session, options, tops)
    if log := options.get("l", options.get("logfile")):
        session.transcript.log_to(session.workspace.resolve(log, Path.cwd()))
    session.resolution = (resolution[1] or "1") + resolution[2]
    session.exits_on_finish = options.get("onfinish") == "exit"
    session.load(target)


@command("qrun")
def qrun(session: Session, words: list[str]) -> None:
    words = _expand_lists(session, words, 0)
    groups: list[list[str]] = []
    while "-makelib" in words:
        start = words.index("-makelib")
        ends = (at for at in range(start, len(words)) if words[at] in ("-end", "-endlib"))
        end = next(ends, len(words))
        groups.append(words[start + 1 : end])
        del words[start : end + 1]
    options = _options(session, words, "quiet compile optimize simulate clean gui visualizer")
    work = options.get("work", "work")
    if "clean" in options:
        vdel(session, ["-lib", work, "-all"])
    if "simulate" not in options:
        standard = [f"-{each}" for each in _STANDARDS if each in options]
        for library, *group in filter(None, groups):
            _compile(session, _options(session, [*standard, *group], "quiet"), library)
        if options.positional:
            _compile(session, options, work)
    if "compile" in options or "optimize" in options:
        return
    if "top" not in options and "clean" in options and not (groups or options.positional):
        return
    searched = [word for group in filter(None, groups) for word in ("-L", group[0])]
    options = _options(session, [*words, *searched], "gui visualizer")
    _load(session, options, options.all("top") or session.build.units(session.libraries.get(work)))
    is_interactive = "gui" in options or "visualizer" in options
    for script in options.all("do") or ([] if is_interactive else ["run -all"]):
        do_text(session, script)
