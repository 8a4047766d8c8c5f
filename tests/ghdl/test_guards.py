"""No path reads the memory of a GHDL that is neither tried nor has passed the self-test."""

import json
import os
import shutil

import pytest

from hdl_gateway.core.errors import SetupError
from hdl_gateway.ghdl.command import Launch
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.ghdl.runtime import self_test
from hdl_gateway.ghdl.runtime.bridge import recorded, recorder
from tests.emulator.harness import batch

DESIGN = "entity tb is end; architecture a of tb is signal n : integer := 41; begin end;"
SCRIPT = "vcom -quiet tb.vhd; vsim tb; echo [examine n]"
# A wrong value is what another layout would give.
MISREADING = "| sed s/70000/0/\\;s/-7,/7,/"


@pytest.fixture
def other_ghdl(tmp_path, monkeypatch):
    """Puts a GHDL on PATH that reports this version. It notes each self-test in `trials`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "tb.vhd").write_text(DESIGN)

    def install(version, in_trial=""):
        real, path = shutil.which("ghdl"), tmp_path / "bin" / "ghdl"
        path.parent.mkdir()
        path.write_text(f"""#!/bin/sh
            case "$*" in
            --version) {real} --version | sed "1s/GHDL [^ ]*/GHDL {version}/";;
            *trial\\ --vpi*) echo >> {tmp_path}/trials; {real} "$@" {in_trial};;
            *) exec {real} "$@";;
            esac""")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
        return path

    return install


@pytest.mark.parametrize("back_end", ["mcode", "llvm"])
def test_the_tried_build_passes_and_a_misread_one_does_not(back_end, monkeypatch):
    monkeypatch.setenv("GHDL_BACKEND", back_end)
    self_test.run(ghdl := find_ghdl("This test"))
    monkeypatch.setattr(self_test, "_TEXT", self_test._TEXT.replace("1.5", "1.75"))
    with pytest.raises(SetupError, match="it gave wrong values"):
        self_test.run(ghdl)


def test_an_untried_build_is_tried_once(other_ghdl, tmp_path):
    other_ghdl("5.9.0")
    for _ in range(2):
        assert "# 41" in batch(tmp_path, SCRIPT).stdout
    assert any(each.startswith("GHDL 5.9.0") for each in recorder()["trusted"])
    assert (tmp_path / "trials").read_text() == "\n"


def test_a_build_that_fails_is_refused_by_name_and_records_by_itself(other_ghdl, tmp_path):
    path = other_ghdl("5.9.0", MISREADING)
    done = batch(tmp_path, SCRIPT)
    assert done.returncode == 1
    assert f"GHDL 5.9.0 at {path} failed a self-test (it gave wrong values)" in done.stdout
    assert not any("5.9.0" in each for each in recorder()["trusted"])
    launch = recorded(Launch((str(path), "-r", "tb"), tmp_path), tmp_path / "w.ghw")
    assert launch.argv[3:] == [f"--wave={tmp_path}/w.ghw"]


def test_the_ghdl_of_a_designs_own_command_is_the_one_that_is_checked(other_ghdl, tmp_path):
    usual_path, old = os.environ["PATH"], other_ghdl("2.0.0")
    design = {"command": [str(old), "-c", "tb.vhd", "-r", "tb"], "cwd": str(tmp_path)}
    (tmp_path / "design.json").write_text(json.dumps(design))
    done = batch(tmp_path, "examine n", "--design", "design.json", PATH=usual_path)
    assert done.returncode == 1
    assert "not reliable with GHDL 2.0.0" in done.stdout
