-- Types and shapes that waveform readers commonly reject or misread.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use ieee.fixed_pkg.all;

entity oddities is
end entity;

architecture sim of oddities is
  type colour_t is (red, green, blue);
  type grid_t is array (0 to 1, 3 downto 1) of integer;
  type flags_t is array (colour_t) of boolean;
  type words_t is array (natural range <>) of std_logic_vector;
  type open_t is record
    payload : signed;
    last : bit;
  end record;
  type opens_t is array (natural range <>) of open_t;
  subtype sample_t is signed(3 downto 0);

  signal grid : grid_t := ((1, 2, 3), (4, 5, 6));
  signal nothing : std_logic_vector(0 downto 7);
  signal flags : flags_t := (false, true, false);
  signal words : words_t(0 to 1)(3 downto 0) := (x"A", x"5");
  signal beats : opens_t(0 to 1)(payload(2 downto 0)) := (("111", '0'), ("001", '1'));
  signal sample : sample_t := "1000";
  signal greeting : string(1 to 5) := "Hello";
  signal letter : character := 'a';
  signal delay : time := 2 ns;
  signal plain : bit_vector(3 downto 0) := "0101";
  signal ratio : sfixed(3 downto -2) := "111101";
  signal \Odd Name\ : std_logic := '0';
begin
  process
  begin
    wait for 10 ns;
    grid(1, 2) <= -2147483647;
    greeting <= "W" & character'val(246) & "rld";
    letter <= character'val(200);
    delay <= -1500 ps;
    plain <= "1010";
    ratio <= "000110";
    \Odd Name\ <= '1';
    wait for 10 ns;
    letter <= nul;
    wait;
  end process;

  paints : for colour in colour_t generate
    signal shade : colour_t := colour;
  begin
  end generate;
end architecture;
