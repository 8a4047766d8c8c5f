"""Finds what GHDL does not print: the line of a failed check, and the time of a bound failure.

The test is simulated once more, from scratch copies in which each check knows its own line. That
never touches a verdict, and what it finds is believed only if the same failure comes back.
"""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import dropwhile, groupby
from pathlib import Path

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.ghdl.command import Launch
from hdl_gateway.ghdl.output import parse_diagnostics
from hdl_gateway.hdl.time import MAX_TIME, parse_time
from hdl_gateway.regression.project.model import Model, SourceFile
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.regression.report.failures import LOG_WINDOW_BYTES, Ending, read_failure
from hdl_gateway.regression.report.locating import read_source
from hdl_gateway.regression.report.results import TestResult
from hdl_gateway.regression.run.containment import copy_overlay, guard
from hdl_gateway.toolchain import process
from hdl_gateway.vhdl.source import bare_code

_CHECKS = (
    "true|false|failed|equal|match|relation|implication|stable|next|sequence|not_unknown|"
    "one_hot|zero_one_hot"
)
_CALL = re.compile(rf"\b(?:check(?:_(?:{_CHECKS}))?|(?:error|failure)(?:_if)?)\s*\(", re.IGNORECASE)
_BRACKET = re.compile(r"[()]")
_STATEMENT_END = re.compile(r"\s*;")
_DECLARED = re.compile(r"\b(?:procedure|function)\s+$", re.IGNORECASE)
_NOW = re.compile(r"^Now is (\d+[a-z]+) \+\d+\n", re.MULTILINE)
_TAG = "hdl_gateway_file_"
_RECORDING = ("--wave=", "--vcd=", "--fst=")
_MAX_ATTEMPTS = 8


def lacks_detail(result: TestResult) -> bool:
    failure = result.failure
    if not (failure and result.launch and result.log):
        return False
    if failure.kind == "check":
        return failure.located != "statement"
    return failure.time is None and failure.kind in ("bound", "runtime_error", "early_stop")


async def pinpoint(
    results: Sequence[TestResult],
    model: Model,
    settings: VUnitSettings,
    *,
    threads: int,
    timeout_s: float,
) -> None:
    """Fills in the failures that lack detail, the quickest first, until the time is up."""
    wanted = [each for each in results if lacks_detail(each) and each.name in model.by_name]
    if not wanted:
        return
    slots = asyncio.Semaphore(threads)
    with tempfile.TemporaryDirectory(prefix="hdl-gateway-") as folder:
        replays = _Replays(model, settings, Path(folder), timeout_s)

        async def improve(result: TestResult) -> None:
            async with slots:
                with suppress(GatewayError, OSError):
                    await replays.improve(result)

        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s), asyncio.TaskGroup() as tasks:
                for result in sorted(wanted, key=lambda each: each.seconds):
                    tasks.create_task(improve(result))


async def copy_output(command: Sequence[str], real: Path, copy: Path) -> list[str]:
    """Points a test's command at a copy of its output folder, which holds what pre_config wrote
    and takes what the testbench writes."""
    without_logs = shutil.ignore_patterns("output.txt", "output_with_color.txt", "wave.*")
    await asyncio.to_thread(shutil.copytree, real, copy, symlinks=True, ignore=without_logs)
    for spell in (str, _as_in_runner_cfg):
        command = [word.replace(spell(real), spell(copy)) for word in command]
    return list(command)


def mark_checks(text: str, tag: str, skipped_lines: Collection[int] = ()) -> str:
    """Gives each call of a check its line and `tag` as arguments. No line moves."""
    code = bare_code(text)
    pieces, done, line, counted = [], 0, 1, 0
    for call in _CALL.finditer(code):
        if call.start() < done or _DECLARED.search(code, max(0, call.start() - 40), call.start()):
            continue
        line += code.count("\n", counted, call.start())
        counted = call.start()
        end = _closing_bracket(code, call.end())
        if end is None:
            break
        lines = range(line, line + code.count("\n", call.start(), end) + 1)
        is_marked = re.search(r"\b(line_num|file_name)\b", code[call.end() : end], re.IGNORECASE)
        is_skipped = any(number in skipped_lines for number in lines)
        if _STATEMENT_END.match(code, end + 1) and not is_marked and not is_skipped:
            pieces += [text[done:end], f', line_num => {line}, file_name => "{tag}"']
            done = end
    return "".join([*pieces, text[done:]])


def _closing_bracket(code: str, start: int) -> int | None:
    depth = 1
    for bracket in _BRACKET.finditer(code, start):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return bracket.start()
    return None


