"""The product as a stranger gets it: outside the checkout, with dependencies from the index."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import docker
import psutil
import pytest
import yaml
from junitparser import JUnitXml
from mcp import Client, StdioServerParameters

from hdl_gateway.server.client import GatewayClient, over_stdio
from tests.stack.stack import REPOSITORY

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(600)]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "hdl-gateway"
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(".git", "__pycache__"))
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init",), ("add", "."), (*author, "commit", "-m", "Snapshot")):
        run("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def oldest(clone):
    """The command, from a wheel on the oldest Python that we support."""
    run("uv", "build", "--wheel", "--no-build-isolation", "--python", sys.executable, cwd=clone)
    (wheel,) = clone.glob("dist/*.whl")
    venv = clone.parent / "oldest"
    run("uv", "venv", "--python", "/usr/bin/python3.11", venv)
    run("uv", "pip", "install", "--python", venv, wheel)
    return venv / "bin/hdl-gateway"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(REPOSITORY / "vhdl_example", tmp_path / "project")


async def use_every_toolset(command, project):
    server = StdioServerParameters(
        command=str(command[0]), args=command[1:], cwd=project, env=dict(os.environ)
    )
    async with Client(server) as mcp:
        client = GatewayClient(mcp)
        await client.call("vcc_load", do_file="run.do")
        await client.call("vcc_run", time="8 us")
        found = await client.call("wave_find", source="live", condition="divider_tb.remainder = 23")
        assert found["total"] == 2
        assert (await client.call("vunit_run_tests", test_patterns=["*zero*"]))["passed"]
        assert (await client.call("synth_check", top="divider"))["diagnostics"] == []


async def test_a_wheel_on_the_oldest_python(oldest, project):
    assert "from 725 ns to 1085 ns" in run(oldest, "demo", cwd=project.parent)
    assert "vunit_explain_failure" in run(oldest, "skill", cwd=project)
    await use_every_toolset([oldest, "serve"], project)


async def test_a_git_url_on_the_newest_python(clone, project, monkeypatch):
    monkeypatch.delenv("UV_NO_CACHE")
    uvx = ["uvx", "--python", "/usr/bin/python3.13", "--from", f"git+file://{clone}", "hdl-gateway"]
    assert "from 725 ns to 1085 ns" in run(*uvx, "demo", cwd=project.parent)
    await use_every_toolset([*uvx, "serve"], project)


def containers_on(project):
    with closing(docker.from_env()) as engine:
        return engine.api.containers(all=True, filters={"volume": str(project)})


def wait_until_removed(project):
    deadline = time.monotonic() + 20
    while containers_on(project):
        assert time.monotonic() < deadline
        time.sleep(0.1)


async def test_serve_docker_builds_its_image_from_the_installed_package(oldest, project):
    no_tools = {**os.environ, "PATH": "/nowhere"}
    with closing(docker.from_env()) as engine:
        before = {tag for image in engine.images.list("hdl-gateway") for tag in image.tags}
        try:
            await use_every_toolset(
                ["env", "PATH=/nowhere", str(oldest), "serve", "--docker"], project
            )
            wait_until_removed(project)
            again = subprocess.run(
                [oldest, "serve", "--docker"], cwd=project, env=no_tools, input=b"", stderr=-1
            )
            assert (again.returncode, b"Building" in again.stderr) == (0, False)
        finally:
            wait_until_removed(project)
            after = {tag for image in engine.images.list("hdl-gateway") for tag in image.tags}
            for tag in after - before:
                engine.images.remove(tag, noprune=True)


async def test_the_container_goes_even_if_serve_docker_is_killed(project):
    image = {"HDL_GATEWAY_IMAGE": "hdl-gateway:local"}
    async with over_stdio(project, ["--docker"], image) as client:
        await client.call("vcc_load", do_file="run.do")
        assert len(containers_on(project)) == 1
        (server,) = (each for each in psutil.Process().children() if "--docker" in each.cmdline())
        server.send_signal(signal.SIGKILL)
    wait_until_removed(project)


def test_the_ci_recipes_are_valid_and_their_commands_work(clone, project):
    github, gitlab = (REPOSITORY / "docs/ci" / name for name in ("github.yml", "gitlab.yml"))
    run("check-jsonschema", "--builtin-schema", "vendor.github-workflows", github)
    run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", gitlab)
    job = yaml.safe_load(gitlab.read_text())["hdl"]
    commands = job["before_script"] + job["script"]
    steps = yaml.safe_load(github.read_text())["jobs"]["test"]["steps"]
    assert [step["run"] for step in steps if "run" in step] == commands

    run(
        *("docker", "run", "--rm", "-v", f"{clone}:/source:ro", "-v", f"{project}:/project"),
        *("-w", "/project", "-e", "HDL_GATEWAY_SOURCE=git+file://localhost/source"),
        *(os.environ["HDL_GATEWAY_BASE_IMAGE"], "bash", "-ec", "\n".join(commands)),
    )
    cases = [case for suite in JUnitXml.fromfile(str(project / "junit.xml")) for case in suite]
    assert cases
    assert all(case.is_passed for case in cases)
    assert cases[0].name in (project / "report.html").read_text()
    assert "Checked 30 divisions" in (project / "transcript.log").read_text()
