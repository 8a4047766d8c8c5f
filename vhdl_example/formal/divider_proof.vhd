-- States what the divider must do, for every input and every timing of its handshakes:
--
--   hdl-gateway synth divider_proof --prove
--
-- The solver drives the ports. The width is small because the effort grows steeply with it.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;


entity divider_proof is
  generic (
    width : positive := 4
  );
  port (
    clk : in std_ulogic;
    reset : in std_ulogic;
    --# {{}}
    input_valid : in std_ulogic;
    is_signed : in std_ulogic;
    dividend : in std_ulogic_vector(width - 1 downto 0);
    divisor : in std_ulogic_vector(width - 1 downto 0);
    --# {{}}
    result_ready : in std_ulogic
  );
end entity;

architecture a of divider_proof is

  signal input_ready, result_valid, division_by_zero : std_ulogic;
  signal quotient, remainder : std_ulogic_vector(width - 1 downto 0);

  -- The operands that the divider last accepted. The extra bit lets one type hold both kinds.
  signal a, b : u_signed(width downto 0) := (others => '0');

begin

  check : process (clk)
    variable expected_quotient, expected_remainder : u_signed(width downto 0);
  begin
    if rising_edge(clk) then
      if input_valid and input_ready then
        a <= u_signed((is_signed and dividend(dividend'high)) & dividend);
        b <= u_signed((is_signed and divisor(divisor'high)) & divisor);
      end if;

      if result_valid then
        if b = 0 then
          expected_quotient := (others => '1');
          expected_remainder := a;
        else
          expected_quotient := a / b;
          expected_remainder := a rem b;
        end if;

        right_quotient : assert u_signed(quotient) = expected_quotient(quotient'range);
        right_remainder : assert u_signed(remainder) = expected_remainder(remainder'range);
        zero_is_flagged : assert (division_by_zero = '1') = (b = 0);
      end if;
    end if;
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
