"""Hosts for tests: the real emulator, and a stand-in for a licensed tool that misbehaves."""

import asyncio
import subprocess
import sys
import time
import tkinter
from contextlib import asynccontextmanager, contextmanager, suppress

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.live.link.discovery import CfgFile
from hdl_gateway.live.settings import VccSettings
from hdl_gateway.live.targets import Targets
from hdl_gateway.server.app import Gateway
from hdl_gateway.vcc.client import Endpoint
from hdl_gateway.vcc.protocol import Frame, FrameDecoder, Kind, encode
from tests.vcc.interpreter import real_tcl

# What is known of Visualizer, and no more. `changes` lists times in ns and values of tb.s.
VISUALIZER = r"""
set now 0
set changes {0 0}
set status ready
proc vccRegisterClient {name} {return "Client registered as $name"}
proc vccConnect {event} {}
proc simtime {} {list "$::now ns" "0       " .tb 0 0}
proc runStatus {args} {expr {$args eq "" ? $::status : "$::status end"}}
proc run {amount unit} {incr ::now $amount; return}
proc wave {args} {}
proc force {args} {}
proc find {args} {expr {[lindex $args end] in {/* tb.*} ? "tb.s tb.clk" : ""}}
proc show {time value} {list $value}
proc at {time} {
    foreach {when value} $::changes {if {$when <= $time} {set found $value}}
    return $found
}
proc examine {args} {
    if {[lindex $args end] ne "tb.s"} {error "No objects found"}
    set options [dict merge [list -time $::now] [lrange $args 0 end-1]]
    if {![dict exists $options -from]} {return [at [lindex [dict get $options -time] 0]]}
    lassign [dict get $options -from] from
    lassign [dict get $options -to] to
    set found [show $from [at $from]]
    foreach {when value} $::changes {
        if {$from < $when && $when <= $to} {lappend found {*}[show $when $value]}
    }
    return $found
}
"""


class StandIn:
    def __init__(self, script=""):
        self._interpreter = real_tcl().eval("interp create -safe")
        self.eval(VISUALIZER + script)
        self.commands = []
        self._writers = set()

    def eval(self, tcl):
        tcl_root = real_tcl()
        tcl_root.setvar("script", tcl)
        return tcl_root.eval(f"{self._interpreter} eval $script")

    async def before_reply(self, tcl, writer):
        """A test replaces this to delay or lose the reply to a command that has been applied."""

    async def listen(self, port=0):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", port)
        self.endpoint = Endpoint("127.0.0.1", self._server.sockets[0].getsockname()[1])
        return self

    def drop_clients(self):
        for writer in self._writers:
            writer.transport.abort()

    def close(self):
        self._server.close()
        self.drop_clients()

    def sent(self, prefix):
        return [tcl for tcl in self.commands if tcl.startswith(prefix)]

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        decoder = FrameDecoder()
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                decoder.feed(data)
                while frame := decoder.next_frame():
                    self.commands.append(frame.text)
                    try:
                        reply = Frame(Kind.RESULT, self.eval(frame.text), frame.number)
                    except tkinter.TclError as error:
                        reply = Frame(Kind.ERROR, str(error), frame.number)
                    await self.before_reply(frame.text, writer)
                    writer.write(encode(reply))
        self._writers.discard(writer)
        writer.close()


@asynccontextmanager
async def stand_in(script="", port=0):
    host = await StandIn(script).listen(port)
    try:
        yield host
    finally:
        host.close()


@contextmanager
def emulator(folder, *flags):
    cfg = CfgFile(folder / "emulator.cfg")
    words = [sys.executable, "-P", "-m", "hdl_gateway", "emulate", "-vccfile", cfg.place, *flags]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            while not cfg.place.exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield cfg.read()
        finally:
            process.terminate()


class Tools:
    """`await tools.run(time="1 us")` calls vcc_run and expects success."""

    def __init__(self, gateway):
        self.gateway = gateway

    def __getattr__(self, name):
        async def call(**arguments):
            reply = await self.gateway.call(f"vcc_{name}", arguments)
            assert reply["ok"], reply
            return reply

        return call

    async def fails(self, name, **arguments):
        reply = await self.gateway.call(f"vcc_{name}", arguments)
        assert not reply["ok"], reply
        assert "A fault in hdl-gateway" not in reply["error"]
        return reply

    async def value(self, signal, **arguments):
        return (await self.examine(signal=signal, **arguments))["result"]


@asynccontextmanager
async def tools_in(folder, endpoint=None, **settings):
    if endpoint:
        settings["targets"] = f"lab={endpoint}"
    workspace = Workspace(folder)
    targets = Targets(workspace, VccSettings(**settings))
    try:
        async with Gateway(workspace, ["vcc"]) as gateway:
            gateway.services.targets = targets
            yield Tools(gateway)
    finally:
        await targets.aclose()
