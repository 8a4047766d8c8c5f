import asyncio
import heapq
import os
import random
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
from distributed import Security
from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.regression.cluster import dispatch, executor
from hdl_gateway.regression.cluster.batches import cut
from hdl_gateway.regression.cluster.folders import Folders, copy_libraries
from tests.regression.clusters import COMMAND, failures_of, running_cluster
from tests.regression.projects import ENDLESS, PYTHONS, Sandbox, bench, counts, globbing, until

pytestmark = pytest.mark.anyio

# Each start of a test is noted. `flaky` fails only the first time, and `slow` hangs only then.
HOOKS = """
def hook(name):
    def pre_config(output_path):
        is_first = not Path(name + ".starts").exists()
        with open(name + ".starts", "a") as starts:
            starts.write("x")
        Path("hang").write_text("yes" if is_first and name == "slow" else "")
        return not (is_first and name == "flaky")
    return pre_config
for test in lib.test_bench("tb_a").get_tests():
    test.set_pre_config(hook(test.name))
"""
MUST_HANG = """impure function must_hang return boolean is
    file f : std.textio.text open read_mode is "hang";
  begin
    return not std.textio.endfile(f);
  end;"""
MAY_HANG = f'info(runner_cfg); if must_hang then info("hanging"); {ENDLESS} end if;'
STRANGER = 65534
HOME, LOG = "0123456789ab", f"lib.tb.all_{'c' * 40}"
# Both print how many bytes the other end gave them.
GREETED = """
import socket, sys
print(len(socket.create_connection(sys.argv[1:]).recv(1)))
"""
GREETER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while connection := server.accept()[0]:
    connection.send(b"hello")
    try:
        print(len(connection.recv(1)), flush=True)
    except ConnectionResetError:
        print(0, flush=True)
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "user-cache"
    with running_cluster(2, XDG_CACHE_HOME=str(cache)) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared, monkeypatch):
    monkeypatch.setenv("VUNIT_MCP_CLUSTER", shared.address)
    return shared


@given(st.lists(st.tuples(st.integers(0, 20), st.none() | st.floats(0, 500))), st.integers(0, 40))
def test_batches_hold_each_test_once_and_keep_suites_whole(drawn, slots):
    tests = [SimpleNamespace(name=str(n), suite=suite) for n, (suite, _) in enumerate(drawn)]
    seconds = {str(n): time for n, (_, time) in enumerate(drawn) if time is not None}
    batches = cut(tests, seconds, slots)
    assert sorted(name for batch in batches for name in batch) == sorted(t.name for t in tests)
    suites = [{drawn[int(name)][0] for name in batch} for batch in batches]
    assert all(suites)
    assert sum(map(len, suites)) == len({test.suite for test in tests})


def test_batches_are_few_and_balanced_by_known_durations():
    draw = random.Random(1)
    seconds = {str(number): draw.lognormvariate(0, 1) for number in range(10_000)}
    batches = cut([SimpleNamespace(name=name, suite=name) for name in seconds], seconds, 32)
    ends = [0.0] * 32
    for batch in batches:
        heapq.heapreplace(ends, ends[0] + sum(map(seconds.get, batch)))
    assert max(ends) < 1.01 * sum(seconds.values()) / 32
    assert len(batches) < 1000


async def test_a_run_is_as_a_local_one(box, cluster):
    box.simple(good='info("from afar");', bad="wait for 5 ns; check_equal(1, 2);", also="null;")
    box.write(
        {"hdl/tb_b.vhd": "-- vunit: run_all_in_same_sim\n" + bench("tb_b", {"x": "", "y": ""})}
    )
    reply = await box.run(waveform_format="vcd", verbose=True)
    assert counts(reply) == ("failed", 4, 1, 0)
    assert "pass" in reply["output"] or "fail" in reply["output"]
    assert "from afar" in (await box.call("get_test_log", test_name="*good"))["log"]
    assert reply["recorded"] == 5
    # What a test has read on another machine is not known here.
    assert (await box.call("get_report"))["stale"] is None
    assert counts(await box.run(only="affected")) == ("failed", 4, 1, 0)
    assert reply["failures"][0]["line"] == box.line_of("hdl/tb_a.vhd", "check_equal")

    stored = box.gateway.services.project.store().results().values()
    assert all("/cluster/workers/" in str(result.log) for result in stored)
    local = subprocess.run(
        [*COMMAND, "test", "--cluster", ""], cwd=box.root, capture_output=True, text=True
    )
    assert "FAILED: 4 passed, 1 failed" in local.stdout
    assert failures_of(await box.call("get_report")) == failures_of(reply)
    await box.run("*also")
    assert len(list(box.root.glob(".hdl-gateway/**/cluster/workers/*/*/test_output/*/"))) == 1


