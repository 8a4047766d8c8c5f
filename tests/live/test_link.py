import asyncio

import pytest

from tests.live.hosts import stand_in, tools_in

pytestmark = pytest.mark.anyio


def once(host, prefix, fault):
    """Applies `fault(writer)` in place of the first reply to a command that begins so."""

    async def before_reply(tcl, writer):
        if tcl.startswith(prefix) and len(host.sent(prefix)) == 1:
            await fault(writer)

    host.before_reply = before_reply


async def cut(writer):
    writer.transport.abort()


async def go_silent(writer):
    writer.write = lambda data: None


async def test_a_run_whose_reply_is_lost_is_not_repeated(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:
        once(host, "run ", cut)
        reply = await tools.fails("run", time="1 us")
        assert (reply["outcome"], reply["time"]) == ("unknown", "1000 ns")
        assert "restarted" not in reply
        assert host.sent("run ") == ["run 1000 ns"]


@pytest.mark.parametrize(("after", "outcome"), [("set ::res", "not_sent"), ("run ", "unknown")])
async def test_says_whether_a_failed_call_can_be_repeated(tmp_path, after, outcome):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint, cmd_timeout_s=0.5) as tools:

        async def vanish(writer):
            asyncio.get_running_loop().call_soon(host.close)

        once(host, after, vanish)
        assert (await tools.fails("run", time="1 us"))["outcome"] == outcome
        assert bool(host.sent("run ")) == (outcome == "unknown")


@pytest.mark.parametrize("fault", [cut, go_silent])
async def test_a_read_is_retried_on_a_fresh_link(tmp_path, fault):
    async with stand_in("set changes {0 7}") as host, tools_in(tmp_path, host.endpoint) as tools:
        once(host, "examine", fault)
        assert await tools.value("tb.s") == "7"
        assert len(host.sent("vccRegisterClient Claude-MCP")) >= 2
        assert len(host.sent("vccConnect")) == 6
        events = (await tools.recent_signals())["events"]
        assert [event["name"] for event in events] == ["linkDropped", "linkReconnected"]


async def test_a_link_that_died_while_idle_costs_no_change(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:
        once(host, "list", lambda writer: asyncio.sleep(0, writers.append(writer)))
        writers = []
        await tools.eval(tcl="list")
        await go_silent(writers[0])
        await asyncio.sleep(0.5)
        assert (await tools.eval(tcl="incr n"))["result"] == "1"


async def test_a_host_that_serves_nobody_during_a_run_keeps_its_link(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:
        over = asyncio.Event()

        async def freeze(tcl, writer):
            if host.sent("run "):
                await over.wait()

        host.before_reply = freeze
        reply = await tools.run(time="5 ns", wait_s=2.5)
        over.set()
        reply = await tools.gateway.call("job_wait", {"job": reply["job"]})
        assert (reply["reason"], reply["time"]) == ("time_elapsed", "5 ns")
        assert (await tools.recent_signals())["events"] == []


async def test_waits_for_a_host_that_answers_run_at_once(tmp_path):
    script = "proc run {args} {set ::status running; return}"
    async with stand_in(script) as host, tools_in(tmp_path, host.endpoint) as tools:
        job = (await tools.run(time="9 ns", wait_s=0.3))["job"]
        host.eval("set now 9; set status ready")
        assert (await tools.gateway.call("job_wait", {"job": job}))["time"] == "9 ns"


async def test_a_late_reply_goes_to_nobody(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:
        once(host, "list slow", lambda writer: asyncio.sleep(0.3))
        assert (await tools.fails("eval", tcl="list slow", timeout_s=0.1))["outcome"] == "unknown"
        assert (await tools.eval(tcl="list quick"))["result"] == "quick"


async def test_notices_a_new_simulator_at_the_same_port_and_time(tmp_path):
    async with stand_in() as old, tools_in(tmp_path, old.endpoint) as tools:
        await tools.connect()
        old.close()
        async with stand_in(port=old.endpoint.port):
            assert "restarted while the link was down" in (await tools.get_time())["notice"]


async def test_notices_a_restart_in_the_same_process(tmp_path):
    async with stand_in("set now 50") as host, tools_in(tmp_path, host.endpoint) as tools:
        await tools.get_time()
        host.drop_clients()
        host.eval("set now 0")
        assert (await tools.get_time())["restarted"]


async def test_keeps_the_last_256_events(tmp_path):
    async with stand_in() as host, tools_in(tmp_path, host.endpoint) as tools:

        async def chatter(writer):
            writer.writelines(b"s 00000014 {vTimeChange %dns}" % n for n in range(100, 400))

        once(host, "list", chatter)
        await tools.eval(tcl="list")
        events = (await tools.recent_signals(limit=1000))["events"]
        assert (len(events), events[-1]) == (256, {"name": "vTimeChange", "value": "399ns"})
