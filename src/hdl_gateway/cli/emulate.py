import argparse
import json
from pathlib import Path

from hdl_gateway.core.errors import SetupError
from hdl_gateway.core.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-do", action="append", default=[], metavar="FILE_OR_TCL", help="what to run at the start"
    )
    parser.add_argument(
        "-c", "-batch", action="store_true", help="run the script, and exit with its status"
    )
    parser.add_argument("-l", "-logfile", type=Path, metavar="FILE", help="copy the transcript")
    parser.add_argument("-vccport", type=int, default=0, metavar="N", help="default: a free port")
    parser.add_argument(
        "-vccfile",
        type=Path,
        default=Path(".visualizer/vccserver.cfg"),
        metavar="PATH",
        help="the file, or the folder for it, that tells clients the port",
    )
    parser.add_argument(
        "--bind", default="127.0.0.1", metavar="ADDRESS", help="whoever reaches it can run code"
    )
    parser.add_argument(
        "--strict", action="store_true", help="no extensions, and the real tool's awkward replies"
    )
    parser.add_argument(
        "--stay", action="store_true", help="`quit` ends only the script, and the server goes on"
    )
    parser.add_argument("--allow-exec", action="store_true", help="allow exec, pipes and sockets")
    parser.add_argument(
        "--workspace",
        type=Path,
        metavar="FOLDER",
        help="what scripts may read and write; default: this folder, or with -c its git checkout",
    )
    parser.add_argument(
        "--design",
        type=Path,
        metavar="FILE",
        help='load what is already analysed: JSON with a GHDL "command", its "cwd" and "env"',
    )


def run(arguments: argparse.Namespace) -> int:
    from hdl_gateway.emulator.main import EmulatorArguments, run_batch, serve
    from hdl_gateway.ghdl.command import Launch

    design = None
    if arguments.design:
        try:
            design = Launch.from_data(json.loads(arguments.design.read_bytes()))
        except (ValueError, KeyError, TypeError) as error:
            raise SetupError(f"{arguments.design} does not describe a design: {error!r}") from None
    if arguments.c and not arguments.do:
        raise SetupError("-c needs something to run: give -do FILE_OR_TCL.")
    # In CI a script in sim/ usually compiles ../src.
    folders = [Path.cwd(), *Path.cwd().parents] if arguments.c else []
    checkout = next((folder for folder in folders if (folder / ".git").exists()), Path.cwd())
    start = EmulatorArguments(
        Workspace(arguments.workspace or checkout),
        arguments.do,
        design,
        arguments.l,
        arguments.strict,
        arguments.allow_exec,
        arguments.stay and not arguments.c,
    )
    if arguments.c:
        return run_batch(start)
    cfg = arguments.vccfile.absolute()
    cfg_file = cfg / "vccserver.cfg" if cfg.is_dir() or not cfg.suffix else cfg
    return serve(start, arguments.bind, arguments.vccport, cfg_file)
