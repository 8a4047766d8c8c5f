"""A real emulator process, and a plain blocking VCC client for it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

from hdl_gateway.vcc.protocol import Frame, FrameDecoder, Kind, encode

EMULATE = [sys.executable, "-P", "-m", "hdl_gateway", "emulate"]
IEEE = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"


class RefusedError(Exception):
    pass


class Connection:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.events = []
        self._decoder = FrameDecoder()
        self._replies = {}
        self._count = 0

    def send(self, tcl):
        self._count += 1
        self.socket.sendall(encode(Frame(Kind.COMMAND, tcl, self._count)))
        return self._count

    def next_frame(self):
        while not (frame := self._decoder.next_frame()):
            if not (data := self.socket.recv(2**20)):
                raise EOFError
            self._decoder.feed(data)
        return frame

    def reply(self, number):
        while number not in self._replies:
            frame = self.next_frame()
            if frame.kind is Kind.EVENT:
                self.events.append(frame.text)
            self._replies[frame.number] = frame
        frame = self._replies.pop(number)
        if frame.kind is Kind.ERROR:
            raise RefusedError(frame.text)
        return frame.text

    def __call__(self, tcl):
        return self.reply(self.send(tcl))


class Emulator(Connection):
    def __init__(self, folder, process, port):
        super().__init__(port)
        self.folder, self.process, self.port = folder, process, port

    def load(self, vhdl, top="tb", options=""):
        """Compiles one VHDL-2008 file into a fresh library, and loads it."""
        (self.folder / "design.vhd").write_text(vhdl)
        self(f"quit -sim; vdel -all; vcom -quiet -2008 design.vhd; vsim {options} {top}")
        return self

    def messages(self, first=0):
        return json.loads(self(f"gateway_messages {first}"))["messages"]

    def ghdl(self):
        (child,) = psutil.Process(self.process.pid).children()
        return child

    def wait_until_running(self):
        wait_for(lambda: self("runStatus") == "running")


def wait_for(is_done, seconds=30):
    deadline = time.monotonic() + seconds
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def emulator_in(folder, *arguments, **environment):
    cfg = folder / ".visualizer" / "vccserver.cfg"
    with (folder / "transcript.log").open("w") as log:
        process = subprocess.Popen(
            [*EMULATE, *arguments], cwd=folder, stdout=log, env={**os.environ, **environment}
        )
    try:
        wait_for(lambda: cfg.exists() or process.poll() is not None)
        emulator = Emulator(folder, process, int(cfg.read_text().split("@")[0]))
        with emulator.socket:
            yield emulator
    finally:
        process.terminate()
        process.wait(20)


def batch(folder, script, *arguments, **environment):
    return subprocess.run(
        [*EMULATE, "-c", "-do", script, *arguments],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=60,
    )


def plain_ghdl(folder, vhdl, *run_options):
    """What GHDL prints for the top level `tb`, with nothing of ours in the process."""
    folder.mkdir(exist_ok=True)
    (folder / "plain.vhd").write_text(vhdl)
    command = ["ghdl", "-c", "--std=08", "-frelaxed", "plain.vhd", "-r", "tb", *run_options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
