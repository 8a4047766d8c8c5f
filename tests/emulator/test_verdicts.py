"""Exit 0 is earned."""

import random
import subprocess

import pytest

from tests.emulator.harness import EMULATE, IEEE, batch

BENCH = f"""{IEEE}
entity tb is generic (ending : string := "none"; faults : natural := 0); end;
architecture sim of tb is
  signal errors : natural := 0;
  signal done : bit;
begin
  process begin
    wait for 5 ns;
    assert ending /= "warning" report "late" & LF & "data" severity warning;
    assert ending /= "warning" report "later" severity warning;
    errors <= faults;
    done <= '1';
    wait for 5 ns;
    if ending = "stop" then std.env.stop; elsif ending = "finish" then std.env.finish; end if;
    wait;
  end process;
end;
"""
VERDICT = "quit -code [examine errors]"
PASSING = "vsim tb\nwhen -label a {done = 1} {quit -code 0}\n"
TB, JUDGED = "-2008 tb.vhd -top tb", f"-do {{run -all; {VERDICT}}}"
STOPPED = "vsim -gending=stop tb\nrun -all\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    (folder / "tb.vhd").write_text(BENCH)
    assert batch(folder, "vcom -2008 tb.vhd").returncode == 0
    return folder


def run(folder, script, *arguments):
    (folder / "run.do").write_text(script)
    result = batch(folder, "run.do", *arguments)
    return result.returncode, result.stdout


BREAKS = (
    "vsim -gending=stop tb",
    "vsim -gending=finish tb",
    "vsim -gending=finish -onfinish exit tb",
    "vsim -gending=warning tb; set BreakOnAssertion 1",
    "vsim tb; when {done = 1} {stop}",
    "vsim tb; when {done = 1} {quit -f}",
    "vsim tb",
)
HANDLERS = (
    *(
        "",
        "",
        "onbreak resume",
        "onbreak {quit -f}",
        "onbreak {quit -code 0}",
        "onbreak {echo hit}",
    ),
    *("onbreak {catch exit}", "onbreak cont", "onerror resume"),
)
NESTS = (
    "if 1 {{\n{}\n}}",
    "foreach each {{1}} {{\n{}\n}}",
    "while 1 {{\n{}\nbreak}}",
    "proc step{n} {{}} {{\n{}\n}}\nstep{n}",
    "catch {{\n{}\n}}",
    "try {{\n{}\n}} finally {{echo left}}",
    "namespace eval area {{\n{}\n}}",
    "quietly eval {{\n{}\n}}",
    "switch a a {{\n{}\n}}",
    "do {file}",
    "source {file}",
    "vsim -do {file}",
)
MARK = "close [open judged w]"


def generated_script(chance, folder):
    """A run, and a verdict's command somewhere after it, nested in every way."""

    def nested(text):
        for _ in range(chance.randint(0, 2)):
            file = f"part{chance.getrandbits(32)}.do"
            (folder / file).write_text(text)
            text = chance.choice(NESTS).format(text, n=chance.getrandbits(32), file=file)
        return text

    def joined(*parts):
        return chance.choice(["\n", "; "]).join(parts)

    verdict = nested(joined(*["echo checking"] * chance.randint(0, 1), MARK))
    body = nested(joined(nested(chance.choice(["run -all", "run 20"])), verdict))
    return "\n".join([chance.choice(BREAKS), chance.choice(HANDLERS), body, "quit -f"])


