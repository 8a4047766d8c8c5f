-- Signals of which FST and VCD lose the sign, the binary point, the literals or the values.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use ieee.fixed_pkg.all;
use ieee.float_pkg.all;

entity lossy is
  generic (peak : natural := 3);
end entity;

architecture sim of lossy is
  type heading_t is ('n', 's', lost);
  subtype offset_t is signed(7 downto 0);
  subtype tally_t is integer range 0 to 300;

  signal offset : offset_t := to_signed(5, 8);
  signal size : unsigned(7 downto 0) := to_unsigned(5, 8);
  signal small : unsigned(7 downto 0) := to_unsigned(5, 8);
  signal ratio : sfixed(3 downto -4) := x"18";
  signal mass : float32 := x"3FC00000";
  signal heading : heading_t := 'n';
  signal tally : tally_t := 6;
  signal bound : integer := 0;
  signal gain : real := 0.5;
begin
  offset <= to_signed(-9, 8) after 10 ns, to_signed(100, 8) after 20 ns;
  size <= to_unsigned(247, 8) after 10 ns, to_unsigned(100, 8) after 20 ns;
  small <= to_unsigned(90, 8) after 10 ns;
  ratio <= x"E0" after 10 ns, x"EC" after 20 ns;
  heading <= 's' after 10 ns, lost after 20 ns;
  tally <= 9 after 10 ns;
  bound <= 1 after 30 ns;
  gain <= real(peak) after 10 ns;
end architecture;
