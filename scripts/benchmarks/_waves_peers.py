"""The three servers of the waveform benchmark, each behind the same two searches."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from mcp import Client, StdioServerParameters, stdio_client

COUNT_WANTED = 23
DATA_BELOW = 256


@dataclass
class Server:
    """`one_signal` and `two_signals` return the number of matches that the server reports."""

    client: Client
    process: psutil.Process
    dump: Path

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        result = await self.client.call_tool(tool, arguments)
        reply = result.structured_content or {}
        if result.is_error or reply.get("error"):
            raise RuntimeError(f"{tool} failed: {result.content}")
        return reply

    def peak_megabytes(self) -> float:
        """The sum of the high-water marks of the server and its children."""
        total = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            status = Path(f"/proc/{process.pid}/status").read_text()
            total += int(status.partition("VmHWM:")[2].partition("kB")[0] or 0)
        return total / 1024


class Gateway(Server):
    async def find(self, condition: str) -> int:
        reply = await self.call("wave_find", source=self.dump.name, condition=condition, wait_s=600)
        return reply["total"]

    async def one_signal(self) -> int:
        return await self.find(f"tb.count = {COUNT_WANTED}")

    async def two_signals(self) -> int:
        return await self.find(f"tb.valid = '1' and unsigned(tb.data) < {DATA_BELOW}")

    async def trivial(self) -> None:
        await self.client.call_tool("job_cancel", {"job": "none"})


class WaveMcp(Server):
    is_open = False

    async def _find(self, predicate: dict[str, Any]) -> int:
        if not self.is_open:
            await self.call("prepare_session", wave_path=str(self.dump))
            self.is_open = True
        return (await self.call("find_time_windows", predicate=predicate))["total_hits"]

    @staticmethod
    def _compare(name: str, operator: str, literal: str) -> dict[str, Any]:
        signal, constant = {"k": "sig", "name": name}, {"k": "const", "lit": literal}
        return {"k": "bin", "op": operator, "l": signal, "r": constant}

    async def one_signal(self) -> int:
        return await self._find(self._compare("tb.count", "Equality", f"16'd{COUNT_WANTED}"))

    async def two_signals(self) -> int:
        valid = self._compare("tb.valid", "Equality", "1'b1")
        small = self._compare("tb.data", "LessThan", f"16'd{DATA_BELOW}")
        return await self._find({"k": "bin", "op": "LogicalAnd", "l": valid, "r": small})


class WavekitMcp(Server):
    session = ""

    async def _count(self, *lines: str) -> int:
        if not self.session:
            self.session = (await self.call("open_session"))["result"]
            reader = "VcdReader" if self.dump.suffix == ".vcd" else "FstReader"
            lines = ("import numpy as np", f"r = wavekit.{reader}({str(self.dump)!r})", *lines)
        code = "\n".join([*lines, "print(int((np.diff(holds * 1, prepend=0) == 1).sum()))"])
        return int((await self.call("run", session_id=self.session, code=code))["output"])

    async def one_signal(self) -> int:
        return await self._count(
            "count = r.load_waveform('tb.count[15:0]', clock='tb.clk')",
            f"holds = count.value == {COUNT_WANTED}",
        )

    async def two_signals(self) -> int:
        return await self._count(
            "valid = r.load_waveform('tb.valid', clock='tb.clk')",
            "data = r.load_waveform('tb.data[15:0]', clock='tb.clk')",
            f"holds = (valid.value == 1) & (data.value < {DATA_BELOW})",
        )


@asynccontextmanager
async def serve(kind: type[Server], command: list[str], dump: Path) -> AsyncIterator[Any]:
    """Starts a server in the dump's folder, which is also its home and so holds its caches."""
    folder = dump.parent
    parameters = StdioServerParameters(
        command=command[0], args=command[1:], cwd=folder, env={**os.environ, "HOME": str(folder)}
    )
    before = set(psutil.Process().children())
    with Path(folder, "server.log").open("a") as log:
        async with Client(stdio_client(parameters, errlog=log)) as client:
            await client.list_tools()
            (process,) = set(psutil.Process().children()) - before
            yield kind(client, process, dump)


def install(package: str, folder: Path) -> list[str]:
    """Puts a peer in an environment of its own, and returns its command."""
    name = package.partition("==")[0]
    environment = folder / name
    subprocess.run([sys.executable, "-m", "uv", "venv", "-q", environment], check=True)
    pip = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode"]
    subprocess.run([*pip, "-p", environment, package], check=True)
    return [str(environment / "bin" / name)]
