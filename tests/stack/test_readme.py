"""The README's commands, run as they stand, in a clone of its own."""

import re
import shutil
import subprocess
from contextlib import closing

import docker
import pytest

from tests.stack.stack import REPOSITORY, Stack

pytestmark = pytest.mark.timeout(600)

README = (REPOSITORY / "README.md").read_text()
WITH_DOCKER, *WITH_PYTHON = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)


def test_with_docker(tmp_path):
    up, scripted_up, client_config, suite = (
        line.partition("#")[0].split() for line in WITH_DOCKER.splitlines()
    )
    # That is what is running now.
    assert suite == ["scripts/test"]
    project = shutil.copytree(REPOSITORY / "vhdl_example", tmp_path / "project")
    with closing(docker.from_env()) as engine:
        stack = Stack(project, engine, {})
        try:
            for command in ([*up, "--wait"], [*scripted_up, "--no-build"]):
                stack.run(*command)
                assert stack.url in stack.run(*client_config).stdout
            assert "client-config --http" in stack.compose("logs", "gateway").stdout
        finally:
            stack.compose("down", "--volumes", "--timeout", "2")


def test_with_python(tmp_path):
    clone = shutil.copytree(REPOSITORY, tmp_path / "clone", ignore=shutil.ignore_patterns(".git"))
    home = f"UV_TOOL_DIR={tmp_path}/tools UV_TOOL_BIN_DIR={tmp_path}/bin PATH={tmp_path}/bin:$PATH"
    script = "\n".join([f"export {home}", *WITH_PYTHON])
    result = subprocess.run(["bash", "-ec", script], cwd=clone, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for told in ('"file": "test/tb_divider.vhd"', '"line": 95', '"time": "1095 ns"'):
        assert told in result.stdout


def test_every_link_in_the_manual_leads_somewhere():
    for page in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
