library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use ieee.math_real.all;

library vunit_lib;
context vunit_lib.vunit_context;


entity tb_divider is
  generic (
    width : positive := 32;
    seed : positive := 1;
    runner_cfg : string
  );
end entity;

architecture tb of tb_divider is

  constant clk_period : time := 10 ns;

  subtype word_t is std_ulogic_vector(width - 1 downto 0);
  constant zero : word_t := (others => '0');
  constant all_ones : word_t := (others => '1');
  constant most_negative : word_t := '1' & zero(width - 2 downto 0);
  constant most_positive : word_t := not most_negative;

  signal clk, reset : std_ulogic := '0';

  signal input_ready, input_valid, is_signed : std_ulogic := '0';
  signal dividend, divisor : word_t := zero;

  signal result_ready, result_valid, division_by_zero : std_ulogic := '0';
  signal quotient, remainder : word_t := zero;

  function word(value : integer) return word_t is
  begin
    return std_ulogic_vector(to_signed(value, width));
  end function;

begin

  clk <= not clk after clk_period / 2;
  test_runner_watchdog(runner, 1 ms);


  main : process
    variable seed_1, seed_2 : positive := seed;

    impure function random(limit : positive) return natural is
      variable fraction : real;
    begin
      uniform(seed_1, seed_2, fraction);
      return integer(floor(fraction * real(limit)));
    end function;

    -- Of any magnitude. Uniform words would nearly always give a quotient of 0 or 1.
    impure function random_word return word_t is
      variable result : u_signed(word_t'range);
    begin
      for index in result'range loop
        result(index) := '1' when random(2) = 1 else '0';
      end loop;

      return std_ulogic_vector(shift_right(result, random(width)));
    end function;

    procedure start(a, b : word_t; sign : std_ulogic) is
    begin
      dividend <= a;
      divisor <= b;
      is_signed <= sign;
      input_valid <= '1';
      wait until rising_edge(clk) and input_ready = '1';
      input_valid <= '0';
    end procedure;

    procedure divide(a, b : word_t; sign : std_ulogic; stall_cycles : natural := 0) is
    begin
      start(a, b, sign);

      wait until rising_edge(clk) and result_valid = '1';
      for cycle in 1 to stall_cycles loop
        wait until rising_edge(clk);
        check_equal(result_valid, '1', "result_valid while stalled");
        check_equal(input_ready, '0', "input_ready while stalled");
      end loop;

      check_equal(division_by_zero, b = zero, "division_by_zero");
      if b = zero then
        check_equal(quotient, all_ones, "quotient");
        check_equal(remainder, a, "remainder");
      elsif sign then
        check_equal(signed(quotient), signed(a) / signed(b), "quotient");
        check_equal(signed(remainder), signed(a) rem signed(b), "remainder");
      else
        check_equal(unsigned(quotient), unsigned(a) / unsigned(b), "quotient");
        check_equal(unsigned(remainder), unsigned(a) rem unsigned(b), "remainder");
      end if;

      result_ready <= '1';
      wait until rising_edge(clk);
      result_ready <= '0';
    end procedure;
  begin
    test_runner_setup(runner, runner_cfg);

    while test_suite loop
      if run("test_unsigned") then
        divide(word(100), word(7), sign => '0');
        divide(word(81), word(9), sign => '0');
        divide(word(5), word(12), sign => '0');
        divide(zero, word(3), sign => '0');

      elsif run("test_unsigned_extremes") then
        divide(all_ones, word(1), sign => '0');
        divide(all_ones, all_ones, sign => '0');
        divide(all_ones, most_negative, sign => '0');
        divide(most_negative, all_ones, sign => '0');

      elsif run("test_signed") then
        divide(word(100), word(7), sign => '1');
        divide(word(-100), word(7), sign => '1');
        divide(word(100), word(-7), sign => '1');
        divide(word(-100), word(-7), sign => '1');

      elsif run("test_signed_overflow") then
        divide(most_negative, word(-1), sign => '1');
        divide(most_negative, word(1), sign => '1');
        divide(most_negative, most_negative, sign => '1');
        divide(most_negative, most_positive, sign => '1');

      elsif run("test_division_by_zero") then
        divide(word(42), zero, sign => '0');
        divide(word(-42), zero, sign => '1');
        divide(zero, zero, sign => '1');
        divide(word(42), word(5), sign => '0');

      elsif run("test_reset_during_division") then
        start(word(100), word(7), sign => '0');
        wait for 4 * clk_period;
        wait until rising_edge(clk);
        reset <= '1';
        wait until rising_edge(clk);
        reset <= '0';

        wait until result_valid = '1' for 2 * width * clk_period;
        check_equal(result_valid, '0', "result_valid after reset");
        divide(word(99), word(10), sign => '0');

      elsif run("test_random_unsigned") then
        for iteration in 1 to 100 loop
          divide(random_word, random_word, sign => '0', stall_cycles => random(4));
        end loop;

      elsif run("test_random_signed") then
        for iteration in 1 to 100 loop
          divide(random_word, random_word, sign => '1', stall_cycles => random(4));
        end loop;
      end if;
    end loop;

    test_runner_cleanup(runner);
  end process;


  dut : entity work.divider
    generic map (
      width => width
    )
    port map (
      clk => clk,
      reset => reset,
      --
      input_ready => input_ready,
      input_valid => input_valid,
      is_signed => is_signed,
      dividend => dividend,
      divisor => divisor,
      --
      result_ready => result_ready,
      result_valid => result_valid,
      quotient => quotient,
      remainder => remainder,
      division_by_zero => division_by_zero
    );

end architecture;
