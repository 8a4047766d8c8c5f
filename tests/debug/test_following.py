"""An explanation follows the elaborated design, wherever a signal is driven from."""

import subprocess
import sys

import pytest

from tests.regression.projects import bench, globbing

pytestmark = pytest.mark.anyio

FAILING = {"t": "wait for 12 ns; check_equal(q, 99);"}
SIGNALS = "signal d, q : natural := 0;"
STIMULUS = "d <= 1 after 5 ns;"


def adder(name, step):
    return f"""\
entity {name} is
  port (d : in natural; q : out natural);
end entity;
architecture rtl of {name} is
begin
  q <= d + {step};
end architecture;
"""


async def explained(box, files, setup="", test="*.t"):
    """The signals of the explanation, by path."""
    box.write({"run.py": globbing(setup), **files})
    reply = await box.call("explain_failure", test_name=test)
    return {signal["path"]: signal for signal in reply["signals"]}


def place(box, file, text):
    return f"{file}:{box.line_of(file, text)}"


async def test_a_signal_that_a_procedure_drives_through_its_parameter(box):
    procedure = """
  procedure double(signal given : in natural; signal result : out natural) is
  begin
    result <= 2 * given;
  end procedure;"""
    text = bench("tb_a", FAILING, SIGNALS + procedure, f"{STIMULUS}\n double(d, q);")
    signals = await explained(box, {"hdl/tb_a.vhd": text})
    assert signals["tb_a.q"]["assigned"] == place(box, "hdl/tb_a.vhd", "result <= 2")
    assert signals["tb_a.d"]["why"] == "feeds q"


async def test_a_signal_in_a_package(box):
    package = "package wires is\n  signal carried : natural := 0;\nend package;\n"
    statements = f"{STIMULUS}\n carried <= d + 3;\n q <= carried;"
    text = bench("tb_a", FAILING, SIGNALS, statements, context="use work.wires.all;")
    signals = await explained(box, {"hdl/wires.vhd": package, "hdl/tb_a.vhd": text})
    carried = signals["wires.carried"]
    assert (carried["why"], carried["values"][-1]) == ("feeds q", "4")
    assert carried["assigned"] == place(box, "hdl/tb_a.vhd", "carried <= d")
    assert signals["tb_a.d"]["why"] == "feeds carried"


async def test_a_component_that_a_configuration_binds_to_another_entity(box):
    declarations = f"""{SIGNALS}
  component plain is port (d : in natural; q : out natural); end component;
  for dut : plain use entity work.special;"""
    files = {
        "hdl/plain.vhd": adder("plain", 1),
        "hdl/special.vhd": adder("special", 7),
        "hdl/tb_a.vhd": bench(
            "tb_a", FAILING, declarations, f"{STIMULUS} dut : plain port map (d, q);"
        ),
    }
    q = (await explained(box, files))["tb_a.q"]
    assert (q["assigned"], q["values"][-1]) == ("hdl/special.vhd:6", "8")


async def test_entities_of_one_name_in_two_libraries(box):
    setup = """
for name in ("alpha", "beta"):
    project.add_library(name).add_source_files(Path(__file__).parent / f"{name}.vhd")
"""
    statements = f"""{STIMULUS}
  first : entity alpha.step port map (d, between);
  second : entity beta.step port map (between, q);"""
    declarations = f"{SIGNALS} signal between : natural := 0;"
    files = {
        "alpha.vhd": adder("step", 1),
        "beta.vhd": adder("step", 7),
        "hdl/tb_a.vhd": bench(
            "tb_a", FAILING, declarations, statements, context="library alpha, beta;"
        ),
    }
    signals = await explained(box, files, setup)
    assert signals["tb_a.q"]["assigned"] == "beta.vhd:6"
    assert signals["tb_a.first.q"]["assigned"] == "alpha.vhd:6"


async def test_a_signal_called_run_selects_no_test(box):
    monitor = """
  monitor : block
    signal run : bit_vector(0 to 0) := "0";
  begin
    run <= "1" after 7 ns;
    process (run) begin
      if run(0) = '1' then
        check_equal(d, 99);
      end if;
    end process;
  end block;"""
    text = bench("tb_a", {"t": "wait for 12 ns;"}, SIGNALS, STIMULUS + monitor)
    signals = await explained(box, {"hdl/tb_a.vhd": text})
    assert signals["tb_a.d"]["why"] == "in the failing statement"
    assert signals["tb_a.monitor.run"]["why"] == "leads to the failing statement"


async def test_the_gateway_leaves_the_recording_and_the_design_to_the_reader(box):
    box.write({"run.py": globbing(), "hdl/tb_a.vhd": bench("tb_a", FAILING, SIGNALS, STIMULUS)})
    script = """
import asyncio, gc, pathlib, sys
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.design.service import Elaborated
from hdl_gateway.server.app import Gateway
async def main():
    async with Gateway(Workspace(pathlib.Path()), ["vunit"]) as gateway:
        assert (await gateway.call("vunit_explain_failure", {"test_name": "*.t"}))["picture"]
        (kept,) = [each for each in gc.get_objects() if isinstance(each, Elaborated)]
        assert "design" not in vars(kept)
    assert not {"numpy", "PIL"} & sys.modules.keys()
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], cwd=box.root, check=True)
