import pytest

from tests.emulator.harness import IEEE, RefusedError, emulator_in, plain_ghdl

# Each signal's path, and how VHDL itself writes its value in the form that `examine` gives.
PROBES = {
    "logic": "to_string(logic)",
    "a_bit": "to_string(a_bit)",
    "flag": "upper(flag)",
    "count": "to_string(count)",
    "gain": "to_string(integer(gain * 4.0))",
    "delay": "to_string(delay, ns)",
    "state": "to_string(state)",
    "letter": '"" & letter',
    "word": "word",
    "down": "to_string(down)",
    "up": "to_string(up)",
    "down(5 downto 2)": "to_string(down(5 downto 2))",
    "up(3)": "to_string(up(3))",
    "r.state": "to_string(r.state)",
    "r.data": "to_string(r.data)",
    "r.inner.n": "to_string(r.inner.n)",
    "r.inner": 'to_string(r.inner.n) & " " & to_string(r.inner.b)',
    "mem(2)": "to_string(mem(2))",
    "mem": 'to_string(mem(1)) & " " & to_string(mem(2)) & " " & to_string(mem(3))',
    "grid(1, 0)": "to_string(grid(1, 0))",
    "by_state(busy)": "to_string(by_state(busy))",
    "open_r.payload": "to_string(open_r.payload)",
    "open_r.tail": "to_string(open_r.tail)",
    "open_list(1).payload": "to_string(open_list(1).payload)",
    "sized.bits": "to_string(sized.bits)",
    "sized.last": "to_string(sized.last)",
    "/shared_pkg/global": "to_string(global)",
}

DESIGN = f"""{IEEE}
package shared_pkg is
  signal global : integer := 0;
  type open_t is record head : bit; payload : unsigned; tail : integer; end record;
  type open_list_t is array (natural range <>) of open_t;
  type vectors_t is array (natural range <>) of std_logic_vector;
end;
{IEEE} use work.shared_pkg.all;
entity child is
  generic (tag : string; depth : natural);
  port (a : in std_logic_vector; rec : in open_t; y : out std_logic_vector(depth - 1 downto 0));
end;
architecture rtl of child is begin y <= not a(a'low + depth - 1 downto a'low); end;
{IEEE} use work.shared_pkg.all; use std.textio.all;
entity tb is generic (width : natural := 6); end;
architecture sim of tb is
  type state_t is (idle, busy, done);
  type inner_t is record n : integer; b : bit; end record;
  type reg_t is record state : state_t; data : signed(3 downto 0); inner : inner_t; end record;
  type sized_t is record bits : unsigned(width - 1 downto 0); last : integer; end record;
  type grid_t is array (0 to 1, 1 downto 0) of integer;
  type by_state_t is array (state_t) of natural;
  constant nine : std_ulogic_vector(0 to 8) := "UX01ZWLH-";
  constant limit : integer := width * 7;
  signal logic : std_logic; signal a_bit : bit; signal flag : boolean;
  signal count : integer := 0; signal gain : real := 0.0; signal delay : time := 0 ns;
  signal state : state_t; signal letter : character := 'a'; signal word : string(1 to 3) := "abc";
  signal down : std_logic_vector(7 downto 0); signal up : unsigned(2 to 5);
  signal r : reg_t; signal mem : vectors_t(1 to 3)(3 downto 0); signal grid : grid_t;
  signal by_state : by_state_t; signal sized : sized_t;
  signal open_r : open_t(payload(width downto 0));
  signal open_list : open_list_t(0 to 1)(payload(2 downto 0));
  signal nothing : std_logic_vector(0 downto 7);
  function upper(b : boolean) return string is begin
    if b then return "TRUE"; end if; return "FALSE"; end;
begin
  drive : process
    variable rounds : natural := 0;
  begin
    for i in 1 to 9 loop
      wait for 10 ns;
      rounds := i;
      logic <= nine(i - 1); a_bit <= not a_bit; flag <= not flag; count <= -i * 100_000_000;
      gain <= real(i) * (-0.25); delay <= i * 1 ms; state <= state_t'val(i mod 3);
      letter <= character'val(100 + i); word(1 + i mod 3) <= character'val(65 + i);
      down <= down(6 downto 0) & nine(i - 1); up <= to_unsigned(i, 4);
      r <= (state_t'val((i + 1) mod 3), to_signed(i - 8, 4), (i * 3, a_bit));
      mem(1 + i mod 3) <= std_logic_vector(to_unsigned(i, 4)); grid(1, 0) <= i; grid(0, 1) <= -i;
      by_state(busy) <= i; global <= i * i; sized <= (to_unsigned(i * 5, width), -i);
      open_r <= ('1', to_unsigned(i * 9, width + 1), i);
      open_list(1).payload <= to_unsigned(i mod 8, 3);
    end loop;
    wait for 10 ns;
    count <= 77;
    wait for 0 ns;
    std.env.finish;
  end process;

  witness : process
    variable text : line;
  begin
    wait for 5 ns;
    {" ".join(f"write(text, {each}); writeline(output, text);" for each in PROBES.values())}
    wait for 5 ns;
  end process;

  lanes : for i in 3 downto 2 generate
    signal lane : integer := i * 10;
  begin
    odd : if i mod 2 = 1 generate
      signal y : std_logic_vector(i - 1 downto 0);
    begin
      u : entity work.child generic map ("hi", i) port map (down, open_r, y);
    end generate;
  end generate;
  per_state : for s in state_t generate
    signal same : boolean;
  begin
    same <= state = s;
  end generate;
  pick : case width generate when 6 => signal six : bit := '1'; begin when others => end generate;
  group_a : block signal inside : bit := '1'; begin end block;
end;
"""


