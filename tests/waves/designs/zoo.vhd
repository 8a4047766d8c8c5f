-- Signals of many types, each a simple function of the number of clock edges so far.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity stage is
  port (clk : in std_logic; d : in std_logic_vector; q : out std_logic_vector);
end entity;

architecture rtl of stage is
begin
  q <= d when rising_edge(clk);
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity zoo is
  generic (cycles : positive := 40);
end entity;

architecture sim of zoo is
  type state_t is (idle, busy, done);
  type packet_t is record
    state : state_t;
    data : unsigned(3 downto 0);
    count : integer;
  end record;
  type memory_t is array (0 to 2) of std_logic_vector(7 downto 0);

  signal clk : std_logic := '0';
  signal valid : std_logic := '0';
  signal pulled : std_logic := 'Z';
  signal even : boolean := true;
  signal state : state_t := idle;
  signal count : natural := 0;
  signal level : integer := 5;
  signal gain : real := 0.0;
  signal data : std_logic_vector(7 downto 0);
  signal delayed : std_logic_vector(7 downto 0);
  signal rising : std_logic_vector(0 to 3) := "0011";
  signal sample : signed(7 downto 0) := (others => '0');
  signal wide : unsigned(99 downto 0) := (99 => '1', others => '0');
  signal packet : packet_t := (idle, "0000", 0);
  signal memory : memory_t := (others => x"00");
begin
  clock : process
  begin
    for edge in 1 to 2 * cycles loop
      wait for 5 ns;
      clk <= not clk;
    end loop;
    wait;
  end process;

  step : process (clk)
    variable n : natural := 0;
  begin
    if rising_edge(clk) then
      n := n + 1;
      count <= n;
      valid <= '1' when n mod 4 = 1 else '0';
      pulled <= std_logic'val(n mod 9);
      even <= n mod 2 = 0;
      state <= state_t'val(n mod 3);
      level <= 5 - n;
      gain <= real(n) / 4.0 - 1.0;
      data <= std_logic_vector(to_unsigned(n * 7 mod 256, 8));
      rising <= rising(1 to 3) & rising(0);
      sample <= sample - 3;
      wide <= wide + 1;
      packet <= (state_t'val(n mod 3), to_unsigned(n mod 16, 4), -n);
      memory(n mod 3) <= std_logic_vector(to_unsigned(n mod 256, 8));
    end if;
  end process;

  delay : entity work.stage port map (clk, data, delayed);

  lanes : for lane in 0 to 1 generate
    signal tap : std_logic;
  begin
    tap <= data(lane);
  end generate;
end architecture;