async def test_cancelling_or_killing_the_client_stops_the_simulators(box, cluster):
    box.simple(one=ENDLESS, two=ENDLESS, three=ENDLESS)
    job = (await box.run(wait_s=0))["job"]
    await until(lambda: len(box.simulators()) == 2)
    await box.reply("job_cancel", job=job)
    await until(lambda: not box.simulators())
    assert counts(await box.call("get_report")) == ("incomplete", 0, 0, 3)

    with subprocess.Popen([*COMMAND, "test"], cwd=box.root, stdout=subprocess.DEVNULL) as client:
        try:
            await until(box.simulators)
        finally:
            client.kill()
    await until(lambda: not box.simulators())

    reply = await box.run(test_timeout=0.2)
    assert [each["kind"] for each in reply["failures"]] == ["timeout"] * 3


async def test_errors_come_back_from_the_workers(box, cluster):
    box.simple(one="nonsense;", two="null;")
    reply = await box.reply("run_tests")
    assert reply["error"].startswith("Compilation failed. hdl/tb_a.vhd:")
    assert reply["diagnostics"][0]["line"] == box.line_of("hdl/tb_a.vhd", "nonsense")

    box.simple(one="null;", two="null;", three="null;")
    box.write({"run.py": globbing(main='project.main(lambda results: sys.exit("too low"))')})
    assert counts(await box.run()) == ("failed", 3, 0, 0)

    box.write({"run.py": globbing('lib.test_bench("tb_a").add_config(os.urandom(4).hex())')})
    assert "names its tests differently on each call" in await box.error("run_tests")

    rewrite = 'Path("hdl/p.vhd").write_text(f"package p{os.getpid()} is end;")'
    box.write({"run.py": globbing(before=rewrite)})
    assert "hdl/p.vhd (library lib) than this machine" in await box.error(
        "run_tests", test_patterns=["*one"]
    )


async def test_post_run_is_called_once_with_all_results(box, cluster):
    box.simple(**{f"t{number}": "null;" for number in range(6)})
    judge = """
def judge(results):
    with open("calls", "a") as calls:
        print(len(results.get_report().tests), file=calls)
    assert len(results.get_report().tests) < 6
"""
    box.write({"run.py": globbing(judge, main="project.main(post_run=judge)")})
    assert counts(await box.run()) == ("failed", 6, 0, 0)
    assert (box.root / "calls").read_text() == "6\n"


async def test_workers_get_the_variables_and_the_seed_of_the_script(box, cluster, monkeypatch):
    monkeypatch.setenv("WIDTH", "8")
    setup = (
        'lib.test_bench("tb_a").add_config(f"n{random.getrandbits(40)}", '
        'generics={"width": os.environ.get("WIDTH", "1")})'
    )
    testbench = bench("tb_a", {"ok": "check_equal(width, 1);"}, generics="width : integer;")
    box.write({"run.py": globbing(setup), "hdl/tb_a.vhd": testbench})
    assert "Got 8" in (await box.run())["failures"][0]["message"]

    box.edit("run.py", "os.environ.get", "dict(os.environ).get")
    assert "other generics or options" in await box.error("run_tests")


async def test_workers_get_the_variables_of_hooks_but_no_secrets(box, cluster, monkeypatch):
    box.simple()
    hook = 'lib.test_bench("tb_a").set_pre_config(lambda: os.environ.get("STRICT") is None)'
    box.write({"run.py": globbing(hook)})
    monkeypatch.setenv("STRICT", "1")
    assert (await box.run())["verdict"] == "failed"
    monkeypatch.setenv("API_TOKEN", "1")
    box.edit("run.py", "STRICT", "API_TOKEN")
    assert "lacks the variable API_TOKEN" in str(await box.reply("run_tests"))


async def test_workers_with_another_version_or_file_system_refuse(box, cluster, monkeypatch):
    box.simple()
    monkeypatch.setattr(Folders, "of_run", lambda folders, run: box.root / "not shared" / run)
    assert "Workers need the project at the same path" in await box.error("run_tests")
    monkeypatch.setattr(executor, "ClusterRun", partial(executor.ClusterRun, version="0.0.1"))
    assert "not 0.0.1. Install the same on both" in await box.error("run_tests")


