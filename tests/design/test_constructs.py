"""Constructs that are easily got wrong, each in a design of its own."""

import pytest

pytestmark = pytest.mark.anyio

LEAF = """entity leaf is port (y : out bit); end;
architecture first of leaf is begin y <= '0'; end;
architecture last of leaf is begin y <= '1'; end;
"""


def bench(declarations, *statements, before=""):
    """Each statement has a line of its own, the first line 2."""
    head = f"{before} entity tb is end; architecture a of tb is {declarations} begin"
    return "\n".join([head.replace("\n", " "), *statements, "end;"])


async def lines(ask, path):
    reply = await ask(path=path)
    return [[each["line"] for each in reply[field]] for field in ("drivers", "loads")]


async def test_the_last_architecture_is_the_default_whatever_others_are_named(ask):
    component = "component leaf port (y : out bit); end component;"
    instances = (
        "a : entity work.leaf(first);",
        "b : entity work.leaf;",
        "c : leaf port map (open);",
    )
    reply = await ask(bench(component, *instances, before=LEAF))
    assert [each["architecture"] for each in reply["instances"]] == ["first", "last", "last"]
    assert (await ask(top="leaf"))["architecture"] == "last"


async def test_what_follows_a_computed_index_still_counts(ask):
    types = """type pair is record a : bit; b : bit_vector(0 to 3); end record;
    type pairs is array (0 to 2) of pair; signal m : pairs; signal i : natural; signal o : bit;"""
    await ask(bench(types, "m(i).a <= '1';", "o <= m(i).b(2);", "m(i).b(i) <= '0';"))
    assert await lines(ask, "m(1).a") == [[2], []]
    assert await lines(ask, "m(2).b(2)") == [[4], [3]]
    assert await lines(ask, "m(2).b(0 to 1)") == [[4], []]
    assert await lines(ask, "m(0 to 1)") == [[2, 4], [3]]


async def test_a_type_conversion_keeps_each_bit_and_a_function_may_not(ask):
    leaf = """package p is type bits is array (natural range <>) of bit;
    function same(v : bit_vector) return bit_vector; end;
    package body p is function same(v : bit_vector) return bit_vector is begin return v; end; end;
    entity leaf is port (i : bit_vector(0 to 1)); end;
    architecture a of leaf is signal s : bit; begin s <= i(1); end; use work.p.all;"""
    instances = (
        "u : entity work.leaf port map (bit_vector(a));",
        "v : entity work.leaf port map (same(b));",
    )
    await ask(
        bench("signal a : bits(0 to 1); signal b : bit_vector(0 to 1);", *instances, before=leaf)
    )
    assert [await lines(ask, f"a({n})") for n in (0, 1)] == [[[], []], [[], [1]]]
    assert (await ask(path="b(0)"))["loads"][0]["index_is_computed"]


async def test_a_default_argument_and_a_bound_are_loads(ask):
    declarations = """signal s : bit; signal n : natural;
    procedure p(i : bit := s) is variable v : bit_vector(n downto 0); begin end;"""
    await ask(bench(declarations, "process begin p; wait; end process;"))
    assert await lines(ask, "s") == await lines(ask, "n") == [[], [1]]


async def test_nested_and_recursive_procedures_lead_to_their_assignments(ask):
    declarations = """signal s : bit; signal v : bit_vector(0 to 1);
    procedure outer(signal o : out bit) is procedure inner is begin o <= '1'; end; begin inner; end;
    procedure again(signal o : out bit_vector) is begin o <= "11"; again(o(0 to 1)); end;"""
    await ask(bench(declarations, "outer(s);", "again(v);"))
    assert await lines(ask, "s") == [[1], []]
    assert {each["line"] for each in (await ask(path="v"))["drivers"]} == {1}


async def test_a_package_of_two_libraries_is_named_with_its_library(ask, tmp_path):
    for name in ("la", "lb"):
        (tmp_path / f"{name}.vhdl").write_text("package k is signal s : bit; end;")
    files = ["tb.vhd", "la=la.vhdl", "lb=lb.vhdl"]
    text = bench("", "la.k.s <= '1';", "lb.k.s <= '0';", before="library la, lb;")
    assert "la.k or lb.k" in (await ask(text, files=files, path="k.s"))["error"]
    assert (await ask(files=files, path="lb.k.s"))["drivers"][0]["line"] == 3
