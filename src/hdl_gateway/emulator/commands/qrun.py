"""`qrun`: the steps of `vcom`, `vopt` and `vsim`, in one call or in several."""

from dataclasses import replace

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.commands.compiling import compile_files
from hdl_gateway.emulator.commands.libraries import vdel
from hdl_gateway.emulator.commands.loading import SECTIONS, load, target_of
from hdl_gateway.emulator.commands.scripting import do_text
from hdl_gateway.emulator.commands.table import command
from hdl_gateway.emulator.compile.libraries import LoadRequest
from hdl_gateway.emulator.session import Session
from hdl_gateway.emulator.tcl.interpreter import UnwindError
from hdl_gateway.emulator.tcl.options import CommandOptions
from hdl_gateway.emulator.tcl.tool_options import STANDARDS, expand_lists, tool_options

_STEPS = ("compile", "optimize", "simulate")
# Under this name, which no top level can have, a library keeps the options of the earlier steps.
_EARLIER = "(qrun)"


@command("qrun")
def qrun(session: Session, words: list[str]) -> None:
    words, groups = _without_libraries(expand_lists(session, words))
    searched = [word for group in groups for word in ("-L", group[0])]
    options = tool_options(session, [*words, *searched], "vcom", *SECTIONS)
    steps = [step for step in _STEPS if step in options] or _STEPS
    work = options.get("work", "work")
    if "clean" in options:
        vdel(session, ["-lib", work, "-all", *_same_ini(session)])
        session.libraries.qrun_work = "work"
        if not ("top" in options or groups or options.positional):
            return
    library = session.libraries.get(work)
    made_as = f"{options.get('outdir', 'qrun.out')} {options.get('snapshot', 'qrun_opt')}"
    earlier = library.optimised(_EARLIER)
    has_compiled = bool(groups or options.positional) and steps != ["simulate"]
    is_other_folder = earlier and earlier.made_as.split()[:1] not in ([], made_as.split()[:1])
    if has_compiled:
        _compile(session, options, groups, work)
    elif earlier and is_other_folder:
        raise _other_build(earlier)
    elif steps == ["simulate"] or (steps != ["compile"] and "top" not in options):
        _check_library(session, options)
    if steps == ["compile"]:
        earlier = _after_compiling(options, work, None if is_other_folder else earlier)
        made_as = earlier.made_as if earlier.unit else made_as
    elif has_compiled:
        earlier = None if "top" in options else _after_compiling(options, work, None)
    tops = options.all("top") or _tops(session, work, earlier)
    if steps == ["simulate"]:
        if earlier and earlier.unit and earlier.made_as != made_as:
            raise _other_build(earlier)
    elif steps != ["compile"]:
        # Optimising starts afresh, but for the libraries.
        libraries = earlier and replace(earlier, unit="")
        session.build.home_of(earlier := target_of(session, options, tops, libraries))
        session.libraries.qrun_work = work
    if earlier and steps != ["simulate"]:
        library.create()
        library.set_optimised(_EARLIER, replace(earlier, made_as=made_as))
    if "simulate" in steps and load(session, options, tops, earlier):
        _run_scripts(session, options)


def _without_libraries(words: list[str]) -> tuple[list[str], list[list[str]]]:
    """The other words, and those of each `-makelib`."""
    groups: list[list[str]] = []
    while "-makelib" in words:
        start = words.index("-makelib")
        ends = (at for at in range(start, len(words)) if words[at] in ("-end", "-endlib"))
        end = next(ends, len(words))
        groups += filter(None, [words[start + 1 : end]])
        del words[start : end + 1]
    return ["-L" if word == "-reflib" else word for word in words], groups


def _same_ini(session: Session) -> list[str]:
    return ["-modelsimini", str(path)] if (path := session.controls.ini_path) else []


def _compile(session: Session, options: CommandOptions, groups: list[list[str]], work: str) -> None:
    shared = [f"-{each}" for each in (*STANDARDS, "nopsl") if each in options]
    shared += _same_ini(session)
    for library, *group in groups:
        compile_files(session, tool_options(session, [*shared, *group], "vcom"), library)
    if options.positional:
        compile_files(session, options, work)


def _after_compiling(
    options: CommandOptions, work: str, earlier: LoadRequest | None
) -> LoadRequest:
    """Compiling adds libraries to a build, and leaves its top level and generics."""
    kept = earlier or LoadRequest(work, "", "", {}, [])
    own = _top_of(kept)
    if options.get("top", own).lower().removeprefix(f"{kept.library.lower()}.") != own:
        kept = LoadRequest(work, "", "", {}, kept.searched, searched_first=kept.searched_first)
    return replace(
        kept,
        searched=list(dict.fromkeys([*options.all("L"), *kept.searched])),
        searched_first=list(dict.fromkeys([*options.all("Lf"), *kept.searched_first])),
    )


def _check_library(session: Session, options: CommandOptions) -> None:
    last = session.libraries.qrun_work
    if "work" not in options and last.lower() != "work":
        raise GatewayError(f"The last build of qrun had -work {last}. Give -work at each step.")


def _top_of(request: LoadRequest) -> str:
    return request.unit + f"({request.architecture})" * bool(request.architecture)


def _tops(session: Session, work: str, earlier: LoadRequest | None) -> list[str]:
    if not (earlier and earlier.unit):
        return session.build.units(session.libraries.get(work))
    return [_top_of(earlier)]


def _other_build(earlier: LoadRequest) -> GatewayError:
    return GatewayError(
        f"The emulator keeps one build of qrun, and the last had the -outdir and -snapshot "
        f"{earlier.made_as}. Give these, or compile again."
    )


def _run_scripts(session: Session, options: CommandOptions) -> None:
    is_interactive = "gui" in options or "visualizer" in options
    try:
        for script in options.all("do") or ([] if is_interactive else ["run -all"]):
            do_text(session, script)
    except (UnwindError, GatewayError):
        # `source` makes an error of the unwinding of `quit`, and a `catch` leaves nothing of it.
        if not session.is_batch or session.exit_code != 0:
            raise
    if session.is_batch and session.exit_code == 0:
        # qrun is a program of its own, so its `quit` does not end the script that called it.
        session.exit_code, session.is_code_given = None, False
        session.tcl.rearm()
        session.scripts.show_frame()
        session.unload()
