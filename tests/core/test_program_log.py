import json
import os
import shutil
import subprocess
import sys

from tests.regression.projects import EXAMPLE


def test_the_log_has_the_programs_that_our_own_children_start(tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "project", ignore=shutil.ignore_patterns(".*"))
    environment = os.environ | {"HDL_GATEWAY_LOG": "programs.log", "HDL_GATEWAY_TOKEN": "secret"}
    for words in (["test", "*.test_signed"], ["call", "vcc_load", "do_file=run.do"]):
        command = [sys.executable, "-m", "hdl_gateway", *words]
        subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True)
    text = (project / "programs.log").read_text()
    commands = [json.loads(line)["command"] for line in text.splitlines()]
    runs = [each for each in commands if "--elab-run" in each]
    assert [any("runner_cfg" in word for word in each) for each in runs] == [True, False]
    assert any("emulate" in each for each in commands)
    assert "secret" not in text
