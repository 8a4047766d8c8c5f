library ieee;
use ieee.std_logic_1164.all;

entity ram is
  port (
    clk, enable : in std_ulogic;
    write_address, read_address : in natural range 0 to 3;
    write_word : in std_ulogic_vector(7 downto 0);
    read_word : out std_ulogic_vector(7 downto 0)
  );
end entity;

architecture a of ram is
  type words_t is array (0 to 3) of std_ulogic_vector(7 downto 0);
  signal words : words_t := (others => x"00");
begin
  words(write_address) <= write_word when rising_edge(clk) and enable = '1';
  read_word <= words(read_address);
end architecture;

library ieee;
use ieee.std_logic_1164.all;

entity fifo is
  port (
    clk : in std_ulogic;
    push, pop : in std_ulogic;
    data_in : in std_ulogic_vector(7 downto 0);
    full, empty : out std_ulogic;
    data_out : out std_ulogic_vector(7 downto 0)
  );
end entity;

architecture a of fifo is
  signal head, tail : natural range 0 to 3 := 0;
  signal level : integer := 0;
  signal is_writing, is_reading : std_ulogic;
begin
  assert level <= 4 report "overfilled" severity error;

  full <= '1' when level = 4 else '0';
  empty <= '1' when level = 0 else '0';
  is_writing <= push and not full;
  is_reading <= pop and not empty;

  storage : entity work.ram port map (clk, is_writing, head, tail, data_in, data_out);

  process (clk)
    variable change : integer;
  begin
    if rising_edge(clk) then
      change := 0;
      if is_writing then
        head <= (head + 1) mod 4;
        change := change + 1;
      end if;
      if is_reading then
        tail <= (tail + 1) mod 4;
        change := change - 1;
      end if;
      level <= level + change;
    end if;
  end process;
end architecture;
