"""Has GHDL record a test through the gateway's recorder, or by itself where that cannot start."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vunit.ostools import Process
from vunit.test.runner import ThreadLocalOutput

from .patching import around
from .simulation import current

FLAGS = {"ghw": "--wave=", "vcd": "--vcd=", "fst": "--fst="}

# The other end of these is in ghdl/runtime/model.py.
_ORDER_VARIABLE = "HDL_GATEWAY_RECORDER"
_BEGUN = "hdl-gateway: recording\n"
_RESOLUTION_BYTE, _RESOLUTION_MARK = 14, 0x80
_RESOLUTIONS = [f"--time-resolution={unit}" for unit in ("fs", "ps", "ns", "us", "ms", "sec")]
_NOISE = re.compile(r"^(loading VPI module '.*'|VPI module loaded!)\n", re.MULTILINE)
_LOST = "The recording could not be written, as on a full disk, so the test ran again without it."


class _Start(threading.local):
    """What GHDL prints before the recorder has begun. If it never does, none of it counts."""

    held: str | None = None


_start = _Start()


class TestRecorder:
    def __init__(self, request: Any, process_class: Any) -> None:
        self._format = request["waveform_format"]
        self._recorder = request["recorder"]
        self._process_class = process_class
        if self._format:
            around(ThreadLocalOutput, "write")(_write)

    def flags(self, own: list[str], simulator: Any, output_path: str) -> list[str]:
        """A test's run options, with our recording in the place of its own."""
        if not self._format:
            return list(own)
        trusted = tuple(self._recorder["trusted"]) if self._recorder else ()
        if not simulator._get_version_output(simulator._prefix).startswith(trusted):
            self._recorder = None
        path = current.facts["waveform"] = Path(output_path, "ghdl", f"wave.{self._format}")
        kept = [flag for flag in own if not flag.startswith(tuple(FLAGS.values()))]
        return [*kept, f"{FLAGS[self._format]}{path}"]

    def process(self, command: list[str], env: dict[str, str]) -> Any:
        path = current.facts.get("waveform")
        if not path or (option := f"{FLAGS[self._format]}{path}") not in command:
            return self._process_class(command, env=env)
        return _RecordedProcess(self._process_class, command, env, option, self._recorder)


class _RecordedProcess:
    def __init__(
        self, plain: Any, command: list[str], env: dict[str, str], option: str, recorder: Any
    ) -> None:
        self._plain = plain
        self._command = command
        self._env = env
        self._option = option
        self._path = Path(option.partition("=")[2])
        self._unrecorded = [word for word in command if word != option]
        # A process has room for only one Python, and another module may bring its own.
        has_module = any(word.startswith(("--vpi=", "--vhpi=")) for word in command)
        self._recorder: Any = None if has_module else recorder

    def consume_output(self) -> None:
        try:
            is_ok = self._with_recorder() if self._recorder else None
            if is_ok is None:
                is_ok = self._run(self._command, self._env)
                self._state_resolution()
            elif not self._path.exists():
                is_ok = self._again()
        except OSError:
            # The recording may have taken the room that the log needs.
            is_ok = self._again()
        if self._path.suffix == ".vcd" and current.facts.get("exit_status", 0) < 0:
            # Whatever ends between two lines would read as whole.
            with suppress(OSError), self._path.open("rb+") as file:
                file.seek(-1, os.SEEK_END)
                if file.read() == b"\n":
                    file.write(b"#")
        if not is_ok:
            raise Process.NonZeroExitCode

    def _with_recorder(self) -> bool | None:
        """None if it did not begin. No process of the design has run then."""
        added = dict(self._recorder["environment"])
        if searched := self._env.get("LD_LIBRARY_PATH"):
            added["LD_LIBRARY_PATH"] = os.pathsep.join([searched, added["LD_LIBRARY_PATH"]])
        before = {name: self._env.get(name) for name in (*added, _ORDER_VARIABLE)}
        added[_ORDER_VARIABLE] = json.dumps({"option": self._option, "environment": before})
        command = [*self._unrecorded, f"--vpi={self._recorder['library']}"]
        _start.held = ""
        try:
            is_ok = self._run(command, {**self._env, **added})
            return is_ok if _start.held is None else None
        finally:
            _start.held = None

    def _state_resolution(self) -> None:
        """A GHW does not say what its times count. With `auto`, neither does the command."""
        given = [word for word in self._command if word.startswith("--time-resolution=")]
        chosen = given[-1] if given else _RESOLUTIONS[0]
        if self._path.suffix == ".ghw" and chosen in _RESOLUTIONS:
            with suppress(OSError), self._path.open("rb+") as file:
                if file.read(_RESOLUTION_BYTE).startswith(b"GHDLwave"):
                    file.write(bytes([_RESOLUTION_MARK + _RESOLUTIONS.index(chosen)]))

    def _again(self) -> bool:
        self._path.unlink(missing_ok=True)
        current.facts["recording_error"] = _LOST
        print(_LOST)
        return self._run(self._unrecorded, self._env)

    def _run(self, command: list[str], env: dict[str, str]) -> bool:
        try:
            self._plain(command, env=env).consume_output()
        except Process.NonZeroExitCode:
            return False
        return True


def _write(original: Callable[..., Any], stream: Any, text: str) -> None:
    if _start.held is not None:
        early, begun, rest = (_start.held + text).partition(_BEGUN)
        _start.held, text = (None, _NOISE.sub("", early) + rest) if begun else (early, "")
    original(stream, text)