def listening(node):
    sockets = psutil.Process(node.pid).net_connections()
    return [each.laddr for each in sockets if each.status == "LISTEN"]


def first_bytes(address, user):
    command = [sys.executable, "-c", GREETED, address.ip, str(address.port)]
    return int(subprocess.check_output(command, user=user, cwd="/", timeout=30))


def test_a_node_has_one_port_on_loopback_which_answers_only_its_owner(shared):
    for node in shared.nodes:
        (address,) = listening(node)
        assert address.ip == "127.0.0.1"
        assert first_bytes(address, os.geteuid()) > 0
        assert first_bytes(address, STRANGER) == 0


async def test_a_strangers_scheduler_is_sent_nothing(box, monkeypatch):
    box.simple()
    command = [sys.executable, "-c", GREETER]
    with subprocess.Popen(command, user=STRANGER, cwd="/", stdout=subprocess.PIPE) as server:
        try:
            address = f"tcp://127.0.0.1:{int(server.stdout.readline())}"
            monkeypatch.setenv("VUNIT_MCP_CLUSTER", address)
            assert "not known to be this user's" in await box.error("run_tests")
            worker = [*COMMAND, "cluster", "worker", address]
            done = subprocess.run(worker, capture_output=True, text=True, timeout=30)
            assert done.returncode == 2
            assert "not known to be this user's" in done.stderr.splitlines()[-1]
            assert [int(server.stdout.readline()) for _ in range(2)] == [0, 0]
        finally:
            server.kill()


@pytest.mark.parametrize(
    "link",
    [
        "runs",
        "runs/7",
        "workers",
        f"workers/{HOME}",
        f"workers/{HOME}/0",
        f"workers/{HOME}/0/test_output",
    ],
)
@pytest.mark.parametrize("is_working", [False, True])
def test_pruning_follows_no_link(tmp_path, link, is_working):
    root, outside = tmp_path / "cluster", tmp_path / "outside"
    names = ["7", LOG, f"test_output/{LOG}", f"0/test_output/{LOG}", HOME]
    for name in names:
        (outside / name).mkdir(parents=True, exist_ok=True)
    (root / link).parent.mkdir(parents=True)
    (root / link).symlink_to(outside)
    with suppress(GatewayError):
        Folders(root).prune([HOME] if is_working else [], [])
    assert all((outside / name).is_dir() for name in names)


def test_pruning_leaves_what_it_did_not_make(tmp_path):
    theirs = ["runs/notes", "workers/notes", f"workers/{HOME}/0/test_output/notes"]
    ours = ["runs/7", f"workers/{HOME[::-1]}", f"workers/{HOME}/0/test_output/{LOG}"]
    for name in theirs + ours:
        (tmp_path / name).mkdir(parents=True)
    Folders(tmp_path).prune([HOME], [])
    assert [name for name in theirs + ours if (tmp_path / name).exists()] == theirs


def test_copying_libraries_writes_through_no_link(tmp_path):
    box = Sandbox(tmp_path)
    box.write({"new/compiled": "new", "new/ghdl/lib": "new", "mine/lib": "mine", "slot/old": ""})
    (tmp_path / "slot/compiled").symlink_to(tmp_path / "mine/lib")
    (tmp_path / "slot/ghdl").symlink_to(tmp_path / "mine")
    copy_libraries(tmp_path / "new", tmp_path / "slot")
    assert (tmp_path / "mine/lib").read_text() == "mine"
    assert (tmp_path / "slot/ghdl/lib").read_text() == "new"


@pytest.mark.parametrize("ending", ["killed", "evicted"])
async def test_a_lost_workers_tests_run_again_but_its_failure_stands(box, monkeypatch, ending):
    monkeypatch.setenv("VUNIT_MCP_PYTHON", PYTHONS["vunit5"])
    monkeypatch.setattr("hdl_gateway.regression.cluster.batches.SHORTEST_BATCH_S", 100)
    testbench = bench("tb_a", {"flaky": "null;", "slow": MAY_HANG, "last": "null;"}, MUST_HANG)
    box.write({"run.py": globbing(HOOKS), "hdl/tb_a.vhd": testbench})

    def logs():
        paths = box.root.glob(".hdl-gateway/**/*slow*/output.txt")
        return [path.read_text() for path in paths]

    with running_cluster(1) as cluster:
        monkeypatch.setenv("VUNIT_MCP_CLUSTER", cluster.address)
        run = asyncio.create_task(box.run())
        await until(lambda: run.done() or any("hanging" in log for log in logs()))
        assert not run.done(), run.result()
        if ending == "evicted":
            box.simulators()[0].terminate()
            await until(lambda: "lib.tb_a.last" in box.gateway.services.project.store().results())
            cluster.nodes[1].terminate()
        else:
            cluster.nodes[1].kill()
        await asyncio.to_thread(cluster.add_workers, 1)
        reply = await run

    assert counts(reply) == ("failed", 2, 1, 0)
    assert reply["failures"][0]["name"] == "lib.tb_a.flaky"
    starts = {path.stem: len(path.read_text()) for path in box.root.glob("*.starts")}
    assert starts == {"flaky": 1, "slow": 2, "last": 1}
    first, again = (log.partition("seed : ")[2][:16] for log in logs())
    assert first == again != ""


