-- The design whose dumps the waveform benchmark searches. A cycle takes 75 bytes of VCD.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity tb is
  generic (cycles : positive);
end entity;

architecture sim of tb is
  signal clk, valid : std_logic := '0';
  signal count, data : unsigned(15 downto 0) := (others => '0');
begin
  process
    variable cycle, noise : natural := 0;
  begin
    while cycle < cycles loop
      cycle := cycle + 1;
      noise := (noise * 75 + 74) mod 65537;
      wait for 5 ns;
      clk <= '1';
      count <= to_unsigned(cycle mod 65536, 16);
      data <= to_unsigned(noise, 16);
      valid <= '1' when noise mod 3 = 0 else '0';
      wait for 5 ns;
      clk <= '0';
    end loop;
    wait;
  end process;
end architecture;
