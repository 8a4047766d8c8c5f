"""Files that plain GHDL wrote, and that do not say all that their reader needs."""

import subprocess

import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.server.app import Gateway
from hdl_gateway.waves.questions import (
    Diff,
)
from tests.waves.recordings import DESIGNS, intervals, opened, record, reply_to, values, vcd


def timed(folder, resolution, *generics):
    path = folder / f"{resolution}.ghw"
    command = ["ghdl", "-c", "--std=08", f"--time-resolution={resolution}", DESIGNS / "timed.vhd"]
    subprocess.run([*command, "-r", "timed", *generics, f"--wave={path}"], cwd=folder, check=True)
    return path


@pytest.mark.parametrize("resolution", ["ps", "ns"])
def test_the_units_of_time_tell_the_resolution(tmp_path, resolution):
    with opened(timed(tmp_path, resolution)) as source, opened(timed(tmp_path, "fs")) as fine:
        assert values(source, "5 ns", "step", "delay") == ["1", "3 ns"]
        assert intervals(source, "rising_edge(step) and delay = 3000 ps") == [(5, 5)]
        for bound in ("1 min", "1 hr", "1 s", ".5 us"):
            assert intervals(source, f"delay < {bound} and not step") == [(0, 5)]
        assert reply_to(Diff(), source, fine)["diverges"] is False


def test_a_coarse_run_may_outlast_the_femtoseconds(tmp_path):
    with opened(timed(tmp_path, "ps", "-ghours=3")) as source:
        assert intervals(source, "step", to_time=10**18) == []
        assert source.span.timebase.text(source.span.end) == "10800000000005 ns"


@pytest.mark.anyio
async def test_a_file_that_does_not_tell_says_so(tmp_path):
    path = timed(tmp_path, "ps", "-gwith_time=false")
    async with Gateway(Workspace(tmp_path), ["wave"]) as gateway:
        reply = await gateway.call("wave_find", {"source": path.name, "condition": "step"})
    assert "--time-resolution" in reply["assumed"]


@pytest.mark.parametrize("suffix", [".vcd", ".fst"])
def test_a_vector_that_may_be_scaled_is_no_whole_number(tmp_path, suffix):
    with opened(record("timed", tmp_path / f"a{suffix}")) as source:
        for condition in ("coarse = 12", "coarse = 3", "coarse > 5", "coarse = step"):
            with pytest.raises(GatewayError, match="may be no whole number"):
                intervals(source, condition)
        for condition in ("ufixed(coarse) = 12", "unsigned(coarse) = 3", 'coarse = "000011"'):
            assert intervals(source, condition) == [(0, 5)]


def test_the_fst_of_llvm_has_no_top_level(tmp_path):
    fst = record("timed", tmp_path / "a.fst", backend="llvm")
    with opened(fst) as bare, opened(timed(tmp_path, "fs")) as whole:
        for sources in ((bare, whole), (whole, bare)):
            reply = reply_to(Diff(), *sources)
            assert (reply["diverges"], reply["compared"]) == (False, 2)


@pytest.mark.parametrize("listed", ["", "r1.5 r", "bx b"])
@pytest.mark.parametrize("suffix", [".vcd", ".fst"])
def test_nothing_is_known_while_dumping_is_off(tmp_path, listed, suffix):
    restated = "r2.5 r\nb10 b\n$end"
    body = f"#0\nr1.5 r\nb01 b\n#5\n$dumpoff\n{listed}\n$end\n#9\n$dumpon\n{restated}\n#12\n"
    (tmp_path / "a.vcd").write_text(vcd(["real 64 r level", "wire 2 b bus [1:0]"], body))
    subprocess.run(["vcd2fst", "a.vcd", "a.fst"], cwd=tmp_path, check=True, capture_output=True)
    with opened(tmp_path / f"a{suffix}") as source:
        assert intervals(source, "is_x(level)") == intervals(source, "is_x(bus)") == [(5, 9)]
        assert values(source, "9 ns", "level") == ["2.5"]


@pytest.mark.parametrize(
    "condition",
    ["a = 0000----", "b = -", "c = 'hF", "c = 'b1111", "d = --01", "e = ZZ-- or c = 1", "'hf = c"],
)
def test_a_condition_takes_the_literals_of_a_force(open_text, condition):
    names = ["wire 8 a a", "wire 1 b b", "wire 4 c c", "wire 4 d d", "wire 4 e e"]
    source = open_text(vcd(names, "#0 b0000---- a -b b1111 c b--01 d bzz-- e\n#5\n"))
    assert intervals(source, condition) == [(0, 5)]
