import pytest

from tests.emulator.harness import IEEE, RefusedError, batch, emulator_in


def write_bench(folder, statement, process="process"):
    (folder / "tb.vhd").write_text(
        f"""{IEEE} entity tb is end; architecture sim of tb is signal s : bit; begin
        {process} begin wait for 1 ns; {statement} wait; end process; end;"""
    )


LOAD = "vcom -2008 tb.vhd\nvsim tb\n"
ERROR = 'assert false report "wrong" severity error;'


@pytest.mark.parametrize(
    ("statement", "script", "status", "printed"),
    [
        ("null;", "run -all\nquit -f", 0, "Loading tb(sim)"),
        ('report "hm" severity warning;', "run -all", 0, "** Warning: hm"),
        (ERROR, "run -all\nquit -code 0", 1, "** Error: wrong\n#    Time: 1 ns"),
        ("not vhdl", "run -all", 1, "tb.vhd:3"),
        ("null;", "frobnicate\necho after", 1, 'invalid command name "frobnicate"'),
        ("null;", "onerror {resume}\nfrobnicate\necho after", 1, "# after"),
        ("null;", "onerror {quit -code 7}\nfrobnicate", 7, "frobnicate"),
        ("null;", "catch frobnicate\ncatch {quit -code 256}\nquit", 1, ""),
        ("std.env.stop;", "run -all\nquit", 0, "simulation stopped"),
        ("std.env.stop;", "run -all\nexamine s", 1, "commands after it did not run"),
        ("std.env.stop;", "onbreak resume\nif 1 {run -all; echo after}", 0, "# after"),
        ("std.env.stop(1);", "run -all", 1, "status 1"),
    ],
)
def test_the_exit_status_of_a_batch_run(tmp_path, statement, script, status, printed):
    write_bench(tmp_path, statement)
    (tmp_path / "run.do").write_text(LOAD + script)
    result = batch(tmp_path, "run.do")
    assert (result.returncode, printed in result.stdout) == (status, True), result.stdout
    assert ("# after" in result.stdout) == (printed == "# after")


def test_an_empty_script_is_no_pass(tmp_path):
    (tmp_path / "run.do").write_text("# to do\n")
    result = batch(tmp_path, "run.do")
    assert (result.returncode, "no commands" in result.stdout) == (1, True)


def test_utf8_in_a_message_comes_through(tmp_path):
    write_bench(tmp_path, 'report "größer → €";')
    assert "** Note: größer → €" in batch(tmp_path, LOAD + "run").stdout


def test_a_postponed_assertion_in_the_last_time_step_counts(tmp_path):
    write_bench(tmp_path, ERROR, "postponed process")
    assert batch(tmp_path, LOAD + "run 1 ns").returncode == 1


def test_a_batch_run_reaches_its_whole_checkout_and_leaves_nothing_behind(tmp_path):
    write_bench(tmp_path, "null;")
    for name in (".git", "sim"):
        (tmp_path / name).mkdir()
    assert batch(tmp_path / "sim", "vcom ../tb.vhd; vsim tb; run -all").returncode == 0
    assert [each for each in (tmp_path / ".hdl-gateway/emulator").iterdir() if each.is_dir()] == []


def test_ieee_warnings_can_be_silenced(tmp_path):
    write_bench(tmp_path, 'assert to_integer(unsigned\'("X")) = 0;')
    assert "metavalue" in batch(tmp_path, LOAD + "run").stdout
    assert "metavalue" not in batch(tmp_path, LOAD + "set NumericStdNoWarnings 1; run").stdout


def test_do_passes_arguments_and_nests(emulator):
    (emulator.folder / "sub dir").mkdir()
    (emulator.folder / "sub dir/inner.do").write_text("lappend seen $argc $1\nreturn\nnope")
    outer = "\ufeff# Größe\nset seen {}\ndo inner.do \\\n  {x y}\nshift\nlappend seen $argc $1\n"
    (emulator.folder / "sub dir/outer.do").write_text(outer, newline="\r\n")
    assert emulator("do {sub dir/outer.do} a b c; set seen") == "1 {x y} 2 b"


def test_source_reads_what_windows_saves(emulator):
    (emulator.folder / "lib.tcl").write_bytes(b"\xef\xbb\xbf# \xf6\r\nfile tail [info script]\r\n")
    assert emulator("source lib.tcl") == "lib.tcl"


def test_a_script_that_calls_itself_is_refused(emulator):
    (emulator.folder / "again.do").write_text("do again.do")
    with pytest.raises(RefusedError, match="more than 32 deep"):
        emulator("do again.do")


def test_display_commands_succeed(emulator):
    write_bench(emulator.folder, "null;")
    (emulator.folder / "wave.do").write_text(
        LOAD
        + """quietly WaveActivateNextPane {} 0
        add wave -noupdate -divider -height 20 {Inputs}
        add wave -noupdate -radix hexadecimal -label s /tb/s
        add wave -r /*
        log -r /*
        TreeUpdate [SetDefaultTree]
        WaveRestoreCursors {{Cursor 1} {0 ps} 0}
        quietly wave cursor active 1
        config wave -namecolwidth 150
        wave add -group G tb.s -tag sim -radix hexadecimal
        wave insertion [expr [wave index insertpoint] + 1]
        view structure
        update
        WaveRestoreZoom {0 ps} {1 ns}
        set reached the_end"""
    )
    assert emulator("do wave.do; set reached") == "the_end"


def test_files_inside_the_workspace_can_be_used(emulator):
    emulator("file mkdir out; set f [open out/a.txt w]; puts $f {a [b] $c}; close $f")
    assert (emulator.folder / "out/a.txt").read_text() == "a [b] $c\n"
    assert emulator("file copy out/a.txt out/b.txt; glob -tails -directory out *") == "a.txt b.txt"
    assert emulator("file delete -force out; file exists out") == "0"


@pytest.mark.parametrize(
    "tcl",
    [
        "open ../secret.tcl",
        "open link/secret.tcl",
        "open link/new.txt w",
        "source link/secret.tcl",
        "do ../secret.tcl",
        "vcom ../secret.tcl",
        "vcom ../*.tcl",
        "vlib ../library",
        "file delete ../secret.tcl",
        "file copy ../secret.tcl here",
        "cd ..",
        "glob ../*.tcl",
        "transcript file ../log",
        "file delete -force .",
    ],
)
def test_no_path_leaves_the_workspace(emulator, tcl):
    (emulator.folder.parent / "secret.tcl").write_text("set leaked 1")
    if not (emulator.folder / "link").exists():
        (emulator.folder / "link").symlink_to(emulator.folder.parent)
    with pytest.raises(RefusedError, match="workspace"):
        emulator(tcl)


def test_exec_pipes_and_sockets_need_the_flag(emulator, tmp_path):
    for tcl in ("exec echo hi", "open {|echo hi}", f"socket 127.0.0.1 {emulator.port}"):
        with pytest.raises(RefusedError, match="--allow-exec"):
            emulator(tcl)
    with pytest.raises(RefusedError, match="--allow-exec"):
        emulator("proc exec args {}; open {|echo hi}")
    with emulator_in(tmp_path, "--allow-exec") as trusting:
        assert trusting("list [exec echo hi] [gets [open {|echo ho}]]") == "hi ho"