def examined(emulator, option=""):
    values = {path: emulator(f"examine {option} {{{path}}}") for path in PROBES}
    return {**values, "gain": str(int(float(values["gain"]) * 4))}


def test_every_type_reads_as_plain_ghdl_writes_it_now_in_the_past_and_after_the_end(
    emulator, tmp_path
):
    lines = iter(plain_ghdl(tmp_path, DESIGN).splitlines())
    expected = {time: {path: next(lines) for path in PROBES} for time in range(5, 100, 10)}
    emulator.load(DESIGN)
    for time, values in expected.items():
        emulator(f"run @{time}")
        assert examined(emulator) == values
    assert examined(emulator, "-time 25") == expected[25]
    emulator("run -all")
    assert emulator("runStatus -full") == "break simulation_stop {$finish}"
    for time, values in expected.items():
        assert examined(emulator, f"-time {time}ns") == values
    # GHDL leaves the step that calls finish out of its recording.
    assert emulator("examine -from 90 count") == "{90 ns} -900000000 {100 ns} 77"


@pytest.fixture(scope="module")
def at_45(tmp_path_factory):
    with emulator_in(tmp_path_factory.mktemp("values")) as emulator:
        emulator.load(DESIGN)("run 45 ns")
        yield emulator


@pytest.mark.parametrize(
    ("tcl", "expected"),
    [
        ("examine -radix decimal r.data", "-4"),
        ("examine -radix unsigned r.data", "12"),
        ("exa -hex r.data", "C"),
        ("examine -radix 8 r.data", "14"),
        ("examine -hex -showbase r.data", "4'hC"),
        ("examine -radix decimal -showbase r.data", "-4'd4"),
        ("examine -radix hexadecimal down", "UX"),
        ("examine -radix decimal down", "X"),
        ("examine -radix hex count", "E8287C00"),
        ("examine -radix ascii open_r.payload", "$"),
        ("examine -radixenumnumeric state", "1"),
        ("examine r", "done 1100 {12 1}"),
        ("examine gain", "-1.0"),
        ("examine nothing", ""),
        ("examine flag state", "FALSE busy"),
        ("examine -name r.state", "{/tb/r.state done}"),
        ("examine SIM:/TB/R.State", "done"),
        ("examine sim.tb.state", "busy"),
        ("examine /state", "busy"),
        ("examine mem[2]", "0100"),
        ("examine down(1:0)", "01"),
        ("examine lanes(2)/lane", "20"),
        ("examine tb.lanes(3).odd.u.y", "X10"),
        ("examine lanes(3)/odd/u/rec.payload", "0100100"),
        ("examine per_state(busy)/same per_state(idle)/same", "TRUE FALSE"),
        ("examine pick/six group_a/inside", "1 1"),
        ("examine width limit lanes(3)/odd/u/tag drive/rounds", "6 42 hi 4"),
        ("examine $now", "45 ns"),
        ("examine -from 15 -to 30 state", "{15 ns} busy {20 ns} done {30 ns} idle"),
        ("find signals /tb/l*", "/tb/logic /tb/letter"),
        ("find signals -r lane", "/tb/lanes(3)/lane /tb/lanes(2)/lane"),
        ("find nets -out -r /*", "/tb/lanes(3)/odd/u/y"),
        ("find signals /tb/r.*", "/tb/r.state /tb/r.data /tb/r.inner"),
        ("find signals /tb/nope*", ""),
        ("find instances -r /tb/*", "{/tb/lanes(3)/odd/u (child)}"),
        ("find instances -bydu child -nodu", "/tb/lanes(3)/odd/u"),
        ("lindex [split [describe up] \\n] 0", "Array(2 to 5) [length 4] of"),
        ("lindex [split [describe r.inner] \\n] 0", "Record [2 elements]"),
        ("env lanes(3)/odd; set v [list [env] [examine lane]]; env /; set v",
         "sim:/tb/lanes(3)/odd 30"),
        ("expr {[examine -hex -binary -hex count] eq [examine -hex count]}", "1"),
        ("searchlog -expr {a_bit'falling || state /= idle} 0", "{{10 ns} 1}"),
        ("searchlog -rising 10ns a_bit", "{{30 ns} 1}"),
        ("searchlog -reverse -value busy 39 state", "{{10 ns} 1}"),
        ("searchlog -anyedge -count 3 0 flag", "{{30 ns} 3}"),
        ("searchlog -expr {a_bit'rising && state == idle} 0", "{{30 ns} 1}"),
    ],
)  # fmt: skip
def test_questions(at_45, tcl, expected):
    assert at_45(tcl) == expected


