import os
import shutil
import socket
import subprocess

from hdl_gateway.core.bundled import EXAMPLE
from tests.emulator.harness import emulator_in
from tests.server.test_stdio import GATEWAY


def doctor(folder, **settings):
    environment = {**os.environ, "XDG_STATE_HOME": str(folder / "state"), **settings}
    result = subprocess.run(
        [*GATEWAY, "doctor"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert not result.stderr
    lines = result.stdout.splitlines()
    return result.returncode, {line[6:24].strip(): line for line in lines if line[4:6] == "  "}


def test_a_sound_set_up_passes(tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "project")
    with emulator_in(project):
        status, lines = doctor(project)
    assert status == 0
    assert lines["design model"].startswith("ok")
    for name in ("GHDL", "live simulation", "Yosys", "VUnit project", "token", "target local"):
        assert lines[name].startswith("ok")
    assert (project / "state/hdl-gateway/token").read_text() not in "".join(lines.values())


def test_each_problem_comes_with_its_fix(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        targets = f"lab=127.0.0.1:{closed.getsockname()[1]}"
        status, lines = doctor(
            tmp_path, PATH="/nowhere", HDL_GATEWAY_TOKEN="x", VCC_TARGETS=targets
        )
    assert status == 1
    for name, fix in [
        ("GHDL", "serve --docker"),
        ("live simulation", "serve --docker"),
        ("Yosys", "Install Yosys"),
        ("VUnit project", "VUNIT_MCP_"),
        ("token", "longer HDL_GATEWAY_TOKEN"),
        ("target lab", "VCC_TARGETS"),
    ]:
        assert lines[name].startswith("FAIL")
        assert fix in lines[name]