@pytest.mark.parametrize("seed", range(4))
def test_exit_0_implies_that_the_verdicts_command_ran(folder, seed):
    chance, statuses = random.Random(seed), set()
    for _ in range(10):
        (folder / "judged").unlink(missing_ok=True)
        status, output = run(folder, script := generated_script(chance, folder))
        assert (folder / "judged").exists() or (status and "** Error" in output), script + output
        assert "A fault in the emulator" not in output
        statuses.add(status)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        (f"vsim -gending=stop -gfaults=3 tb\nrun -all\n{VERDICT}", 1, "from `examine errors` on"),
        (f"vsim -gending=stop -gfaults=3 tb\nonbreak resume\nrun -all\n{VERDICT}", 3, ""),
        ("vsim -gending=stop tb\nrun -all\nquit -code 3", 1, "did not run"),
        ("proc go {} {vsim -gending=stop tb; run -all; echo over}\nif 1 go\nquit -f", 0, ""),
        ("vsim -gending=finish -onfinish exit tb\nrun -all\nquit -sim\nquit", 0, ""),
        ("vsim -gending=stop tb\nonbreak {quit -f}\nrun -all\nwave zoom full", 0, ""),
        ("vsim -gending=stop tb\nwhile 1 {catch {run -all}}", 1, ""),
        ("vsim tb\nwhen {done = 1} {quit -code 0}\nrun 1 us\nquit -code 5", 0, ""),
        ("catch {quit -code 3}; quit", 3, ""),
        ("vsim tb\nwhen done {quit -code 4}\nwhen done {echo seen}\nrun -all", 4, ""),
        ("vsim tb\nwhen done {quit -code 4}\nwhen -label done errors {}\nrun -all", 4, ""),
        ("vsim tb\nwhen -label done done {quit -code 4}\nwhen done {}\nrun -all", 4, ""),
        ("vsim tb\nwhen -label a done {quit -code 4}\nwhen -label a done {}\nrun -all", 0, ""),
        ("vsim tb\nwhen done {exit 4}\nwhen done {exit 5}\nnowhen done\nrun -all", 0, ""),
        (f"{PASSING}when -label b {{done = 1}} {{quit -code 4}}\nrun -all", 4, ""),
        (f"{PASSING}when -label b {{done = 1}} {{error wrong}}\nrun -all", 1, "wrong"),
        (f"{PASSING}when -label b {{done = 1}} {{echo seen}}\nrun -all\nquit -code 5", 0, "seen"),
        (
            "fconfigure stdout -buffering line; chan puts stderr seen; chan flush stdout",
            0,
            "# seen",
        ),
        ("puts -nonewline {RESULT: }; puts FAIL; puts -nonewline end", 0, "# RESULT: FAIL\n# end"),
        ("proc leave {} {return -code 7}\nleave\nquit -code 3", 1, "unknown return code"),
        ("if 1 {return -code error mismatch}\nquit", 1, "mismatch"),
        ("vsim tb\nwhen {done = 1} {return -code error mismatch}\nrun -all", 1, "mismatch"),
        ("vsim -gending=stop tb\nonbreak {return -level 2 -code 5 bad}\nrun -all", 1, "bad"),
        ("echo early\nreturn\nquit -code 3", 0, ""),
        # A name does not make a command harmless.
        (f"proc write {{}} {{quit -code 3}}\n{STOPPED}write", 1, "did not run"),
        (f"alias wave {{quit -code 3}}\n{STOPPED}quietly wave", 1, "did not run"),
        (f"interp alias {{}} log {{}} quit -code 3\n{STOPPED}log", 1, "did not run"),
        (f"rename quit leave; proc quit args {{leave -code 3}}\n{STOPPED}quit", 1, "did not run"),
        (f"proc unknown args {{}}\n{STOPPED}quit -code 3", 1, "own `unknown`"),
        (f"proc say text {{puts $text}}\n{STOPPED}say over", 0, ""),
        ("after 9000 {quit -code 6}", 1, "before its `after`"),
        ("after 9000 {quit -code 6}\nquit", 0, ""),
        ("catch {package require fileutil}", 1, "no package fileutil"),
        ("catch {package require Tk}\ncatch {coverage save all.ucdb} problem", 0, ""),
        ("after 0 {quit -code 6}\necho next", 6, ""),
        ("after 0 {error lost}\necho next", 1, "lost"),
        ("onElabError {quit -code 8}\nvsim nothing", 8, "no entity"),
        ("set OnErrorDefaultAction {quit -code 9}\nfrobnicate", 9, ""),
        # What Questa would have done is not the script's to catch.
        ("catch {exec diff a b}", 1, "--allow-exec"),
        ("catch {diff a b}", 1, "Questa would run it"),
        ("vsim tb\ncatch {mem load -i a.hex /tb/m}", 1, "Questa would run it"),
        ("vsim tb\ncatch {force errors 10 -at 5}", 1, "also inside `catch`"),
        ("vsim tb\nset text [coverage report]", 1, "no answer"),
        ("vsim tb\nwrite list run.do\ncatch {open run.do}", 1, "does not write"),
        ("catch frobnicate\ncatch {do none.do}\ncatch restart\ncatch {open none}", 0, ""),
    ],
)
def test_the_exit_status(folder, script, status, said):
    found, output = run(folder, script)
    assert (found, said in output) == (status, True), output


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        (f"qrun -optimize {TB} -Gfaults=3\nqrun -simulate {JUDGED}", 3, ""),
        (f"qrun -optimize {TB} -Gfaults=3\nqrun -optimize -simulate -top tb {JUDGED}", 0, ""),
        (f"qrun -compile -optimize -simulate {TB} -Gfaults=3 {JUDGED}", 3, ""),
        (f"qrun -optimize {TB} -Gfaults=3\nqrun -compile {TB}\nqrun -simulate {JUDGED}", 3, ""),
        (
            f"qrun -optimize {TB} -Gfaults=3 -snapshot s\nqrun -compile -2008 tb.vhd\n"
            f"qrun -simulate -top tb -snapshot s {JUDGED}",
            3,
            "",
        ),
        (f"qrun -optimize {TB} -work m\nqrun -simulate", 1, "had -work m"),
        (f"qrun -optimize {TB} -work m\nqrun -compile {TB}\nqrun -simulate", 1, "had -work m"),
        (f"qrun -optimize {TB} -work m -Gfaults=3\nqrun -simulate -work m {JUDGED}", 3, ""),
        ("qrun -optimize -2008 tb.vhd -top nothing", 1, "no entity"),
        (f"qrun -optimize {TB} -outdir b\nqrun -simulate -outdir a", 1, "keeps one build"),
        (f"qrun -optimize {TB} -snapshot s\nqrun -simulate -snapshot s {JUDGED}", 0, ""),
        (f"foreach n {{0 2}} {{qrun {TB} -gfaults=$n {JUDGED}}}", 2, ""),
    ],
)
def test_qruns_steps_and_builds_are_not_mixed_up(folder, script, status, said):
    found, output = run(folder, script)
    assert (found, said in output) == (status, True), output


