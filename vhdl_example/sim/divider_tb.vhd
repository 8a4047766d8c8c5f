-- A testbench without VUnit, to drive by hand in a live simulator. See run.do.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;


entity divider_tb is
end entity;

architecture tb of divider_tb is

  constant clk_period : time := 10 ns;

  type division_t is record
    dividend, divisor : integer;
  end record;
  type division_vec_t is array (natural range <>) of division_t;

  constant divisions : division_vec_t := (
    (100, 7), (1023, 100), (81, 9), (-100, 7), (65535, 256), (5, 12), (-81, -9), (4096, 3),
    (999, 1000), (-1, 2), (123456, 789), (7, 1), (523, 50), (0, 5), (100, -7), (1000000, 999),
    (-4096, 64), (31, 32), (271828, 314), (-100, -7), (64, 8), (2147483647, 65536), (17, 4),
    (-23, 100), (900, 31), (123, 25), (1, 1), (-2147483647, 10), (360, 7), (55, 34)
  );

  signal clk : std_ulogic := '0';
  signal reset : std_ulogic := '1';

  signal input_ready, input_valid : std_ulogic := '0';
  signal dividend, divisor : std_ulogic_vector(31 downto 0) := (others => '0');

  signal result_valid, division_by_zero : std_ulogic := '0';
  signal quotient, remainder : std_ulogic_vector(31 downto 0) := (others => '0');

  signal num_checked : natural := 0;
  signal finished : boolean := false;

begin

  clk <= not clk after clk_period / 2 when not finished;
  reset <= '0' after 2 * clk_period;


  main : process
    procedure expect(name : string; got : std_ulogic_vector; expected : integer) is
    begin
      assert signed(got) = expected
        report name & " is " & to_string(to_integer(signed(got))) & ", not " & to_string(expected)
        severity error;
    end procedure;
  begin
    for index in divisions'range loop
      dividend <= std_ulogic_vector(to_signed(divisions(index).dividend, dividend'length));
      divisor <= std_ulogic_vector(to_signed(divisions(index).divisor, divisor'length));
      input_valid <= '1';
      wait until rising_edge(clk) and input_ready = '1';
      input_valid <= '0';

      wait until rising_edge(clk) and result_valid = '1';
      expect("quotient", quotient, divisions(index).dividend / divisions(index).divisor);
      expect("remainder", remainder, divisions(index).dividend rem divisions(index).divisor);
      num_checked <= num_checked + 1;
    end loop;

    report "Checked " & to_string(divisions'length) & " divisions";
    finished <= true;
    wait;
  end process;


  dut : entity work.divider
    port map (
      clk => clk,
      reset => reset,
      --
      input_ready => input_ready,
      input_valid => input_valid,
      is_signed => '1',
      dividend => dividend,
      divisor => divisor,
      --
      result_ready => '1',
      result_valid => result_valid,
      quotient => quotient,
      remainder => remainder,
      division_by_zero => division_by_zero
    );

end architecture;
