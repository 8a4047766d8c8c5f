"""A bad network between a client and a host, both on loopback."""

import asyncio
import random
from collections import Counter
from contextlib import asynccontextmanager, suppress

from hdl_gateway.vcc.client import Endpoint
from hdl_gateway.vcc.protocol import FrameDecoder, encode

FAULTS = ("cut", "delay", "stall", "quit")


class FaultyProxy:
    """Gives one frame in `1 / rate`, in either direction, one of these:

    cut    some of its bytes arrive, then both ends are closed
    delay  some of its bytes arrive, and the rest later
    stall  some of its bytes arrive, then nothing ever again, with both ends left open
    quit   the client gets a quit frame in place of a reply, so never in the middle of one
    """

    def __init__(self, host, seed, rate):
        self._host = host
        self._random = random.Random(seed)
        self.rate = rate
        self.injected = Counter()
        self._tasks = set()

    @asynccontextmanager
    async def listening(self):
        async with await asyncio.start_server(self._serve, "127.0.0.1", 0) as server:
            yield Endpoint("127.0.0.1", server.sockets[0].getsockname()[1])

    async def all_closed(self):
        """Returns once the client has closed every connection that it made."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _serve(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        asyncio.current_task().add_done_callback(self._tasks.discard)
        from_host, to_host = await asyncio.open_connection(self._host.host, self._host.port)
        down = asyncio.create_task(self._pump(from_host, to_client, to_client))
        await self._pump(from_client, to_host, to_client)
        down.cancel()
        await asyncio.wait([down])
        to_client.close()
        to_host.close()

    async def _pump(self, reader, writer, to_client):
        decoder, is_stalled = FrameDecoder(), False
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                decoder.feed(data)
                while not is_stalled and (frame := decoder.next_frame()):
                    is_stalled = await self._pass_on(encode(frame), writer, to_client)

    async def _pass_on(self, wire, writer, to_client):
        """Returns whether this was the last of its direction."""
        if writer.is_closing():
            return True
        if self._random.random() >= self.rate:
            writer.write(wire)
            return False
        # It has twice the chance in its one direction, so that all four are as common.
        faults = (*FAULTS, "quit") if writer is to_client else FAULTS[:-1]
        fault, size = self._random.choice(faults), self._random.randint(0, len(wire))
        self.injected[fault] += 1
        if fault == "quit":
            to_client.write(b"q 00000000")
            return True
        writer.write(wire[:size])
        if fault == "cut":
            to_client.close()
        if fault == "delay":
            await asyncio.sleep(self._random.random() * 0.05)
            writer.write(wire[size:])
        return fault != "delay"
