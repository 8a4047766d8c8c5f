-- Lanes that sum scaled samples, in the two-process style.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity lane is
  port (
    clk, reset, valid : in std_ulogic;
    gain : in std_ulogic_vector(1 downto 0);
    sample : in signed(7 downto 0);
    sum : out signed(15 downto 0)
  );
end entity;

architecture a of lane is
  type registers_t is record
    scaled, delayed, total : signed(15 downto 0);
    valids : std_ulogic_vector(1 to 2);
  end record;
  signal r, rin : registers_t;
begin
  logic : process (all)
    variable v : registers_t;
  begin
    v := r;
    case gain is
      when "00" => v.scaled := resize(sample, 16);
      when "01" => v.scaled := shift_left(resize(sample, 16), 1);
      when "10" => v.scaled := shift_left(resize(sample, 16), 2);
      when others => v.scaled := (others => '0');
    end case;
    v.delayed := r.scaled;
    v.valids := valid & r.valids(1);
    if r.valids(2) = '1' then
      v.total := r.total + r.delayed;
    end if;
    if reset = '1' then
      v.total := (others => '0');
      v.valids := "00";
    end if;
    rin <= v;
  end process;

  r <= rin when rising_edge(clk);
  sum <= r.total;
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity mac is
  port (
    clk, reset, valid : in std_ulogic;
    gain : in std_ulogic_vector(1 downto 0);
    sample : in signed(7 downto 0);
    result : out signed(15 downto 0)
  );
end entity;

architecture a of mac is
  type sums_t is array (0 to 1) of signed(15 downto 0);
  signal sums : sums_t;
begin
  lanes : for index in sums'range generate
    unit : entity work.lane port map (
      clk => clk, reset => reset, valid => valid, gain => gain, sample => sample, sum => sums(index)
    );
  end generate;

  result <= sums(0) + sums(1);
end architecture;
