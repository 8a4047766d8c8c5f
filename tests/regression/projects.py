"""Small VUnit projects for the tests, and a gateway to ask about them."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import psutil

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway

EXAMPLE = Path(__file__).parents[2] / "vhdl_example"
PYTHONS = {
    "vunit4": sys.executable,
    "vunit5": os.environ.get("VUNIT5_PYTHON", "/opt/vunit5/bin/python"),
}
GHDL = shutil.which("ghdl")
ENDLESS = "loop wait for 1 ns; end loop;"


def script(setup="", before="", main="project.main()"):
    return f"""\
import os, random, sys
from pathlib import Path
{before}
from vunit import VUnit, __version__

project = VUnit.from_argv(**({{"compile_builtins": False}} if __version__ < "5" else {{}}))
project.add_vhdl_builtins()
lib = project.add_library("lib")
{setup}
{main}
"""


def globbing(setup="", **parts):
    return script(
        f'lib.add_source_files(Path(__file__).parent / "hdl" / "*.vhd")\n{setup}', **parts
    )


def bench(name, tests, declarations="", statements="", generics="", context=""):
    """A testbench with one `run` branch for each entry of `tests`."""
    branches = "\n".join(
        f'      if run("{test}") then\n        {body}\n      end if;'
        for test, body in tests.items()
    )
    return f"""\
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
library vunit_lib;
context vunit_lib.vunit_context;
{context}
entity {name} is
  generic ({generics} runner_cfg : string);
end entity;

architecture tb of {name} is
  {declarations}
begin
  {statements}
  main : process
  begin
    test_runner_setup(runner, runner_cfg);
    while test_suite loop
{branches}
    end loop;
    test_runner_cleanup(runner);
  end process;
end architecture;
"""


def package(name, value):
    return f"package {name} is\n  constant value : integer := {value};\nend package;\n"


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.gateway = Gateway(Workspace(root), ["vunit"])

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def simple(self, **tests):
        self.write({"run.py": globbing(), "hdl/tb_a.vhd": bench("tb_a", tests or {"ok": "null;"})})

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def line_of(self, name, text):
        lines = (self.root / name).read_bytes().decode("latin-1").split("\n")
        (number,) = [number for number, line in enumerate(lines, 1) if text in line]
        return number

    async def reply(self, tool, **arguments):
        return await self.gateway.call(tool if "job" in tool else f"vunit_{tool}", arguments)

    async def call(self, tool, **arguments):
        reply = await self.reply(tool, **arguments)
        assert reply["ok"], reply
        return reply

    async def error(self, tool, **arguments):
        reply = await self.reply(tool, **arguments)
        assert not reply["ok"], reply
        return reply["error"]

    async def run(self, *patterns, **arguments):
        return await self.call("run_tests", test_patterns=list(patterns), **arguments)

    async def names(self):
        return (await self.call("list_tests"))["tests"]

    async def ran(self):
        return sorted(test["name"] for test in (await self.call("get_report"))["tests"])

    def simulators(self):
        """The live GHDL processes of this project, whoever their parent is by now."""
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if "--elab-run" in (words := process.info["cmdline"] or [])
            and "--contain" not in words
            and any(str(self.root) in word for word in words)
        ]

    def wrap_ghdl(self, monkeypatch, shell):
        """Puts a `ghdl` on VUnit's path that runs `shell` first."""
        self.write({".bin/ghdl": f'#!/bin/sh\n{shell}\nexec {GHDL} "$@"\n'})
        (self.root / ".bin/ghdl").chmod(0o755)
        monkeypatch.setenv("VUNIT_GHDL_PATH", str(self.root / ".bin"))


def counts(reply):
    return reply["verdict"], reply["passed"], reply["failed"], reply["skipped"]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)
