"""A small design whose values are known at every time.

The clock rises at 5 ns and every 10 ns after; `count` is the number of rising edges so far.
"""

SOURCE = """
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity tb is
  generic (finish_at_us : positive := 1_000_000_000);
end entity;

architecture sim of tb is
  type state_t is (idle, busy, done);
  type pair_t is record
    state : state_t;
    data  : std_logic_vector(3 downto 0);
  end record;
  type memory_t is array (0 to 1) of unsigned(3 downto 0);
  signal clk     : std_logic := '0';
  signal pulse   : std_logic := '0';
  signal reset   : std_logic := '1';
  signal count   : unsigned(7 downto 0) := (others => '0');
  signal level   : integer := 0;
  signal state   : state_t := idle;
  signal is_late : boolean := false;
  signal gain    : real := 0.5;
  signal delay   : time := 1 ns;
  signal pair    : pair_t := (idle, "0000");
  signal memory  : memory_t := (x"1", x"2");
  signal undriven : std_logic_vector(7 downto 0);
  signal pulled  : std_logic_vector(0 to 3) := "0000";
begin
  pulled  <= "HLH0" after 33 ns;
  clk     <= not clk after 5 ns;
  reset   <= '1';
  pulse   <= '1' after 123456 ps, '0' after 123457 ps;
  state   <= busy after 42 ns, done after 777 ns;
  is_late <= true after 300 ns;
  gain    <= 1.5 after 60 ns;
  delay   <= 20 ns after 70 ns, 3 ns after 80 ns;
  pair    <= (state, std_logic_vector(count(3 downto 0)));

  process (clk)
  begin
    if rising_edge(clk) then
      count <= count + 1;
      level <= (level - 1) rem 1000;
    end if;
  end process;

  process
  begin
    wait for 1001 ns;
    report "level is odd" severity error;
    wait for finish_at_us * 1 us - now;
    std.env.finish;
  end process;
end architecture;
"""


def write_design(folder):
    (folder / "tb.vhd").write_text(SOURCE)
    (folder / "run.do").write_text("vcom -2008 tb.vhd\nvsim -t ps tb\n")
    (folder / "short.do").write_text("vcom -2008 tb.vhd\nvsim -gfinish_at_us=2 tb\n")
    return folder
