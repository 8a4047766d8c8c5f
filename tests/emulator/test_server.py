import psutil
import pytest

from hdl_gateway.vcc.protocol import Kind
from hdl_gateway.vcc.tcl import quote
from tests.emulator.harness import Connection, RefusedError, emulator_in, wait_for
from tests.emulator.test_running import CLOCKED


def is_closed(connection):
    try:
        while connection.socket.recv(2**20):
            pass
    except ConnectionError:
        pass
    return True


def test_subscribers_get_the_three_events(emulator):
    listener = Connection(emulator.port)
    assert listener("vccRegisterClient Virtuoso") == "Client registered as Virtuoso"
    emulator("quit -sim")
    for event in ("vDesignStateChange", "vTimeChange", "vHierarchyChange"):
        listener(f"vccConnect {event}")
    emulator.load(CLOCKED)("run 250")
    listener("echo")
    assert listener.events == [
        *("vDesignStateChange loaded", "vHierarchyChange tb"),
        *("vTimeChange 0ns", "vTimeChange 250ns"),
    ]
    assert emulator.events == []


@pytest.mark.parametrize("text", ["a{b", "}{", "back\\slash\\", "größe € 😀", "1.50", "a  b"])
def test_text_comes_back_as_it_is(emulator, text):
    assert emulator(f"set text {quote(text)}") == text


def test_another_client_sees_status_and_stops_an_endless_run(emulator):
    number = emulator.load(CLOCKED).send("run -all")
    other = Connection(emulator.port)
    wait_for(lambda: not other("simtime").startswith("{0 ns}"))
    assert other("runStatus") == "running"
    other("stop")
    assert emulator.reply(number) == ""
    assert emulator("runStatus -full") == "break user_stop"
    assert int(emulator("examine n")) == (int(emulator("set now")) + 5) // 10


@pytest.mark.parametrize("tcl", ["while 1 {catch {run 1}}", "while 1 {}", "vwait forever"])
def test_stop_breaks_an_endless_script(emulator, tcl):
    number = emulator.load(CLOCKED).send(f"after 100000 {{}}; {tcl}")
    emulator("stop")
    with pytest.raises(RefusedError, match="interrupted"):
        emulator.reply(number)
    assert emulator("expr 1 + 1") == "2"


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", b"t 7fffffff 1 {", b"t 00000004 {x}"])
def test_garbage_costs_only_its_own_connection(emulator, data):
    rude = Connection(emulator.port)
    rude.socket.sendall(data)
    assert is_closed(rude)
    assert emulator("expr 1 + 1") == "2"


def test_half_a_frame_holds_up_nobody(emulator):
    slow = Connection(emulator.port)
    slow.socket.sendall(b"t 0000000b 1 {expr")
    assert emulator("expr 1 + 1") == "2"
    slow.socket.sendall(b" 3}")
    assert slow.reply(1) == "3"


def test_a_client_that_stops_reading_is_dropped(emulator):
    deaf = Connection(emulator.port)
    for _ in range(60):
        deaf.send("string repeat x 1000000")
    deaf.send("set all_answered 1")
    wait_for(lambda: emulator("info exists all_answered") == "1")
    assert is_closed(deaf)


def test_many_clients_and_pipelined_commands_get_their_own_replies(emulator):
    clients = [Connection(emulator.port) for _ in range(8)]
    sent = [(each, each.send(f"expr {n}"), n) for n in range(600) for each in clients]
    assert all(each.reply(number) == str(n) for each, number, n in sent)


def test_quit_says_goodbye_and_tidies_up(tmp_path):
    with emulator_in(tmp_path) as emulator:
        ghdl = emulator.load(CLOCKED).ghdl()
        assert emulator("quit -code 3") == ""
        assert emulator.next_frame().kind is Kind.QUIT
        assert emulator.process.wait(10) == 3
    assert not ghdl.is_running()
    assert not (tmp_path / ".visualizer/vccserver.cfg").exists()


def test_with_stay_quit_ends_only_the_script(tmp_path):
    with emulator_in(tmp_path, "--stay", "-do", "set a 1; quit -f; set a 2") as emulator:
        assert emulator("quit") == ""
        assert emulator("set a") == "1"


def test_a_killed_emulator_leaves_no_ghdl_and_the_next_clears_its_files(tmp_path):
    with emulator_in(tmp_path) as emulator:
        emulator.load(CLOCKED).send("run -all")
        emulator.wait_until_running()
        ghdl = emulator.ghdl()
        emulator.process.kill()
        assert not psutil.wait_procs([ghdl], timeout=10)[1]
    (tmp_path / ".visualizer/vccserver.cfg").unlink()
    with emulator_in(tmp_path):
        assert not list(tmp_path.glob(".hdl-gateway/emulator/*/recording.ghw"))