@pytest.mark.parametrize(
    "leave", ["source q.tcl", "catch {quit -f}", "quietly quit", "while 1 {catch quit}"]
)
@pytest.mark.parametrize(
    ("script", "status"),
    [
        (f"qrun {TB} -do {{run -all; LEAVE}}\nquit -code $1", 5),
        (f"if 1 {{qrun {TB} -do {{LEAVE}} -do {{exit 4}}; quit -code $1}}", 5),
        (f"qrun {TB} -do {{when done {{exit 0}}; when done {{error bad}}; run -all; LEAVE}}", 1),
        ("vsim tb\nwhen done {LEAVE}\nrun -all\nquit -code $1", 1),
        (f"onbreak {{LEAVE}}\n{STOPPED}quit -code $1", 1),
    ],
)
def test_a_wrapped_quit_ends_no_more_than_a_bare_one(folder, script, status, leave):
    (folder / "q.tcl").write_text("quit -f")
    (folder / "run.do").write_text(script.replace("LEAVE", leave))
    result = batch(folder, "do run.do 5")
    assert result.returncode == status, result.stdout


@pytest.mark.parametrize(
    ("mapping", "use", "is_refused"),
    [
        ("vmap -modelsimini a.ini work a", "vcom tb.vhd", True),
        ("vlib lib; vmap -modelsimini a.ini lib a", "vcom tb.vhd", True),
        ("vmap -modelsimini a.ini lib a", "vdel -lib lib -all", True),
        ("vmap -modelsimini a.ini work a; vmap work b", "vsim -modelsimini a.ini tb", True),
        ("foreach n {a b} {vmap -modelsimini $n.ini lib $n}", "vcom -ini a.ini tb.vhd", True),
        ("vmap work a; vmap -del -modelsimini a.ini work", "vcom tb.vhd", True),
        ("vmap lib a", "vcom -modelsimini b.ini tb.vhd", True),
        ("vmap -modelsimini a.ini work a; vlib b", "vcom -modelsimini a.ini tb.vhd", False),
        ("vmap -modelsimini a.ini work a", "qrun -clean -modelsimini a.ini tb.vhd", False),
        ("vlib work; vmap work work; vmap spare a", "vcom -modelsimini a.ini tb.vhd", False),
        ("vmap work a; close [open modelsim.ini w]", "vcom tb.vhd", False),
    ],
)
def test_a_mapping_of_another_ini_file_is_not_taken(tmp_path, mapping, use, is_refused):
    (tmp_path / "tb.vhd").write_text("entity tb is end; architecture a of tb is begin end;")
    (tmp_path / "a.ini").write_text("[Library]")
    (tmp_path / "b.ini").write_text("[Library]\nlib = b")
    assert batch(tmp_path, mapping).returncode == 0
    result = batch(tmp_path, use)
    assert (result.returncode, "one mapping" in result.stdout) == (is_refused, is_refused)


def test_a_variable_that_a_break_kept_from_being_set_stays_unset(folder):
    script = "vsim tb\nwhen {done = 1} stop\nset failed 7\nrun -all\nset failed 0"
    assert run(folder, script, "-do", "quit -code $failed")[0] == 7


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        ("onbreak {quit -code 4}\nrun 20", 4, "# data"),
        ("run 20\nquit -f", 1, "never continued"),
        ("onbreak resume\nrun 20\nquit -f", 1, "never continued"),
        ("onbreak {incr n; cont}\nrun 20\necho $n $now", 0, "# 2 20"),
        ("onbreak resume\nrun 5\nrun -continue\nrun 9\necho $now [examine done]", 0, "# 14 1"),
        ("set IgnoreWarning 1\nonbreak {quit -code 4}\nrun 20", 0, ""),
        ("set BreakOnAssertion 2\nonbreak {quit -code 4}\nrun 20", 0, "later"),
    ],
)
def test_a_break_on_a_warning_is_exact_and_the_run_can_go_on(folder, script, status, said):
    found, output = run(folder, f"vsim -gending=warning tb\nset BreakOnAssertion 1\n{script}")
    assert (found, said in output) == (status, True), output


