import shutil
from pathlib import Path

import pytest

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway

pytestmark = pytest.mark.anyio

FIFO = "entity fifo is port (d : in bit := '0'); end;\narchitecture rtl of fifo is begin end;\n"
USER = """\
library a, b; use b.parts.all;
entity top is end;
architecture rtl of top is
  component other is end component;
  for bound : other use entity b.fifo;
  signal fifo_full : bit;
begin
  assert always {fifo_full; fifo_full} |=> eventually! fifo_full;
  own : entity work.fifo;
  g : if true generate foreign : entity b.fifo(rtl); end generate;
  packaged : fifo port map (fifo_full);
  bound : other;
  configured : configuration work.fast;
end;
"""
TWO_LIBRARIES = {
    "a/fifo.vhd": FIFO + "configuration fast of fifo is for rtl end for; end;",
    "a/top.vhd": USER,
    "b/fifo.vhd": FIFO + "package parts is component fifo port (d : bit); end component; end;",
}
SIZED = """\
entity sized is
  generic (width : positive; -- bits
           depth : natural range 1 to 9 := 2 ** 2);
  port (d : in bit_vector(width - 1 -- top
                          downto 0); q : out bit_vector);
end;
architecture rtl of sized is begin end;
"""
TOP = "entity top is end; architecture a of top is begin u : entity work.fifo; end;"


@pytest.fixture
async def call(tmp_path):
    async with Gateway(Workspace(tmp_path), ["design"]) as gateway:

        async def call(tool, texts=(), **arguments):
            for name, text in dict(texts).items():
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(text)
            return await gateway.call(f"design_{tool}", arguments)

        yield call


async def test_entities_of_one_name_keep_their_own_instantiations(call):
    reply = await call("find", TWO_LIBRARIES, name="FIFO", kind="entity", files=["a=a", "b=b"])
    assert "partly_read" not in reply
    assert {
        (each["library"], each["file"], each["line"]): [
            (place["label"], place["line"], place["via"]) for place in each["instantiated_at"]
        ]
        for each in reply["matches"]
    } == {
        ("a", "a/fifo.vhd", 1): [("own", 9, "entity"), ("configured", 13, "configuration")],
        ("b", "b/fifo.vhd", 1): [
            ("foreign", 10, "entity"),
            ("packaged", 11, "component"),
            ("bound", 12, "component"),
        ],
    }


async def test_wildcards_libraries_and_pages(call):
    files = ["a=a", "b=b"]
    first = await call("find", TWO_LIBRARIES, name="a.f?fo*", files=files, limit=1)
    rest = await call("find", name="a.f?fo*", files=files, offset=first["next_offset"])
    found = [(each["kind"], each.get("within")) for each in first["matches"] + rest["matches"]]
    assert found == [("entity", None), ("signal", "top")]
    assert (rest["total"], "next_offset" in rest) == (2, False)
    missed = await call("find", name="fifo_ful", files=files)
    assert (missed["matches"], missed["near_names"][0]) == ([], "fifo_full")