class _Replays:
    def __init__(
        self, model: Model, settings: VUnitSettings, scratch: Path, timeout_s: float
    ) -> None:
        self._settings = settings
        self._model = model
        self._scratch = scratch
        self._timeout_s = timeout_s
        self._lock = asyncio.Lock()
        # For each testbench, the folders of its marked libraries by those of the real ones.
        self._marked: dict[tuple[tuple[int, ...], str], dict[str, str] | None] = {}

    async def improve(self, result: TestResult) -> None:
        failure, launch = result.failure, result.launch
        assert failure
        assert launch
        assert result.log
        test = self._model.by_name[result.name]
        own = [file for file in self._model.files_of(test) if not file.is_builtin]
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        guarding = guard(self._settings, copy_overlay(launch, folder), [self._scratch])
        command = [word for word in launch.command if not word.startswith(_RECORDING)]
        if failure.kind == "check":
            # On a cluster, one testbench runs on the libraries of many workers.
            key = test.roots, _option(launch, "--workdir=")
            async with self._lock:
                if key not in self._marked:
                    self._marked[key] = await self._compile_marked(own, launch, folder)
            if (libraries := self._marked[key]) is None:
                return
            command = _with_libraries(command, libraries)
        else:
            command.append("--disp-time")

        real, copy = result.log.parent, folder / "output"
        command = await copy_output(command, real, copy)
        done = await self._run([*guarding, *command], launch)

        log = _NOW.sub("", done.output[-LOG_WINDOW_BYTES:])
        again = read_failure(re.sub(r"\x1b\[[0-9;]*m", "", log), Ending(done.status))
        if (again.kind, again.time) != (failure.kind, failure.time):
            return
        if again.message.replace(str(copy), str(real)) != failure.message:
            return
        if failure.kind != "check":
            is_whole = len(done.output) <= LOG_WINDOW_BYTES
            times = map(parse_time, reversed(_NOW.findall(done.output[-LOG_WINDOW_BYTES:])))
            # With no event left, GHDL jumps to the end of time.
            failure.time = next(
                (time for time in times if time < MAX_TIME), 0 if is_whole else None
            )
        elif str(again.file).startswith(_TAG):
            failure.file = own[int(str(again.file).removeprefix(_TAG))].path
            failure.line, failure.located = again.line, "statement"

    async def _compile_marked(
        self, own: Sequence[SourceFile], launch: Launch, folder: Path
    ) -> dict[str, str] | None:
        texts = [read_source(file.compiled_path) for file in own]
        first = dropwhile(lambda number: not _CALL.search(texts[number]), range(len(own)))
        if not (numbers := list(first)):
            return None
        root = Path(_option(launch, "--workdir=")).parent
        libraries = {str(root / file.library): str(folder / file.library) for file in own}
        for real, copy in libraries.items():
            await asyncio.to_thread(_copy_library, Path(real), Path(copy))
        search = [word for word in launch.command if word.startswith("-P")]

        for (library, flags), group in groupby(
            numbers, lambda n: (own[n].library, own[n].ghdl_flags)
        ):
            analyse = [launch.command[0], "-a", f"--std={_option(launch, '--std=')}"]
            analyse += [f"--work={library}", f"--workdir={root / library}", *search, *flags]
            paths = {number: folder / f"{_TAG}{number}.vhd" for number in group}
            # A user's own procedure may overload a check, and take no line.
            refused: dict[str, set[int]] = {str(path): set() for path in paths.values()}
            for _ in range(_MAX_ATTEMPTS):
                for number, path in paths.items():
                    marked = mark_checks(texts[number], f"{_TAG}{number}", refused[str(path)])
                    path.write_bytes(marked.encode("latin-1"))
                done = await self._run([*_with_libraries(analyse, libraries), *refused], launch)
                if done.status == 0:
                    break
                for problem in parse_diagnostics(done.output):
                    if problem.severity == "error":
                        refused.get(problem.file, set()).add(problem.line)
            else:
                return None
        return libraries

    async def _run(self, command: Sequence[str], launch: Launch) -> process.Completed:
        return await process.run(command, timeout_s=self._timeout_s, cwd=launch.cwd, env=launch.env)


def _copy_library(real: Path, copy: Path) -> None:
    """Its folders hold only VUnit's bookkeeping."""
    copy.mkdir()
    for path in real.iterdir():
        if path.is_file():
            shutil.copy2(path, copy)


def _option(launch: Launch, prefix: str) -> str:
    return next(word for word in launch.command if word.startswith(prefix)).removeprefix(prefix)


def _with_libraries(command: Sequence[str], libraries: dict[str, str]) -> list[str]:
    swaps = {
        option + real: option + copy
        for real, copy in libraries.items()
        for option in ("-P", "--workdir=")
    }
    return [swaps.get(word, word) for word in command]


def _as_in_runner_cfg(path: Path) -> str:
    return path.as_posix().replace(":", "::").replace(",", ",,")
