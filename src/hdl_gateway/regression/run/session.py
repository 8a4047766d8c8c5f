"""One run of the project's script in a worker process, as the gateway sees it."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path

from hdl_gateway.core.errors import DesignError, GatewayError, SetupError, UserScriptError, excerpt
from hdl_gateway.core.workspace import unlinked
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.ghdl.runtime.bridge import recorder
from hdl_gateway.hdl.diagnostics import Diagnostic
from hdl_gateway.regression.project.freshness import sets_folder
from hdl_gateway.regression.project.model import CACHE_FORMAT, Model
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.project.selection import warnings_of
from hdl_gateway.regression.report.logs import raw_end, read_end
from hdl_gateway.regression.report.results import WaveformFormat
from hdl_gateway.regression.worker.channel import MARK
from hdl_gateway.toolchain import process

MAX_DIAGNOSTICS = 30
WORKER = Path(__file__).parents[1] / "worker" / "__main__.py"
_MAX_MESSAGE_BYTES = 2**29
_CONSOLE_WINDOW_BYTES = 2**20
# Long enough for a reply to leave, and for a command-line run to end without a spare.
_SPARE_DELAY_S = 0.01
_FLAGS = {"describe": ["--list"], "compile": ["--compile"], "elaborate": ["--elaborate"]}
_VUNIT_CHATTER = re.compile(
    r"^Compiling into .* (passed|skipped)\n|^=== Command used.*\n.*\n", re.M
)

# "prepare" stops each test just short of starting GHDL.
Mode = Literal["describe", "compile", "elaborate", "run", "prepare"]


class CompileError(DesignError):
    pass


class ScriptError(UserScriptError):
    """The run script ended badly."""

    # The one that ended it, if any did.
    signal: int | None = None


class NotRerunError(SetupError):
    """A rerun was not made, as it could have changed the user's files."""


def new_seed() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Options:
    mode: Mode = "run"
    # For Python's `random`.
    script_seed: str = field(default_factory=new_seed)
    threads: int = 1
    test_timeout_s: float | None = None
    waveform_format: WaveformFormat | None = None
    verbose: bool = False
    # A folder for the tests' output that leaves the last run's logs alone.
    test_output: Path | None = None
    # Set for a rerun: the folder that takes its changes to the user's files.
    overlay: Path | None = None
    # Whether to find out what each test reads.
    watches: bool = True


@dataclass(frozen=True)
class Compilation:
    # How many files needed it.
    count: int
    diagnostics: list[Diagnostic]
    warnings: list[str]


class Workers:
    """Starts workers, and keeps one in reserve that has loaded most of what VUnit needs."""

    def __init__(self) -> None:
        self._spare: tuple[object, asyncio.subprocess.Process] | None = None
        self._refill: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def session(
        self, site: ProjectPaths, build: Path, options: Options
    ) -> AsyncIterator["WorkerSession"]:
        """Runs the script as far as VUnit's `main`. Nobody else may be using `build`."""
        worker = await self._take_spare(site) or await _start(site)
        try:
            session = WorkerSession(site, build, options, worker)
            if not await session.begin():
                await process.stop(worker)
                worker = await _start(site)
                session = WorkerSession(site, build, options, worker)
                await session.begin()
            yield session
        finally:
            await process.stop(worker)
            if not self._spare and (not self._refill or self._refill.done()):
                self._refill = asyncio.create_task(self._start_spare(site))

    async def _start_spare(self, site: ProjectPaths) -> None:
        await asyncio.sleep(_SPARE_DELAY_S)
        with suppress(GatewayError):
            self._spare = (_kind(site), await _start(site, "--spare"))

    async def _take_spare(self, site: ProjectPaths) -> asyncio.subprocess.Process | None:
        if not self._spare:
            return None
        (kind, worker), self._spare = self._spare, None
        if kind == _kind(site) and worker.returncode is None:
            return worker
        await process.stop(worker)
        return None

    async def aclose(self) -> None:
        if self._refill:
            self._refill.cancel()
            await asyncio.wait([self._refill])
        if self._spare:
            (_, worker), self._spare = self._spare, None
            await process.stop(worker)


def _kind(site: ProjectPaths) -> object:
    return site.python, site.environment, site.context(["*"])


async def _start(site: ProjectPaths, *flags: str) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    return await process.start(
        [site.python, WORKER, *flags],
        cwd=site.folder,
        env=site.environment,
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.STDOUT,
        limit=_MAX_MESSAGE_BYTES,
    )


