"""Small designs, written around the lines that matter."""

from dataclasses import dataclass
from pathlib import Path

from hdl_gateway.server.app import Gateway

EXAMPLE = Path(__file__).parents[2] / "vhdl_example"
IEEE = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;"
PORTS = "clk, rst, a, b : in std_logic; n : in unsigned(3 downto 0); y : out std_logic"
CLOCKED = "default clock is rising_edge(clk);\n"


def entity(body, declarations="", *, name="top", ports=PORTS, generics="", uses=""):
    generic = f"generic ({generics});" if generics else ""
    return (
        f"{IEEE} {uses}\nentity {name} is {generic}\nport ({ports});\nend;\n"
        f"architecture rtl of {name} is\n{declarations}\nbegin\n{body}\nend;\n"
    )


def line_of(text, marker="-- here"):
    [number] = [number for number, line in enumerate(text.split("\n"), 1) if marker in line]
    return number


WIRE = entity("y <= a;", name="buffer_cell", ports="a : in std_logic; y : out std_logic")
COUNTER = entity(
    "q <= count; count <= count + 1 when rising_edge(clk);",
    "signal count : unsigned(width - 1 downto 0) := (others => '0');",
    name="counter",
    generics="width : positive := 4",
    ports="clk : in std_logic; q : out unsigned(width - 1 downto 0)",
)


@dataclass
class Bench:
    gateway: Gateway
    root: Path

    async def reply(self, tool, text=None, **arguments):
        if text is not None:
            (self.root / "top.vhd").write_text(text, "utf-8")
        arguments = {"top": "top", "files": ["top.vhd"], "wait_s": 170, **arguments}
        return await self.gateway.call(f"synth_{tool}", arguments)

    async def ok(self, tool, text=None, **arguments):
        reply = await self.reply(tool, text, **arguments)
        assert reply["ok"], reply
        return reply

    async def error(self, tool, text=None, **arguments):
        reply = await self.reply(tool, text, **arguments)
        assert not reply["ok"], reply
        return reply["error"]
