library ieee;
use ieee.std_logic_1164.all;

entity hidden is
end entity;

architecture test of hidden is
  type mode_t is (\Run\, \run\);
  signal clk, en, gated : std_logic := '0';
  signal mode : mode_t;
  signal flags : boolean_vector(0 to 1) := (true, false);
begin
  clk <= not clk after 5 ns when now < 40 ns;
  en <= not en when rising_edge(clk);
  gated <= clk and en;
  mode <= \run\ after 5 ns;
  flags <= (false, true) after 7 ns;
end architecture;
