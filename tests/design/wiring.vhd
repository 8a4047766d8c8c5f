-- Each way in which a statement can reach a signal. The tests know a line by its comment.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package pk is
  type bus_t is record
    valid : std_logic;
    data : std_logic_vector(7 downto 0);
  end record;
  type open_t is record
    d : unsigned;
    v : bit;
  end record;
  type vectors is array (natural range <>) of std_logic_vector;
  type matrix is array (natural range <>, natural range <>) of integer;
  type color is (red, green, blue);
  type by_color is array (color) of std_ulogic;
  signal global : std_logic;
  procedure send(signal b : inout bus_t; signal clk : in std_logic; v : natural);
  procedure peek;
  procedure low(signal n : out std_logic_vector(3 downto 0));
  function half(n : natural) return natural;
end package;

package body pk is
  procedure mark(signal s : out std_logic) is
  begin
    s <= '1'; -- mark
  end procedure;

  procedure send(signal b : inout bus_t; signal clk : in std_logic; v : natural) is
  begin
    wait until rising_edge(clk); -- send waits
    mark(b.valid);
  end procedure;

  procedure peek is
  begin
    assert global = '1' severity note; -- peek
  end procedure;

  procedure low(signal n : out std_logic_vector(3 downto 0)) is
  begin
    n(0) <= '0'; -- low
  end procedure;

  function half(n : natural) return natural is
  begin
    return n / 2;
  end function;
end package body;

library ieee;
use ieee.std_logic_1164.all;

entity leaf is -- leaf
  generic (w : positive := 2; r : real := 1.5; t : time := 2 ns; s : string := "hi");
  port (
    a : in std_logic_vector(w - 1 downto 0);
    y : out std_logic_vector(0 to w - 1);
    io : inout std_logic := 'Z'
  );
end entity;

architecture one of leaf is
begin
  y <= a; -- one
  io <= 'L'; -- pull
end architecture;

architecture two of leaf is
begin
  g : for i in a'range generate
    y(i) <= not a(i); -- two
  end generate;
end architecture;

entity holder is
  generic (type t; init : t);
  port (q : out t);
end entity;

architecture a of holder is
  signal r : t := init;
begin
  q <= r; -- held
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use work.pk.all;

entity tb is
  generic (n : natural := 3);
end entity;

architecture a of tb is
  component leaf is
    generic (w : positive := 2);
    port (
      a : in std_logic_vector(w - 1 downto 0);
      y : out std_logic_vector(0 to w - 1);
      io : inout std_logic
    );
  end component;
  signal clk, io, x1, x2, sensed : std_logic;
  signal b : bus_t;
  signal wide, res, w2 : std_logic_vector(15 downto 0);
  signal o : open_t(d(4 downto 0));
  signal ss : vectors(0 to 1)(3 downto 0);
  signal m : matrix(0 to 1, 2 downto 0);
  signal bc : by_color;
  signal c : color;
  signal i : integer range 0 to 1;
  signal u : u_signed(n downto 0);
  alias hi : std_logic_vector(7 downto 0) is wide(15 downto 8);
begin
  hi(1) <= '1'; -- alias
  wide(half(n * 2) downto 3) <= "0"; -- computed
  u1 : leaf port map (wide(9 downto 8), res(1 downto 0), io);
  u2 : entity work.leaf(two)
    generic map (w => 4)
    port map (
      a(3 downto 1) => wide(2 downto 0),
      a(0) => clk,
      y => res(7 downto 4),
      io => io
    );
  u3 : leaf port map (
    a => "0" & x1, -- expression
    y => open,
    io => open
  );
  u4 : entity work.holder generic map (color, green) port map (c);

  ge : for k in color generate
    bc(k) <= '0'; -- each color
  end generate;
  gi : if n = 0 generate
    global <= '0'; -- never
  elsif n = 3 generate
    signal zz : bit;
  begin
    global <= '1'; -- chosen
  end generate;
  gc : case n generate
    when 1 =>
    when others =>
      signal cc : bit;
    begin
  end generate;
  bl : block (clk = '1') -- guard
    port (pp : in std_logic);
    port map (pp => io);
  begin
    x1 <= guarded pp; -- guarded
  end block;

  main : process
    alias e is << signal .tb.u4.r : color >>;
  begin
    send(b, clk, i); -- send
    low(w2(11 downto 8)); -- call low
    peek;
    if e = red then -- external
      ss(i)(2) <= '1'; -- variable index
    else
      (x1, x2) <= wide(1 downto 0); -- aggregate
    end if;
    with c select i <= 1 when red, 0 when others; -- selected
    m(1, 0) <= 2; -- matrix
    wait;
  end process;

  woken : process (sensed) -- sensitivity
  begin
  end process;

  default clock is rising_edge(clk);
  assert always x2 -> next true; -- temporal
end architecture;

configuration chosen of tb is
  for a
    for u1 : leaf use entity work.leaf(one); end for;
    for u3 : leaf use entity work.leaf(two); end for;
  end for;
end configuration;
