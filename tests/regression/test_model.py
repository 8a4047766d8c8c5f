"""Listings come from a cache, which must never be out of date."""

import json
import subprocess

import pytest

from tests.regression.projects import PYTHONS, Sandbox, bench, globbing, package, script

pytestmark = pytest.mark.anyio

# Counts the script's runs in a file that it does not read.
COUNTING = 'open("../runs", "a").write("x")'


def runs(box):
    return len((box.root.parent / "runs").read_text())


def configured(expression):
    return f'lib.test_bench("tb_a").add_config({expression})'


async def test_an_unchanged_project_does_not_run_its_script_again(box, each_vunit):
    box.simple()
    box.write({"run.py": globbing(before=COUNTING)})
    assert (await box.call("compile"))["compiled_files"] > 1
    (box.root / "hdl/tb_a.vhd").touch()
    second = Sandbox(box.root)
    async with second.gateway:
        for each in (box, second):
            assert await each.names() == ["lib.tb_a.ok"]
            await each.call("list_files")
            await each.call("test_dependencies", test_name="*.ok")
            assert (await each.call("compile"))["compiled_files"] == 0
    assert runs(box) == 1


async def test_edited_new_and_deleted_files_are_seen(box):
    box.simple(aa="null;")
    assert await box.names() == ["lib.tb_a.aa"]
    box.edit("hdl/tb_a.vhd", '"aa"', '"bb"')
    assert await box.names() == ["lib.tb_a.bb"]
    box.write({"hdl/tb_b.vhd": bench("tb_b", {"new": "null;"})})
    assert sorted(await box.names()) == ["lib.tb_a.bb", "lib.tb_b.new"]
    (box.root / "hdl/tb_a.vhd").unlink()
    assert await box.names() == ["lib.tb_b.new"]


async def test_all_that_the_script_consults_is_watched(box, monkeypatch):
    parts = """[helper.NAME, Path("../name.txt").read_text(), os.environ.get("FLAVOUR", "unset"),
        str(Path("flag").exists()), Path("link").resolve().name]"""
    box.simple()
    setup = configured(f'"_".join({parts})')
    box.write({"run.py": globbing(setup, before="import helper"), "helper.py": "NAME = 'h1'"})
    box.write({"../name.txt": "n1", "t1/x": "", "t2/x": ""})
    link = box.root / "link"
    link.symlink_to("t1")

    async def name():
        return (await box.names())[0].split(".")[2]

    assert await name() == "h1_n1_unset_False_t1"
    box.edit("helper.py", "h1", "h2")
    assert await name() == "h2_n1_unset_False_t1"
    box.write({"../name.txt": "n2"})
    assert await name() == "h2_n2_unset_False_t1"
    monkeypatch.setenv("FLAVOUR", "set")
    assert await name() == "h2_n2_set_False_t1"
    box.write({"flag": ""})
    assert await name() == "h2_n2_set_True_t1"
    link.unlink()
    link.symlink_to("t2")
    assert await name() == "h2_n2_set_True_t2"
    box.edit("run.py", '"_".join', '"-".join')
    assert await name() == "h2-n2-set-True-t2"


async def test_a_script_that_asks_another_program_is_always_run(box):
    box.simple()
    setup = configured('subprocess.check_output(["cat", "../name.txt"], text=True)')
    box.write({"run.py": globbing(setup, before="import subprocess")})
    for name in ("one", "two"):
        box.write({"../name.txt": name})
        assert await box.names() == [f"lib.tb_a.{name}.ok"]


async def test_another_simulator_build_compiles_everything_again(box, monkeypatch):
    box.simple()
    box.wrap_ghdl(monkeypatch, ": one")
    everything = (await box.call("compile"))["compiled_files"]
    box.wrap_ghdl(monkeypatch, ": other")
    assert (await box.call("compile"))["compiled_files"] == everything