class WorkerSession:
    model: Model

    def __init__(
        self, site: ProjectPaths, build: Path, options: Options, worker: asyncio.subprocess.Process
    ) -> None:
        self._site = site
        self._build = build
        self._options = options
        self._worker = worker
        self._console = console_of(build)
        self._noise = b""
        # False if a source was edited between the script's reading it and the compiler's.
        self.is_true_to_model = True
        self.overlay = None if site.settings.unguarded_reruns else options.overlay

    async def begin(self) -> bool:
        """Reads the model. False if the worker is older than its Python installation."""
        site, options = self._site, self._options
        _refuse_links(self._build)
        self._console.unlink(missing_ok=True)
        if options.mode != "describe":
            _compiled_marker(self._build).unlink(missing_ok=True)
            _written_file(self._build).unlink(missing_ok=True)
        flags = [*_FLAGS.get(options.mode, []), "--verbose" if options.verbose else "--quiet"]
        self._send(
            **asdict(options)
            | {"overlay": self.overlay, "watches": options.watches and site.settings.watch},
            may_watch=site.settings.watch,
            input_sets=sets_folder(site),
            written=_written_file(self._build),
            format=CACHE_FORMAT,
            recorder=recorder() if options.waveform_format else None,
            folder=site.folder,
            script=site.script,
            arguments=[*site.arguments, "--output-path", self._build, *flags],
            output=self._build,
            console=self._console,
            state=site.state,
            shared_cache=user_cache_path("hdl-gateway") / "vunit",
        )
        event, fields = await self.next_event()
        if event == "outdated":
            return False
        if event != "model":
            await self.finish()
            raise self._script_error("ended without calling VUnit's main()")
        self.model = Model.model_validate_json(fields)
        self.model.inputs.seal(site)
        return True

    def choose(self, tests: Sequence[str], seeds: Mapping[str, str]) -> None:
        self._send(tests=tests, seeds=seeds)

    async def compiled(self) -> Compilation:
        event, fields = await self.next_event()
        console = _VUNIT_CHATTER.sub("", read_end(self._console, _CONSOLE_WINDOW_BYTES))
        diagnostics = own_diagnostics(console, self.model, self._site)
        if event == "compile_failed":
            raise compile_error("Compilation", diagnostics, console)
        if event != "compiled":
            await self.finish()
            raise self._script_error("ended before VUnit had compiled")
        outcome = json.loads(fields)
        if outcome["count"] and await self._was_edited():
            self.is_true_to_model = False
            (self._build / "ledger.json").unlink(missing_ok=True)
        elif outcome["is_whole"]:
            _compiled_marker(self._build).write_text(self.model.build_digest)
        return Compilation(
            outcome["count"], diagnostics, warnings_of(self.model, outcome["warnings"])
        )

    async def _was_edited(self) -> bool:
        edits = await asyncio.to_thread(self.model.inputs.edits, self._site, strictly=True)
        return any(str(file.path) in edits for file in self.model.files)

    async def next_event(self) -> tuple[str, bytes]:
        """Its name, which is empty at the end, and its fields as JSON."""
        assert self._worker.stdout
        while line := await self._worker.stdout.readline():
            noise, mark, message = line.partition(MARK)
            self._noise = (self._noise + noise)[-_CONSOLE_WINDOW_BYTES:]
            if mark:
                event, _, fields = message.partition(b" ")
                if event == b"refused":
                    raise SetupError(json.loads(fields)["message"], output=self._output())
                if event == b"not_rerun":
                    raise NotRerunError(json.loads(fields)["message"])
                return event.decode(), fields
        return "", b""

    async def finish(self) -> None:
        """Lets the script run to its end, and raises if it ends badly."""
        while (await self.next_event())[0]:
            pass
        if status := await self._worker.wait():
            error = self._script_error(f"failed with status {status}")
            error.signal = -status if status < 0 else None
            raise error

    def _script_error(self, what: str) -> ScriptError:
        output = self._output()
        last = excerpt(output.rpartition("\n")[2], 500)
        site = self._site
        message = f"{site.workspace.relative(site.script)} {what}" + (f": {last}" if last else ".")
        if site.script.parent != site.folder:
            message += (
                f"\nIt ran in {site.folder}; if it expects to run in its own folder, set "
                "VUNIT_MCP_PROJECT_DIR."
            )
        return ScriptError(message, output=output)

    def _output(self) -> str:
        console = read_end(self._console, _CONSOLE_WINDOW_BYTES)
        return raw_end(self._noise.decode(errors="replace") + console)

    def _send(self, **fields: Any) -> None:
        assert self._worker.stdin
        self._worker.stdin.write(json.dumps(fields, default=str).encode() + b"\n")


def _refuse_links(build: Path) -> None:
    """VUnit empties its folders there, and would follow a link to do so."""
    unlinked(build)
    for pattern in ("*", "*/libraries", "*/libraries/*"):
        for link in filter(Path.is_symlink, build.glob(pattern)):
            unlinked(link)


def console_of(build: Path) -> Path:
    """All that the script printed in its last run. Beside `build`, which VUnit may wipe."""
    return build.with_name(f"{build.name}.log")


def is_compiled(model: Model, build: Path) -> bool:
    try:
        return _compiled_marker(build).read_text() == model.build_digest
    except FileNotFoundError:
        return False


def written_by_tests(build: Path) -> set[str] | None:
    """By the last run in `build`, outside each test's own folder. None if that is not known."""
    try:
        return set(json.loads(_written_file(build).read_bytes()))
    except (OSError, ValueError):
        return None


def _written_file(build: Path) -> Path:
    return build / "written.json"


def _compiled_marker(build: Path) -> Path:
    return build / "compiled"


def own_diagnostics(output: str, model: Model, site: ProjectPaths) -> list[Diagnostic]:
    """With the user's files for preprocessed copies, and without warnings on VUnit's own."""
    files = {str(file.compiled_path): file for file in model.files}
    found = []
    for each in dict.fromkeys(parse_diagnostics(output)):
        file = files.get(each.file)
        if each.severity == "error" or not (file and file.is_builtin):
            path = site.workspace.relative(file.path if file else each.file)
            message = excerpt(each.message, 400)
            found.append(Diagnostic(path, each.line, each.column, each.severity, message))
    return sorted(found, key=lambda each: each.severity != "error")


def compile_error(step: str, diagnostics: Sequence[Diagnostic], output: str) -> CompileError:
    listed = diagnostics[:MAX_DIAGNOSTICS]
    if not diagnostics or diagnostics[0].severity != "error":
        message = f'{step} failed; "output" says why.'
        return CompileError(message, diagnostics=listed, output=raw_end(output))
    first = diagnostics[0]
    return CompileError(
        f"{step} failed. {first.file}:{first.line}:{first.column}: {first.message}",
        diagnostics=listed,
        total_diagnostics=len(diagnostics),
    )
