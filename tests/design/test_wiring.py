"""Instances, types, drivers and loads, on a design with every kind of connection."""

import asyncio
import shutil
from pathlib import Path

import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway

WIRING = Path(__file__).with_name("wiring.vhd")
NAMES = {n: line.partition(" -- ")[2] for n, line in enumerate(WIRING.read_text().split("\n"), 1)}


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiring")
    shutil.copy(WIRING, folder)
    gateway = Gateway(Workspace(folder), ["design"])
    with asyncio.Runner() as runner:

        def ask(path="", **more):
            arguments = {"top": "chosen", "files": [WIRING.name], "path": path, **more}
            return runner.run(gateway.call("design_describe", arguments))

        yield ask
        runner.run(gateway.services.aclose())


@pytest.mark.parametrize(
    ("path", "drivers", "loads"),
    [
        ("clk", [], ["send waits", "guard", "temporal", "two"]),
        ("io", ["pull"], ["guarded"]),
        ("u2.io", ["pull"], ["guarded"]),
        ("x1", ["guarded", "aggregate"], ["expression"]),
        ("x2", ["aggregate"], ["temporal"]),
        ("sensed", [], ["sensitivity"]),
        ("b.valid", ["mark"], []),
        ("b.data", ["send"], []),
        ("wide(9)", ["alias"], ["one"]),
        ("HI[1]", ["alias"], ["one"]),
        ("wide(10)", [], []),
        ("wide(3)", ["computed"], []),
        ("wide(4)", [], []),
        ("wide(2)", [], ["two"]),
        ("u1.a(1)", ["alias"], ["one"]),
        ("u3.a", ["expression"], ["two", "two"]),
        ("res(1 downto 0)", ["one"], []),
        ("res(7)", ["two"], []),
        ("w2(8)", ["low"], []),
        ("w2(9)", ["call low"], []),
        ("w2(12)", [], []),
        ("pk.global", ["chosen"], ["peek"]),
        ("/tb/c", ["held"], ["selected"]),
        ("u4.r", [], ["external", "held"]),
        ("bc(green)", ["each color"], []),
        ("ss(0)", ["variable index"], []),
        ("i", ["selected"], ["send", "variable index"]),
        ("m(1, 0)", ["matrix"], []),
        ("m(0, 0)", [], []),
    ],
)
def test_drivers_and_loads(describe, path, drivers, loads):
    reply = describe(path)
    found = [[NAMES[each["line"]] for each in reply[field]] for field in ("drivers", "loads")]
    assert found == [drivers, loads]


def test_a_driver_says_where_it_stands_and_what_it_calls_the_signal(describe):
    (driver,) = describe("res(7)")["drivers"]
    assert (driver["instance"], driver["signal"]) == ("tb.u2", "tb.u2.y(0)")
    assert (driver["file"], driver["process"]) == ("wiring.vhd", "g(0).p0")
    (driver,) = describe("b.valid")["drivers"]
    assert (driver["process"], NAMES[driver["called_at"][0]["line"]]) == ("main", "send")
    assert describe("ss(0)")["drivers"][0]["index_is_computed"]
    assert describe("hi(1)")["alias_of"] == "tb.wide(9)"


def test_an_instance_has_its_own_generics_and_bounds(describe):
    reply = describe("tb.u2")
    assert (reply["entity"], reply["architecture"], NAMES[reply["line"]]) == ("leaf", "two", "leaf")
    assert [tuple(each.values()) for each in reply["generics"]] == [
        ("w", "positive", "4"),
        ("r", "real", "1.5"),
        ("t", "time", "2 ns"),
        ("s", "string(1 to 2)", "hi"),
    ]
    assert [tuple(each.values()) for each in reply["ports"]] == [
        ("a", "in", "std_logic_vector(3 downto 0)", 4),
        ("y", "out", "std_logic_vector(0 to 3)", 4),
        ("io", "inout", "std_logic", 1),
    ]
    assert describe("u4")["ports"] == [{"name": "q", "mode": "out", "type": "color", "width": 1}]


def test_a_configuration_chooses_each_architecture(describe):
    instances = [(each["path"], each["architecture"]) for each in describe()["instances"]]
    assert instances == [("tb.u1", "one"), ("tb.u2", "two"), ("tb.u3", "two"), ("tb.u4", "a")]
    assert describe(depth=0)["instances"] == []


def test_types_are_given_as_they_would_be_declared(describe):
    types = {each["name"]: each["type"] for each in describe()["signals"]}
    assert types.items() >= {
        ("o", "open_t(d(4 downto 0))"),
        ("ss", "vectors(0 to 1)(3 downto 0)"),
        ("m", "matrix(0 to 1, 2 downto 0)"),
        ("i", "integer range 0 to 1"),
        ("u", "u_signed(3 downto 0)"),
        ("gi.zz", "bit"),
        ("gc.cc", "bit"),
    }


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("wid", "Near names: wide"),
        ("u2.g", "from g(3) to g(0)"),
        ("n", "is a generic"),
        ("wide(16)", "outside the range"),
        ("b.nothing", "no field"),
    ],
)
def test_a_path_that_names_nothing_says_why(describe, path, said):
    assert said in describe(path)["error"]