async def test_the_workspace_is_searched_though_it_does_not_compile(
    call, tmp_path, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("outside") / "fifo.vhd"
    outside.write_text(FIFO)
    (tmp_path / "link.vhd").symlink_to(outside)
    broken = FIFO.replace("begin", "begin x <= $;")
    texts = {"rtl/fifo.vhd": broken, ".git/fifo.vhd": FIFO, "vunit_out/fifo.vhd": FIFO}
    reply = await call("find", texts, name="fifo")
    assert [each["file"] for each in reply["matches"]] == reply["partly_read"] == ["rtl/fifo.vhd"]


async def test_a_projects_own_sources_are_searched(call, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "vhdl_example", tmp_path, dirs_exist_ok=True)
    [divider] = (await call("find", name="divider", kind="entity"))["matches"]
    assert divider["library"] == "math"
    assert "tb_divider" in [each["within"] for each in divider["instantiated_at"]]
    assert (await call("find", name="check_equal"))["total"] == 0


async def test_a_top_that_cannot_be_elaborated_gives_its_interface(call):
    reply = await call("describe", {"sized.vhd": SIZED}, top="sized")
    assert reply["needs"] == {"generics": ["width"], "ports": ["q"]}
    assert reply["generics"] == [
        {"name": "width", "type": "positive"},
        {"name": "depth", "type": "natural range 1 to 9", "default": "2 ** 2"},
    ]
    assert reply["ports"] == [
        {"name": "d", "mode": "in", "type": "bit_vector(width - 1 downto 0)"},
        {"name": "q", "mode": "out", "type": "bit_vector"},
    ]
    assert (
        "a value for the generic width" in (await call("describe", top="sized", path="d"))["error"]
    )


async def test_a_design_in_the_workspace_takes_the_files_that_it_needs(call):
    # Valid, but not to the grammar.
    odd = "package p is type t is array (natural range 0 to 1, bit range '0' to '1') of bit; end;"
    texts = {"top.vhd": f"use work.p.all; {TOP}", "fifo.vhd": FIFO, "p.vhd": odd, "bad.vhd": "$"}
    reply = await call("describe", texts, top="top")
    assert [each["path"] for each in reply["instances"]] == ["top.u"]
    reply = await call("describe", {"old/fifo.vhd": FIFO}, top="top")
    assert "Both fifo.vhd and old/fifo.vhd declare the entity fifo" in reply["error"]


async def test_a_run_script_that_is_named_and_missing_is_not_passed_over(call, monkeypatch):
    monkeypatch.setenv("VUNIT_MCP_RUN_SCRIPT", "absent.py")
    assert (await call("find", {"fifo.vhd": FIFO}, name="fifo"))["code"] == "setup"


CONFIGURED = """\
entity other is end;
architecture a of other is component deep end component; begin w : deep; end;
entity top is end;
architecture x of top is
  component other end component;
  procedure fifo is begin end;
begin
  u : other;
  v : other;
  g : for i in 1 to 2 generate u : other; end generate;
  called : fifo;
end;
configuration k of top is for x
  for u : other for a for all : deep use entity work.fifo; end for; end for; end for;
  for others : other use entity work.fifo; end for;
end for; end;
"""


async def test_configuration_declarations_bind_and_a_call_is_no_instance(call):
    texts = {"fifo.vhd": FIFO, "top.vhd": CONFIGURED}
    [fifo] = (await call("find", texts, name="fifo", kind="entity"))["matches"]
    assert [(each["label"], each["line"]) for each in fifo["instantiated_at"]] == [
        ("w", 2),
        ("v", 9),
    ]
    instances = (await call("find", kind="instance"))["matches"]
    assert [each["name"] for each in instances] == ["w", "u", "v", "u"]


@pytest.mark.parametrize(
    ("text", "kind", "names"),
    [
        ("function gi is new gf generic map (bit); begin", "function", ["gi"]),
        ("procedure pi is new gp generic map (bit); begin", "procedure", ["pi"]),
        ("package li is new work.gp; package lp is end; begin", "package", ["li", "lp"]),
        ("package lp is generic (n : natural); end; begin", "generic", ["n"]),
        ("begin b : block is port (bp : bit); port map ('0'); begin end block;", "port", ["bp"]),
        ("signal force, next1 : bit; constant cover : bit; begin", "signal", ["force", "next1"]),
        ("signal $ lost : bit; signal kept : bit := $; begin", "signal", ["kept"]),
    ],
)  # fmt: skip
async def test_rarer_declarations_are_found_and_none_is_made_up(call, text, kind, names):
    reply = await call("find", {"e.vhd": f"architecture a of e is {text} end;"}, kind=kind)
    assert [each["name"] for each in reply["matches"]] == names


async def test_files_without_a_library_stand_for_every_library_that_they_name(call):
    top = "library a, b; entity top is end; architecture x of top is begin"
    top += " u : entity a.fifo; v : entity b.top2; w : entity b.fifo; end; entity top2 is end;"
    texts = {"fifo.vhd": FIFO, "top.vhd": top, "b/fifo.vhd": FIFO}

    async def labels(**arguments):
        found = await call("find", texts, name="fifo", kind="entity", **arguments)
        return {m["file"]: [e["label"] for e in m["instantiated_at"]] for m in found["matches"]}

    assert (await labels())["fifo.vhd"] == ["u", "w"]
    assert await labels(files=[".", "b=b"]) == {"fifo.vhd": ["u"], "b/fifo.vhd": ["w"]}


async def test_a_file_may_be_in_two_libraries(call):
    top = "library b; entity top is end; architecture x of top is begin"
    top += " u : entity work.fifo; v : entity b.fifo; end;"
    files = ["a=fifo.vhd", "b=fifo.vhd", "a=top.vhd"]
    texts = {"fifo.vhd": FIFO, "top.vhd": top}
    reply = await call("describe", texts, top="top", files=files, path="v")
    assert (reply["library"], reply["file"]) == ("b", "fifo.vhd")
