"""The vunit_ tools through an MCP client, beside a fresh one-thread `python run.py` for each call.

Without --project: the example, and a generated project of 351 files. A project that is given is
copied first. The VUNIT_MCP_ settings apply to both sides.
"""

import argparse
import asyncio
import shutil
import statistics
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import _vunit_project
from benchmarks.harness import REPOSITORY, Row, seconds

from hdl_gateway.core.workspace import STATE_FOLDER, Workspace
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.project.settings import VUnitSettings
from hdl_gateway.server.client import GatewayClient, over_stdio
from hdl_gateway.toolchain import process

BASELINE = "run.py"
# Lets the gateway start its spare worker, which must not slow the other side down.
PAUSE_S = 0.3

Work = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Subject:
    name: str
    root: Path
    edited: str | None
    patterns: tuple[str, ...] = ()
    short: str | None = None
    is_large: bool = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", type=Path, help="measure this project instead")
    parser.add_argument("--edit", metavar="FILE", help="the RTL file to edit, from the project")
    parser.add_argument("--pattern", action="append", default=[], help="the tests of the suite")
    parser.add_argument("--short", metavar="TEST", help="one short test; default: a quick one")
    parser.add_argument("--repeats", type=int, default=3)


async def measure(arguments: argparse.Namespace) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        copy, generated = Path(folder, "project"), Path(folder, "generated")
        source = arguments.project or REPOSITORY / "vhdl_example"
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns(STATE_FOLDER, "vunit_out"))
        if arguments.project:
            subjects = [
                Subject(
                    source.name, copy, arguments.edit, tuple(arguments.pattern), arguments.short
                )
            ]
        else:
            _vunit_project.write_project(generated)
            subjects = [
                Subject("Example", copy, "src/divider.vhd", is_large=False),
                Subject("Generated", generated, _vunit_project.EDITED),
            ]
        rows = []
        for subject in subjects:
            scratch = Path(folder, f"beside-{subject.root.name}")
            env = {"XDG_CACHE_HOME": str(scratch / "cache")}
            async with over_stdio(subject.root, ["--toolsets", "vunit"], env) as client:
                rows += await _Comparison(subject, client, scratch, arguments.repeats).rows()
        return rows


class _Comparison:
    def __init__(
        self, subject: Subject, client: GatewayClient, scratch: Path, repeats: int
    ) -> None:
        self._subject = subject
        self._client = client
        self._output = scratch / "output"
        self._user_cache = scratch / "cache"
        self._repeats = repeats
        self._paths = ProjectPaths.locate(Workspace(subject.root), VUnitSettings.load())

    async def rows(self) -> list[Row]:
        subject, plain = self._subject, self._plain
        patterns = list(subject.patterns)
        await plain("--list")
        await self._client.call("vunit_list_tests")

        def tool(name: str, **arguments: object) -> Work:
            return partial(self._client.call, name, **arguments)

        compile_ours, compile_plain = tool("vunit_compile"), partial(plain, "--compile")
        rows = [await self._row("cold compile", compile_ours, compile_plain, 5, self._wipe)]
        if not subject.is_large:
            work, wipe = "a user's first compile ever", partial(self._wipe, self._user_cache)
            rows.append(await self._row(work, compile_ours, compile_plain, None, wipe))
        suite = await self._row(
            "whole suite", partial(self._run, patterns), partial(plain, *patterns), 2
        )

        tests = (await self._client.call("vunit_get_report"))["tests"]
        short = subject.short or min(tests, key=lambda test: test["seconds"])["name"]
        export = partial(plain, "--export-json", str(self._output / "export.json"))
        unchanged = {
            "list tests": (tool("vunit_list_tests"), partial(plain, "--list")),
            "list files": (tool("vunit_list_files"), partial(plain, "--files")),
            "dependencies": (tool("vunit_test_dependencies", test_name=short), export),
            "compile": (compile_ours, compile_plain),
        }
        for name, (ours, other) in unchanged.items():
            rows.append(await self._row(f"{name}, nothing changed", ours, other, 10, factor=3))
        one = partial(self._run, [short]), partial(plain, short)
        rows += [suite, await self._row("one short test", *one, 1.2, factor=3)]

        if subject.edited:
            await self._run(patterns, only="affected")
            times = [await self._edit_and_run(patterns) for _ in range(self._repeats)]
            work = f"{subject.name}: edit, then the affected tests"
            target = 10 if subject.is_large else None
            rows.append(Row(work, statistics.median(times), suite.other, "whole suite", target))
        return rows

    async def _row(
        self,
        work: str,
        ours: Work,
        other: Work,
        target: float | None,
        before: Callable[[], None] = lambda: None,
        factor: int = 1,
    ) -> Row:
        rounds = []
        for _ in range(self._repeats * factor):
            before()
            other_s = await seconds(other)
            rounds.append((await seconds(ours), other_s))
            await asyncio.sleep(PAUSE_S)
        ours_s, other_s = map(statistics.median, zip(*rounds, strict=True))
        return Row(f"{self._subject.name}: {work}", ours_s, other_s, BASELINE, target)

    def _wipe(self, *more: Path) -> None:
        """Both sides lose the project's libraries, and all that they have stored about it."""
        for folder in (self._output, self._paths.home.root / STATE_FOLDER, *more):
            shutil.rmtree(folder)

    async def _edit_and_run(self, patterns: list[str]) -> float:
        await asyncio.sleep(PAUSE_S)
        with (self._subject.root / str(self._subject.edited)).open("a") as source:
            source.write("-- edited\n")
        return await seconds(partial(self._run, patterns, only="affected"))

    async def _run(self, patterns: list[str], **arguments: object) -> None:
        reply = await self._client.call("vunit_run_tests", test_patterns=patterns, **arguments)
        if reply["verdict"] not in ("passed", "unaffected"):
            raise RuntimeError(f"The tests must pass to be timed: {reply}")

    async def _plain(self, *arguments: str) -> None:
        paths = self._paths
        command = [paths.python, paths.script, *paths.arguments, "-o", self._output, *arguments]
        done = await process.run(command, timeout_s=3600, cwd=paths.folder, env=paths.environment)
        if done.status:
            raise RuntimeError(f"The run script failed: {done.output[-2000:]}")
