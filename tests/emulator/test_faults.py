"""A full disk, a killed GHDL and another user get errors, never numbers."""

import resource
import subprocess
import sys

import psutil
import pytest

from tests.emulator.harness import RefusedError, wait_for

COUNTER = """entity tb is end; architecture sim of tb is signal n : integer := 0; begin
n <= n + 1 after 1 ns;
process begin wait for 200 us; std.env.finish; end process; end;"""


@pytest.mark.parametrize("last_run", ["run 10 us", "run -all"])
def test_a_recording_with_a_hole_gives_no_value(emulator, last_run):
    emulator.load(COUNTER)("run 1 us")
    # Writes fail for a while, as on a disk that fills and is then cleared.
    emulator.ghdl().rlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    emulator("when {$now = 100 us} {stop}; run -all")
    emulator.ghdl().rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    emulator(last_run)
    with pytest.raises(RefusedError, match="disk is full"):
        emulator("examine -time 90us n")
    assert emulator("restart; run 100 us; examine -time 90us n") == "90000"


def test_a_disk_that_fills_in_the_last_run_gives_no_value(emulator):
    emulator.load(COUNTER).ghdl().rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    with pytest.raises(RefusedError, match="disk is full"):
        emulator("run -all; examine -time 90us n")


def test_a_file_that_the_design_could_not_write_is_an_error(emulator):
    emulator.load(
        """use std.textio.all; entity tb is end; architecture sim of tb is
        file results : text open write_mode is "/dev/full";
        begin process variable l : line; begin
        write(l, 1); writeline(results, l); wait; end process; end;"""
    )
    with pytest.raises(RefusedError, match="/dev/full"):
        emulator("run -all")


def test_a_killed_ghdl_leaves_no_past(emulator):
    emulator.load(COUNTER.replace("200 us", "1 sec"))("run 5; examine -time 2 n")
    number = emulator.send("run -all")
    emulator.wait_until_running()
    emulator.ghdl().kill()
    with pytest.raises(RefusedError, match=r"signal 9.*memory"):
        emulator.reply(number)
    with pytest.raises(RefusedError, match="no longer running"):
        emulator("examine -time [expr {$now - 1}] n")


def test_a_kill_during_the_load_is_named(emulator):
    (emulator.folder / "endless.vhd").write_text(
        """entity endless is end; architecture sim of endless is
        impure function first return bit is variable b : bit; begin loop b := not b; end loop; end;
        signal s : bit := first; begin end;"""
    )
    emulator("quit -sim; vcom endless.vhd")
    number = emulator.send("vsim endless")

    def elaborating():
        children = psutil.Process(emulator.process.pid).children()
        return [each for each in children if "--elab-run" in each.cmdline()]

    wait_for(elaborating)
    elaborating()[0].kill()
    with pytest.raises(RefusedError, match=r"signal 9.*memory"):
        emulator.reply(number)


CLIENT = """
import socket, sys
link = socket.create_connection(("127.0.0.1", sys.argv[1]))
body = b" 1 {close [open intruded w]}"
link.sendall(b"t %08X" % len(body) + body)
sys.exit(sys.argv[2] == "waits" and not link.recv(100))
"""


@pytest.mark.parametrize("manner", ["waits", "leaves"])
def test_another_user_is_not_served(emulator, manner):
    client = [sys.executable, "-c", CLIENT, str(emulator.port), manner]
    subprocess.run(client, user=65534, cwd="/", capture_output=True)
    assert emulator("after 100; file exists intruded") == "0"
    assert subprocess.run([*client[:-1], "waits"]).returncode == 0
    assert emulator("file exists intruded") == "1"
    emulator("file delete intruded")
