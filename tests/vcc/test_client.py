import asyncio
from contextlib import asynccontextmanager

import pytest

from hdl_gateway.vcc.client import CommandError, DisconnectedError, Endpoint, Event, VccConnection
from hdl_gateway.vcc.protocol import Frame, Kind, encode

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def pair():
    """A connection, the host's end of it, and the events that arrive."""
    accepted, events = asyncio.Queue(), []
    server = await asyncio.start_server(lambda _, end: accepted.put_nowait(end), "127.0.0.1", 0)
    async with server:
        endpoint = Endpoint("localhost", server.sockets[0].getsockname()[1])
        connection = await VccConnection.open(endpoint, events.append)
        host = await accepted.get()
        yield connection, host, events
        connection.close()
        host.close()


async def asked(connection, tcl):
    task = asyncio.create_task(connection.ask(tcl))
    await asyncio.sleep(0)
    return task


async def test_replies_find_their_callers_in_any_order():
    async with pair() as (connection, host, events):
        first, second = await asked(connection, "a"), await asked(connection, "b")
        host.write(encode(Frame(Kind.ERROR, "no b", 2)) + b"s 00000014 {vTimeChange 250ns}")
        host.write(encode(Frame(Kind.RESULT, "A", 1)))
        assert await first == "A"
        with pytest.raises(CommandError, match="no b"):
            await second
        assert events == [Event("vTimeChange", "250ns")]


async def test_a_late_reply_reaches_nobody():
    async with pair() as (connection, host, _):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(connection.ask("slow"), 0.01)
        second = await asked(connection, "quick")
        host.write(encode(Frame(Kind.RESULT, "late", 1)) + encode(Frame(Kind.RESULT, "mine", 2)))
        assert await second == "mine"


@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        (b"q 00000000", "the host quit"),
        (b"SSH-2.0-OpenSSH\r\n", "does not speak VCC"),
        (b"t 00000006 1 {a}", "no VCC host"),
    ],
)
async def test_says_why_the_connection_ended(wire, reason):
    async with pair() as (connection, host, _):
        waiting = await asked(connection, "a")
        host.write(wire)
        with pytest.raises(DisconnectedError, match=reason):
            await waiting
        with pytest.raises(DisconnectedError, match=reason):
            await connection.ask("b")