def test_numeric_vectors_are_named_as_in_a_recording(at_45):
    assert '"name": "signed"' in at_45("gateway_signals")
    assert "unresolved" not in at_45("gateway_signals")


@pytest.mark.parametrize(
    ("tcl", "cause"),
    [
        ("examine stat", "Near names: tb.state"),
        ("examine mem(0)", "outside the range \\(1 to 3\\)"),
        ("examine {down(2 to 5)}", "runs against the range"),
        ("examine r.nope", "has no field"),
        ("examine group_a", "is a scope"),
        ("examine -time 46 state", "in the future"),
        ("examine -time 4parsecs state", "not a time"),
        ("examine -time 5 drive/rounds", "not a signal"),
        ("examine -radix roman state", "not a radix"),
        ("searchlog -value 5 0 count", "No matches"),
    ],
)
def test_bad_questions_name_their_cause(at_45, tcl, cause):
    with pytest.raises(RefusedError, match=cause):
        at_45(tcl)
    assert at_45("examine state") == "busy"


def test_strict_mode_is_as_awkward_as_the_real_tool(tmp_path):
    with emulator_in(tmp_path, "--strict") as emulator:
        emulator.load(DESIGN)("run 45")
        assert emulator("examine r.inner.n") == "32'h0000000C"
        assert emulator("examine -radix unsigned up") == "4"
        assert emulator("examine -from 15 -to 30 state") == "busy done idle"
        assert emulator("wave add sim.top.tb.*") == ""
        assert emulator("force -freeze down 10; examine -binary -noshowbase down") == "00010000"
        for missing in ("gateway_info", "searchlog -anyedge 0 flag"):
            with pytest.raises(RefusedError, match="invalid command name"):
                emulator(missing)


BRANCHES = """
entity lane is generic (k : natural); end;
architecture rtl of lane is begin
  pick : if k = 0 generate signal zero : integer := 100; begin
  elsif k = 1 generate signal one : integer := 101; begin one <= 1 after 5 ns;
  else generate signal two : integer := 102; begin end generate;
end;
entity tb is end;
architecture sim of tb is signal top : integer := 7; begin
  a : entity work.lane generic map (1);
  b : entity work.lane generic map (2);
  only : if false generate else generate signal taken : integer := 3; begin end generate;
  down : for i in 2 downto 1 generate signal own : integer := i; begin end generate;
  process begin assert <<signal .tb.top : integer>> = 7; wait; end process;
end;"""


def test_generate_statements_whose_first_branch_is_never_taken(emulator):
    emulator.load(BRANCHES)("run 10")
    assert emulator("examine -time 0 a/pick/one b/pick/two only/taken") == "101 102 3"
    assert emulator("examine a/pick/one down(2)/own down(1)/own") == "1 2 1"


def test_such_branches_are_right_without_a_recording_too(tmp_path):
    with emulator_in(tmp_path, HDL_GATEWAY_RECORDING_LIMIT_MB="0") as emulator:
        emulator.load(BRANCHES)("run 10")
        assert emulator("examine a/pick/one b/pick/two only/taken") == "1 102 3"
