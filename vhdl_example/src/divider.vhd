-- Non-restoring integer divider, signed or unsigned, that finds one quotient bit per clock cycle.
--
-- The quotient is rounded toward zero and the remainder has the sign of the dividend, as with
-- VHDL's "/" and "rem". The two cases without an answer are settled as in RISC-V:
--
--   x / 0                gives a quotient of all ones, and x as the remainder.
--   most negative / -1   gives the most negative number, and a remainder of zero.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

use work.divider_pkg.all;


entity divider is
  generic (
    width : positive range 2 to 64 := 32
  );
  port (
    clk : in std_ulogic;
    reset : in std_ulogic;
    --# {{}}
    input_ready : out std_ulogic := '0';
    input_valid : in std_ulogic;
    is_signed : in std_ulogic;
    dividend : in std_ulogic_vector(width - 1 downto 0);
    divisor : in std_ulogic_vector(width - 1 downto 0);
    --# {{}}
    result_ready : in std_ulogic;
    result_valid : out std_ulogic := '0';
    quotient : out std_ulogic_vector(width - 1 downto 0) := (others => '0');
    remainder : out std_ulogic_vector(width - 1 downto 0) := (others => '0');
    division_by_zero : out std_ulogic := '0'
  );
end entity;

architecture a of divider is

  type state_t is (idle, divide, correct, apply_signs, done);
  signal state : state_t := idle;

  signal bits_left : natural range 0 to width := 0;

  -- Dividend bits leave at the top as quotient bits enter at the bottom.
  signal shifter : u_unsigned(width - 1 downto 0) := (others => '0');
  signal divisor_magnitude : u_unsigned(width - 1 downto 0) := (others => '0');
  signal partial_remainder : u_signed(width downto 0) := (others => '0');

  signal negate_quotient, negate_remainder : std_ulogic := '0';

begin

  input_ready <= '1' when state = idle and reset = '0' else '0';
  result_valid <= '1' when state = done else '0';


  main : process (clk)
    variable dividend_is_negative, divisor_is_negative : std_ulogic;
    variable step, next_remainder : u_signed(partial_remainder'range);
  begin
    if rising_edge(clk) then
      step := u_signed('0' & divisor_magnitude);

      case state is
        when idle =>
          if input_valid then
            dividend_is_negative := is_signed and dividend(dividend'high);
            divisor_is_negative := is_signed and divisor(divisor'high);

            shifter <= negate_if(u_unsigned(dividend), dividend_is_negative);
            divisor_magnitude <= negate_if(u_unsigned(divisor), divisor_is_negative);
            partial_remainder <= (others => '0');
            bits_left <= width;

            negate_quotient <= (dividend_is_negative xor divisor_is_negative) and (or divisor);
            if plant_bug then
              negate_remainder <= dividend_is_negative xor divisor_is_negative;
            else
              negate_remainder <= dividend_is_negative;
            end if;

            state <= divide;
          end if;

        when divide =>
          assert bits_left > 0 report "The division ran past its last bit" severity failure;

          -- A subtraction that went below zero is not undone. The next step adds instead.
          next_remainder := partial_remainder(width - 1 downto 0) & shifter(shifter'high);
          if partial_remainder(width) then
            next_remainder := next_remainder + step;
          else
            next_remainder := next_remainder - step;
          end if;

          partial_remainder <= next_remainder;
          shifter <= shifter(width - 2 downto 0) & not next_remainder(width);
          bits_left <= bits_left - 1;

          if bits_left = 1 then
            state <= correct;
          end if;

        when correct =>
          if partial_remainder(width) then
            partial_remainder <= partial_remainder + step;
          end if;

          state <= apply_signs;

        when apply_signs =>
          quotient <= std_ulogic_vector(negate_if(shifter, negate_quotient));
          remainder <= std_ulogic_vector(
            negate_if(u_unsigned(partial_remainder(remainder'range)), negate_remainder)
          );
          division_by_zero <= nor divisor_magnitude;

          state <= done;

        when done =>
          if result_ready then
            state <= idle;
          end if;
      end case;

      if reset then
        state <= idle;
      end if;
    end if;
  end process;

end architecture;
