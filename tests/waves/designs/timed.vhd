library ieee;
use ieee.std_logic_1164.all;
use ieee.fixed_pkg.all;

entity timed is
  generic (with_time : boolean := true; hours : natural := 0);
end entity;

architecture test of timed is
  signal step : bit;
  signal coarse : ufixed(7 downto 2) := "000011";
begin
  step <= '1' after 5 ns + hours * 1 hr;

  told : if with_time generate
    signal delay : time := 3 ns;
  begin
  end generate;
end architecture;
