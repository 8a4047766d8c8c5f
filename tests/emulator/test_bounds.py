"""Objects whose bounds GHDL does not tell are refused, and cost no other its value or its past."""

import pytest

from tests.emulator.harness import IEEE, RefusedError

DESIGN = f"""{IEEE}
package stream is
  generic (lanes : positive);
  subtype lane_t is natural range 0 to lanes - 1;
  subtype keep_t is std_logic_vector(lanes - 1 downto 0);
  type flit_t is record last : std_logic; keep : keep_t; end record;
end package;
package wide is new work.stream generic map (6);
{IEEE} use work.wide.all;
entity tb is generic (style : natural := 2); end entity;
architecture a of tb is
  type big_t is ({", ".join(f"code{number}" for number in range(300))});
  signal flit : flit_t;
  signal keep : keep_t;
  signal lane : lane_t := 4;
  signal big : big_t := code299;
  signal count : unsigned(style + 1 downto 0) := x"3";
  constant idle : flit_t := ('0', "000000");
begin
  count <= x"9" after 10 ns;
  pick : case style generate
    when 0 => signal unused : bit; begin
    when others =>
      signal level : signed(style + 1 downto 0) := x"F";
    begin
      level <= x"2" after 10 ns;
  end generate;
end architecture;
"""


@pytest.fixture(scope="module")
def loaded(emulator):
    emulator.load(DESIGN)("run 20 ns")
    return emulator


@pytest.mark.parametrize(
    "command",
    [
        "examine flit",
        "examine -hex /tb/flit.keep",
        "examine keep(0)",
        "examine -time 5ns keep",
        "examine idle",
        "force keep 2#101010",
        "force -deposit flit.last 1",
        "force lane 7",
        "when {keep == 0} {stop}",
    ],
)
def test_a_refusal_names_the_cause(loaded, command):
    with pytest.raises(RefusedError, match="generic or nested package"):
        loaded(command)


def test_such_a_signal_is_listed_and_the_others_are_read(loaded):
    assert "/tb/flit" in loaded("find signals /tb/*").split()
    assert loaded("examine -decimal lane") == "4"
    assert loaded("examine big") == "code299"
    assert loaded("examine -hex count") == "9"


def test_the_others_have_past_values_also_in_a_case_generate(loaded):
    assert loaded("examine -time 5ns -hex count") == "3"
    assert loaded("examine -time 5ns -decimal lane") == "4"
    assert loaded("examine -time 5ns -decimal pick/level") == "-1"
    assert loaded("examine -time 15ns -decimal pick/level") == "2"
