"""The three kinds of host: one at a fixed address, a local Visualizer, and our own emulator."""

import asyncio
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hdl_gateway.core.errors import GatewayError, SetupError
from hdl_gateway.core.workspace import Workspace, claim, prune
from hdl_gateway.live.link.discovery import CFG_NAME, CfgFile
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.toolchain.process import child_options, find_program, kill_tree
from hdl_gateway.vcc.client import Endpoint, VccConnection

_POLL_S = 0.02
_LOGS_KEPT = 10
_LOG_TAIL_BYTES = 3000
MAX_TRANSCRIPT_BYTES = 64 * 2**20
_COMPLAINT = re.compile(r"error|fatal|unable to|cannot", re.IGNORECASE)


class Host(ABC):
    # What the user can do when it does not answer.
    advice: str
    # Its working folder, if it is known to share our files.
    folder: Path | None = None

    @abstractmethod
    def endpoint(self) -> Endpoint: ...

    def explain_refusal(self, endpoint: Endpoint) -> str:
        return f"nothing listens at {endpoint}"

    @property
    def can_start(self) -> bool:
        return False

    @property
    def has_exited(self) -> bool:
        """We started it and saw it end, so waiting for it is pointless."""
        return False

    async def start(self) -> str:
        """Returns, once it listens, a notice for the user."""
        raise SetupError(self.advice)

    async def aclose(self) -> None:
        return


class FixedHost(Host):
    advice = "Check that it is running, and that VCC_TARGETS has its address."

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def endpoint(self) -> Endpoint:
        return self._endpoint


class _LaunchedHost(Host):
    """A host that announces itself in a cfg file, and that we may start."""

    def __init__(self, workspace: Workspace, settings: VccSettings, cfg: CfgFile) -> None:
        self.cfg = cfg
        self._workspace = workspace
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def endpoint(self) -> Endpoint:
        return self.cfg.read()

    def explain_refusal(self, endpoint: Endpoint) -> str:
        return f"{self.cfg.path} is stale, as nothing listens at {endpoint}"

    @property
    def _is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def _launch(self, name: str, words: Sequence[str], options: dict[str, Any]) -> str:
        """Starts the program and waits until it listens. Returns the path of its log."""
        logs = self._workspace.state_dir("simulators")
        prune(logs, _LOGS_KEPT)
        with (path := claim(logs / f"{secrets.token_hex(4)}.log")).open("ab") as log:
            try:
                self._process = subprocess.Popen(
                    words,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    **options,
                )
            except OSError as error:
                raise SetupError(f"{name} could not be started: {error}") from None
        try:
            await self._until_listening(name, self._process, path)
        except BaseException:
            await self._kill()
            raise
        return self._workspace.relative(path)

    async def _until_listening(
        self, name: str, process: subprocess.Popen[bytes], log: Path
    ) -> None:
        limit_s = self._settings.launch_timeout_s
        try:
            async with asyncio.timeout(limit_s):
                while not await self._is_listening():
                    status = process.poll()
                    # A wrapper script may leave with status 0 once the real program has started.
                    if status or (status == 0 and _COMPLAINT.search(_tail(log))):
                        raise SetupError(f"{name} exited with status {status}. {_printed(log)}")
                    await asyncio.sleep(_POLL_S)
        except TimeoutError:
            raise SetupError(
                f"{name} announced no open port in {self.cfg.path} within {limit_s:g} s "
                f"(VCC_LAUNCH_TIMEOUT_S) and was stopped. {_printed(log)}"
            ) from None

    async def _is_listening(self) -> bool:
        # The cfg may be missing, half written, or left over from an earlier session.
        with suppress(GatewayError, OSError):
            (await VccConnection.open(self.endpoint())).close()
            return True
        return False

    async def _kill(self) -> None:
        if self._process:
            if self._is_alive:
                kill_tree(self._process.pid)
            await asyncio.to_thread(self._process.wait)


class LocalVisualizer(_LaunchedHost):
    """Once it listens it outlives the gateway, since its session may hold hours of work."""

    def __init__(self, workspace: Workspace, settings: VccSettings) -> None:
        self.folder = workspace.root / (settings.work_dir or Path()).expanduser()
        place = workspace.root / (settings.cfg_file or self.folder).expanduser()
        super().__init__(workspace, settings, CfgFile(place))
        self.advice = (
            f"Start Visualizer or `hdl-gateway emulate` in {self.folder}, or set "
            "VCC_VISUALIZER_BIN to have it launched. With no VCC_ setting and no cfg file, "
            "the gateway starts the emulator."
        )

    @property
    def is_expected(self) -> bool:
        """Whether the user has, or asked for, a simulator of their own."""
        settings = self._settings
        is_configured = bool(settings.work_dir or settings.cfg_file)
        return is_configured or self.cfg.path.exists() or self.can_start

    @property
    def can_start(self) -> bool:
        is_named = "visualizer_bin" in self._settings.model_fields_set
        return not self._is_alive and (is_named or bool(shutil.which(self._program)))

    @property
    def _program(self) -> str:
        return self._settings.visualizer_bin

    async def start(self) -> str:
        program = Path(find_program(self._program, "Correct VCC_VISUALIZER_BIN.")).absolute()
        words = [str(program)]
        if self._settings.cfg_file:
            words += ["-vccfile", str(self.cfg.place)]
        options = child_options()
        options.pop("preexec_fn", None)
        log = await self._launch(program.name, words, options)
        return (
            f"No Visualizer was running, so {program} was launched; its output is in {log}. "
            "It stays open when the gateway exits. Load a design with vcc_load."
        )


class PrivateEmulator(_LaunchedHost):
    """An emulator for this gateway alone. Its cfg is hidden, so that no other finds it."""

    advice = "Its output is in .hdl-gateway/simulators."

    def __init__(
        self, workspace: Workspace, settings: VccSettings, notice: str, flags: Sequence[str] = ()
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="hdl-gateway-")
        super().__init__(workspace, settings, CfgFile(Path(self._scratch.name, CFG_NAME)))
        self.folder = workspace.root
        self._notice = notice
        self._flags = flags
        self._is_closed = False
        self._trimming: asyncio.TimerHandle | None = None

    @property
    def can_start(self) -> bool:
        return not self._is_alive and not self._is_closed

    @property
    def has_exited(self) -> bool:
        return not self._is_alive

    async def start(self) -> str:
        self.cfg.place.unlink(missing_ok=True)
        words = [sys.executable, "-P", "-m", "hdl_gateway", "emulate"]
        words += ["--stay", "-vccfile", str(self.cfg.place), *self._flags]
        log = await self._launch("The emulator", words, child_options())
        self._trim(self._workspace.root / log)
        return f"{self._notice} Its transcript is in {log}."

    def _trim(self, log: Path) -> None:
        """A design that reports on every clock would fill the disk."""
        if self._trimming:
            self._trimming.cancel()
        with suppress(OSError):
            if log.stat().st_size > MAX_TRANSCRIPT_BYTES:
                log.write_text("# The transcript was over its limit, and begins anew here.\n")
        self._trimming = asyncio.get_running_loop().call_later(1, self._trim, log)

    async def aclose(self) -> None:
        self._is_closed = True
        if self._trimming:
            self._trimming.cancel()
        if self._process and self._is_alive:
            # Asked first, so that it removes its recordings.
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, 1.5)
        await self._kill()
        self._scratch.cleanup()


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_TAIL_BYTES, 0))
        return file.read().decode(errors="replace").strip()


def _printed(log: Path) -> str:
    return f"It printed:\n{text}" if (text := _tail(log)) else "It printed nothing."
