library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

library vunit_lib;
context vunit_lib.vunit_context;

entity tb_mac is
  generic (runner_cfg : string);
end entity;

architecture tb of tb_mac is
  signal clk, valid : std_ulogic := '0';
  signal reset : std_ulogic := '1';
  signal gain : std_ulogic_vector(1 downto 0) := "00";
  signal sample : signed(7 downto 0) := x"00";
  signal result : signed(15 downto 0);
begin
  clk <= not clk after 5 ns;

  main : process
    procedure add(value : integer; scale : std_ulogic_vector; expected : integer) is
    begin
      sample <= to_signed(value, 8);
      gain <= scale;
      valid <= '1';
      wait until rising_edge(clk);
      valid <= '0';
      sample <= x"00";
      gain <= "00";
      for cycle in 1 to 4 loop
        wait until rising_edge(clk);
      end loop;
      check_equal(result, to_signed(expected, 16));
    end procedure;
  begin
    test_runner_setup(runner, runner_cfg);
    wait until rising_edge(clk);
    reset <= '0';
    if run("sums") then
      add(3, "00", 6);
      add(-5, "01", -14);
      add(100, "10", 786);
      add(9, "11", 786);
    end if;
    test_runner_cleanup(runner);
  end process;

  dut : entity work.mac port map (clk, reset, valid, gain, sample, result);
end architecture;
