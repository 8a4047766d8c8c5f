"""The `cluster` profile, with one of its two worker containers killed in the middle of a run."""

import asyncio

import pytest

from tests.regression.clusters import failures_of, verdicts_in
from tests.regression.projects import Sandbox, bench, globbing, until
from tests.stack.stack import running_stack

pytestmark = pytest.mark.anyio

# Notes where each test starts. From the fifth on they wait, as long as `hold` exists.
HOOKS = """
import socket, time
def hook(name):
    def pre_config(output_path):
        with open("starts", "a") as starts:
            starts.write(f"{socket.gethostname()} {name}\\n")
        while os.path.exists("hold") and name not in Path("starts").read_text().split()[:8]:
            time.sleep(0.05)
        return True
    return pre_config
for test in lib.test_bench("tb_a").get_tests():
    test.set_pre_config(hook(test.name))
"""
TESTS = {f"t{n}": f"wait for {n} ns; check({n} mod 4 /= 0);" for n in range(10)}


async def test_a_killed_worker_changes_no_verdict(tmp_path):
    box = Sandbox(tmp_path / "project")
    box.write({"run.py": globbing(HOOKS), "hdl/tb_a.vhd": bench("tb_a", TESTS), "hold": ""})
    box.write({"starts": ""})

    def starts():
        return [line.split() for line in (box.root / "starts").read_text().splitlines()]

    settings = {"COMPOSE_PROFILES": "cluster", "VUNIT_MCP_CLUSTER": "tcp://scheduler:8786"}
    with running_stack(box.root, **settings) as stack:
        ids = stack.compose("ps", "-q", "worker").stdout.split()
        workers = [stack.engine.containers.get(each) for each in ids]
        assert len(workers) == 2
        for node in [stack.container("scheduler"), *workers]:
            assert list(node.attrs["NetworkSettings"]["Networks"]) == [stack.private_network.name]
            assert not node.attrs["HostConfig"]["PortBindings"]
            assert node.attrs["HostConfig"]["ReadonlyRootfs"]
        await until(lambda: all(b"listens at" in worker.logs() for worker in workers))

        async with stack.client() as client:
            run = asyncio.create_task(client.call("vunit_run_tests"))
            await until(lambda: len(starts()) > 4 or run.done())
            while (await client.call("vunit_get_report"))["skipped"] > len(TESTS) - 4:
                await asyncio.sleep(0.05)
            host, interrupted = starts()[4]
            (victim,) = [worker for worker in workers if worker.id.startswith(host)]
            victim.kill()
            victim.wait()
            (box.root / "hold").unlink()
            reply = await run
            listed = (await client.call("vunit_get_report"))["tests"]
            assert "0 fs" in (await client.call("vunit_get_test_log", test_name="*.t0"))["log"]

            assert len({host for host, _ in starts()}) == 2
            assert sorted(name for _, name in starts()) == sorted([*TESTS, interrupted])
            explained = await client.call("vunit_explain_failure", test_name="lib.tb_a.t4")
            assert "mod 4" in str(explained)
            assert explained["time"] == "4 ns"
            command = ("hdl-gateway", "test", "--cluster", "", "--junit", "local.xml")
            assert stack.compose("exec", "-T", "gateway", *command, check=False).returncode == 1
            local = await client.call("vunit_get_report")
        assert stack.container("scheduler").attrs["State"]["Health"]["Status"] == "healthy"

    words = {"passed": "Pass", "failed": "Failure"}
    verdicts = sorted((test["name"], words[test["status"]]) for test in listed)
    assert verdicts == verdicts_in(box.root / "local.xml")
    assert (reply["passed"], reply["failed"], reply["skipped"]) == (7, 3, 0)
    assert failures_of(reply) == failures_of(local)
