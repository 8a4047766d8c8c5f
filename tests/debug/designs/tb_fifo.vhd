library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

library vunit_lib;
context vunit_lib.vunit_context;

entity tb_fifo is
  generic (runner_cfg : string);
end entity;

architecture tb of tb_fifo is
  signal clk, push, pop, full, empty : std_ulogic := '0';
  signal data_in, data_out : std_ulogic_vector(7 downto 0) := x"00";
  signal received : natural := 0;
begin
  clk <= not clk after 5 ns;
  test_runner_watchdog(runner, 10 us);

  main : process
  begin
    test_runner_setup(runner, runner_cfg);
    if run("stream") then
      for word in 1 to 12 loop
        data_in <= std_ulogic_vector(to_unsigned(word, 8));
        push <= '1';
        wait until rising_edge(clk) and full = '0';
      end loop;
      push <= '0';
      wait until received = 12;
    end if;
    test_runner_cleanup(runner);
  end process;

  pop <= '1' after 100 ns;

  scoreboard : process
  begin
    wait until rising_edge(clk) and pop = '1' and empty = '0';
    check_equal(unsigned(data_out), received + 1);
    received <= received + 1;
  end process;

  dut : entity work.fifo port map (
    clk => clk, push => push, pop => pop, data_in => data_in,
    full => full, empty => empty, data_out => data_out
  );
end architecture;