async def test_a_worker_compiles_once_for_all_its_threads_and_a_lost_scheduler_is_no_pass(
    box, monkeypatch
):
    box.simple(**dict.fromkeys("abcd", "null;"))
    box.wrap_ghdl(monkeypatch, f'echo "$@" >> {box.root}/.calls')
    with running_cluster(1, threads=2) as cluster:
        monkeypatch.setenv("VUNIT_MCP_CLUSTER", cluster.address)
        assert counts(await box.run()) == ("passed", 4, 0, 0)
        assert len(list(box.root.glob(".hdl-gateway/**/workers/*/[0-9]/"))) == 2
        assert (box.root / ".calls").read_text().count("hdl/tb_a.vhd") == 1

        box.simple(**dict.fromkeys("abcd", "check(false);"))
        lines = [each["line"] for each in (await box.run())["failures"]]
        assert sorted(lines) == [box.line_of("hdl/tb_a.vhd", f'run("{n}")') + 1 for n in "abcd"]
        assert (box.root / ".calls").read_text().count("hdl/tb_a.vhd") == 2

        box.simple(a=ENDLESS)
        run = asyncio.create_task(box.reply("run_tests"))
        await until(box.simulators)
        cluster.nodes[0].kill()
        reply = await run
        assert "broke off" in str(reply)
        assert reply.get("verdict") != "passed"
        await until(lambda: not box.simulators())


async def test_without_a_scheduler_or_without_dask_nothing_runs(box, monkeypatch):
    box.simple()
    monkeypatch.setattr(dispatch, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("VUNIT_MCP_CLUSTER", f"127.0.0.1:{unheard.getsockname()[1]}")
        assert "No Dask scheduler answers at 127.0.0.1" in await box.error("run_tests")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install 'hdl-gateway[cluster]'" in await box.error("run_tests")


def test_dask_is_imported_only_when_used():
    modules = "hdl_gateway.cli.test, hdl_gateway.cli.merge, hdl_gateway.cli.cluster"
    check = f"import sys, {modules}; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


async def test_a_batch_that_dask_gives_up_fails_the_run(box, monkeypatch):
    box.simple(harmless="null;", deadly=ENDLESS)
    with running_cluster(1, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0") as cluster:
        monkeypatch.setenv("VUNIT_MCP_CLUSTER", cluster.address)
        run = asyncio.create_task(box.run())
        await until(lambda: box.gateway.services.project.store().results() and box.simulators())
        cluster.nodes[1].kill()
        reply = await run
    assert counts(reply) == ("failed", 1, 0, 1)
    assert "gave up on the batch that begins with lib.tb_a.deadly" in str(reply)


def test_tls_from_dasks_own_settings(tmp_path):
    Sandbox(tmp_path).simple()

    def settings(name):
        made = Security.temporary()
        (tmp_path / f"{name}.pem").write_text(made.tls_ca_file + made.tls_client_key)
        fields = ["CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT"]
        found = {f"TLS__{field}": str(tmp_path / f"{name}.pem") for field in fields}
        found["REQUIRE_ENCRYPTION"] = "True"
        return {f"DASK_DISTRIBUTED__COMM__{key}": value for key, value in found.items()}

    def test(env):
        command = [*COMMAND, "test", "--cluster", cluster.address]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    with running_cluster(1, **settings("ours")) as cluster:
        assert cluster.address.startswith("tls://127.0.0.1:")
        assert "PASSED: 1 passed" in test(cluster.env).stdout
        stranger = test(cluster.env | settings("theirs"))
        assert stranger.returncode == 2
        assert "Traceback" not in stranger.stderr