def bench(statements):
    return f"""{IEEE} use std.textio.all;
    entity tb is end;
    architecture sim of tb is
      signal clk, request, answer : std_logic := '0';
      function checked return bit is begin assert false report "missed" severity error; return '0'; end;
    begin
      clk <= not clk after 5 ns when now < 40 ns;
      request <= '1' after 12 ns;
      -- psl default clock is rising_edge(clk);
      {statements}
    end;"""  # noqa: E501


LATE = "assert always request = '1' -> eventually! answer = '1' report \"missed\""
NEXT = "assert always request = '1' -> next answer = '1' report \"missed\";"
LONG_LINE = 'for i in 1 to 30000 loop write(output, "no end, "); end loop;'


@pytest.mark.parametrize(
    ("statements", "script"),
    [
        (f"-- psl {NEXT}", "vcom -93 tb.vhd; vsim tb; run -all"),
        (f"--PSL named : {NEXT}", "vcom -2008 tb.vhd; vsim tb; run -all"),
        ("-- psl assume always request = '0';", "vcom tb.vhd; vsim tb; run -all"),
        (f"-- psl {LATE};", "vcom tb.vhd; vsim tb; run -all; quit -f"),
        (f"-- psl {LATE};", "vcom tb.vhd; vsim tb; run 30; force clk 0; restart"),
        (f"-- psl {LATE} severity failure;", "vcom tb.vhd; vsim tb; run -all; quit -sim"),
        (f"-- psl {LATE};", "vcom tb.vhd; vsim tb; when {$now = 30} {quit -code 0}; run -all"),
        ("postponed assert request = '0';", "vcom tb.vhd; vsim tb; run 12; force answer 1"),
        ("b : block constant c : bit := checked; begin end block;", "vcom tb.vhd; vsim tb"),
        (
            "b : block constant c : bit := checked; begin end block;",
            "vcom tb.vhd; set BreakOnAssertion 4; vsim tb",
        ),
        (
            f"process begin {LONG_LINE} assert false severity error; wait; end process;",
            "vcom -2008 tb.vhd; vsim tb; run -all",
        ),
        (
            "process begin wait for time'high; assert false; wait; end process;",
            "vcom tb.vhd; vsim tb; run -all; run 5",
        ),
        ("answer <= '1' after time'high; assert answer = '0';", "vcom tb.vhd; vsim tb; run -all"),
        ("assert request = '0';", "vcom tb.vhd; vsim tb; set IgnoreError 1; run -all"),
    ],
)
def test_every_assertion_of_plain_ghdl_fails_the_run(tmp_path, statements, script):
    (tmp_path / "tb.vhd").write_text(bench(statements))
    command = ["ghdl", "-c", "--std=08", "-fpsl", "tb.vhd", "-r", "tb"]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    first = next(each for each in (plain.stdout + plain.stderr).splitlines() if "): " in each)
    result = batch(tmp_path, script)
    assert (result.returncode, f": {first.rpartition('): ')[2]}\n" in result.stdout) == (1, True)
    assert "not checked" not in result.stdout


def test_a_comment_that_only_starts_like_psl_is_named_and_can_be_left_alone(tmp_path):
    (tmp_path / "tb.vhd").write_text(bench("-- PSL checks are to follow"))
    assert "-nopsl" in batch(tmp_path, "vcom tb.vhd").stdout
    assert batch(tmp_path, "vcom -nopsl tb.vhd; vsim tb; run -all").returncode == 0


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_other_line_ends_hide_no_code(tmp_path, ending):
    text = "-- A comment\n" + bench("assert request = '0' report \"seen\";")
    (tmp_path / "tb.vhd").write_text(text, newline=ending)
    assert "** Error: seen" in batch(tmp_path, "vcom tb.vhd; vsim tb; run -all").stdout


@pytest.mark.parametrize("ending", ["", "quit -f", "error lost"])
def test_a_file_left_open_is_written(tmp_path, ending):
    batch(tmp_path, f"puts [open result w] FAIL; {ending}")
    assert (tmp_path / "result").read_text() == "FAIL\n"


def test_a_file_left_open_on_a_full_disk_is_no_pass(tmp_path):
    result = batch(tmp_path, "puts [open /dev/full w] PASS", "--workspace", "/")
    assert (result.returncode, "no space left" in result.stdout) == (1, True)


def test_a_transcript_that_cannot_be_written_is_no_pass(tmp_path):
    command = [*EMULATE, "-c", "-do", "echo hello", "-l", "/dev/full"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "No space left" in result.stdout) == (1, True)