async def test_excluded_files_do_not_refresh_listings_but_are_compiled(box, monkeypatch):
    monkeypatch.setenv("VUNIT_MCP_FINGERPRINT_EXCLUDE", "other/, hdl/gen_*.vhd")
    box.simple()
    box.write({"run.py": globbing(before=COUNTING), "hdl/gen_pkg.vhd": package("pkg", 1)})
    await box.call("compile")
    box.edit("hdl/gen_pkg.vhd", "1", "2")
    await box.names()
    assert runs(box) == 1
    assert (await box.call("compile"))["compiled_files"] == 1


async def test_what_a_script_prints_is_not_taken_for_tests(box):
    box.simple()
    noise = (
        'print("lib.tb_fake.test\\nListed 9 tests"); os.write(1, b"\\xff\\x1ehdl-gateway x {}\\n")'
    )
    box.write({"run.py": globbing(before=noise + "; sys.stdin.read()")})
    assert await box.names() == ["lib.tb_a.ok"]


async def test_a_damaged_cache_is_rebuilt(box):
    box.simple()
    await box.run()
    for pattern in ("*.json", "*.pickle", "*.jsonl", "build/ledger.json"):
        for path in box.root.glob(f".hdl-gateway/vunit/run/{pattern}"):
            path.write_text('{"half": ')
    second = Sandbox(box.root)
    async with second.gateway:
        assert await second.names() == ["lib.tb_a.ok"]
        assert (await second.run())["verdict"] == "passed"


async def test_dependencies_follow_components_into_other_libraries(box):
    setup = """
project.add_library("ip").add_source_files("ip/*.vhd")
lib.add_source_files("hdl/*.vhd")"""
    box.write(
        {
            "run.py": script(setup),
            "ip/core.vhd": "entity core is\nend entity;",
            "ip/core_a.vhd": "architecture a of core is\nbegin\nend architecture;",
            "ip/unused.vhd": package("unused", 1),
            "hdl/tb_a.vhd": bench(
                "tb_a",
                {"ok": "null;", "too": "null;"},
                "component core end component;",
                "u : core;",
            ),
        }
    )
    reply = await box.call("test_dependencies", test_name="lib.tb_a.ok")
    files = [(group["library"], path) for group in reply["files"] for path in group["files"]]
    assert sorted(files) == [
        ("ip", "ip/core.vhd"),
        ("ip", "ip/core_a.vhd"),
        ("lib", "hdl/tb_a.vhd"),
    ]
    assert files.index(("ip", "ip/core.vhd")) < files.index(("ip", "ip/core_a.vhd"))
    assert reply["builtin_files"] > 10
    assert (await box.call("list_files"))["total"] == 4
    ambiguous = await box.reply("test_dependencies", test_name="lib.tb_a.*")
    assert ambiguous["matches"] == ["lib.tb_a.ok", "lib.tb_a.too"]


async def test_the_export_equals_vunits_own(box, each_vunit):
    box.simple(marked="-- vunit: .slow")
    reply = await box.call("export_json")
    command = [PYTHONS[each_vunit], "run.py", "--export-json", "plain.json"]
    subprocess.run(command, cwd=box.root, check=True, capture_output=True)
    ours, plain = (json.loads((box.root / n).read_text()) for n in (reply["path"], "plain.json"))
    assert ours == plain
    assert reply["export"]["files"] == [{"file_name": "hdl/tb_a.vhd", "library_name": "lib"}]


async def test_long_lists_page(box):
    box.simple()
    box.write({"run.py": globbing(f"for n in range(2000): {configured('str(n)')}")})
    names, offset = [], 0
    while offset is not None:
        reply = await box.call("list_tests", offset=offset)
        assert reply["total"] == 2000
        assert len(json.dumps(reply)) < 24_000
        names += reply["tests"]
        offset = reply.get("next_offset")
    assert names == [f"lib.tb_a.{n}.ok" for n in range(2000)]
    assert "export" not in await box.call("export_json")
