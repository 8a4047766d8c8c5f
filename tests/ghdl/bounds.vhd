-- Types whose bounds lie in every sort of place. Each `show` has GHDL itself report a vector.
library ieee;
use ieee.std_logic_1164.all;

package common is
  type open_t is record
    flag : std_logic;
    data : std_logic_vector;
  end record;
  type opens_t is array (natural range <>) of open_t;
  type rows_t is array (natural range <>) of std_logic_vector;
  constant late_width : natural;
  constant late_open : std_logic_vector;
  constant late_fixed : std_logic_vector(2 downto 0);
  function pattern(width : natural) return std_logic_vector;
  procedure show(name : string; value : std_logic_vector);
end package;

package body common is
  function pattern(width : natural) return std_logic_vector is
    subtype local_t is std_logic_vector(width - 1 downto 0);
    variable result : local_t;
  begin
    for i in result'range loop
      result(i) := '1' when (i + width) mod 3 = 0 else '0';
    end loop;
    return result;
  end function;

  procedure show(name : string; value : std_logic_vector) is
  begin
    report "show " & name & " " & to_string(value'left) & " " & to_string(value'right) & " "
      & to_string(value);
  end procedure;

  constant late_width : natural := 7;
  constant late_open : std_logic_vector := pattern(5);
  constant late_fixed : std_logic_vector(2 downto 0) := pattern(3);
end package body;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

package sized is
  generic (width : positive);
  subtype word_t is std_logic_vector(width - 1 downto 0);
  subtype count_t is natural range 0 to width;
  type beat_t is record
    flag : std_logic;
    data : std_logic_vector(width - 1 downto 0);
  end record;
  type words_t is array (natural range <>) of word_t;
  type plain_t is record
    data : std_logic_vector(3 downto 0);
  end record;
  constant model : std_logic_vector(width downto 0) := pattern(width + 1);
end package;

library ieee;
use ieee.std_logic_1164.all;

package typed is
  generic (type item_t; width : positive);
  subtype word_t is std_logic_vector(width - 1 downto 0);
  type box_t is record
    item : item_t;
    data : word_t;
  end record;
end package;

package sized_12 is new work.sized generic map (12);
package sized_5 is new work.sized generic map (5);
package typed_9 is new work.typed generic map (boolean, 9);

package holder is
  package inner is new work.sized generic map (6);
end package;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

entity of_type is
  generic (type item_t; initial : item_t; width : positive);
end entity;

architecture a of of_type is
  signal own : std_logic_vector(width downto 0) := pattern(width + 1);
  signal item : item_t := initial;
begin
  show("tb.generic_type.own", own);
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

entity of_package is
  generic (package sizes is new work.sized generic map (<>));
end entity;

architecture a of of_package is
  signal word : sizes.word_t := pattern(sizes.word_t'length);
begin
  show("tb.generic_package.word", word);
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

entity leaf is
  generic (here : string; width : positive; mask : std_logic_vector);
  port (
    left_in, right_in : in std_logic_vector(width - 1 downto 0);
    loose : in std_logic_vector;
    bundle : in open_t;
    bundles : in opens_t;
    word : in work.sized_5.word_t
  );
end entity;

architecture a of leaf is
  signal early : std_logic_vector(1 to width + 1) := pattern(width + 1);
  signal as_port : left_in'subtype := pattern(width);
  signal as_loose : loose'subtype := pattern(loose'length);
  signal as_range : std_logic_vector(loose'range) := pattern(loose'length);
  signal as_bundle : bundle'subtype := ('1', pattern(bundle.data'length));
  signal level : natural range 1 to width := 2;
  subtype own_t is std_logic_vector(width + 2 downto 0);
  subtype again_t is own_t;
  subtype resolved_t is (resolved) std_ulogic_vector(width downto 0);
  signal again : again_t := pattern(width + 3);
  signal joined : resolved_t := pattern(width + 1);
begin
  main : process
    subtype inner_t is own_t;
    variable first : std_logic_vector(width + 5 downto 0) := pattern(width + 6);
    variable inner : inner_t := pattern(width + 3);
    variable as_signal : early'subtype := pattern(width + 1);
    variable as_input : right_in'subtype := pattern(width);
    constant free : std_logic_vector := pattern(width + 4);
    constant fixed : std_logic_vector(1 downto 0) := "10";
  begin
    show(here & ".mask", mask);
    show(here & ".right_in", right_in);
    show(here & ".loose", loose);
    show(here & ".bundle.data", bundle.data);
    show(here & ".bundles(1).data", bundles(1).data);
    show(here & ".word", word);
    show(here & ".early", early);
    show(here & ".as_port", as_port);
    show(here & ".as_loose", as_loose);
    show(here & ".as_range", as_range);
    show(here & ".as_bundle.data", as_bundle.data);
    show(here & ".again", again);
    show(here & ".joined", joined);
    show(here & ".main.first", first);
    show(here & ".main.inner", inner);
    show(here & ".main.as_signal", as_signal);
    show(here & ".main.as_input", as_input);
    show(here & ".main.free", free);
    show(here & ".main.fixed", fixed);
    wait;
  end process;
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

entity tree is
  generic (here : string; depth : natural);
end entity;

architecture a of tree is
begin
  node : if depth > 9 generate
    signal never : bit;
  begin
  elsif depth = 0 generate
    signal tip : std_logic_vector(2 downto 0) := pattern(3);
  begin
    show(here & ".node.tip", tip);
  else generate
    signal stem : std_logic_vector(depth downto 0) := pattern(depth + 1);
  begin
    show(here & ".node.stem", stem);
    below : entity work.tree generic map (here & ".node.below", depth - 1);
  end generate;
end architecture;

library ieee;
use ieee.std_logic_1164.all;
use work.common.all;

entity tb is
  generic (n : positive := 4; seed : work.sized_5.word_t := pattern(5));
end entity;

architecture a of tb is
  subtype aliased_t is work.sized_12.word_t;
  subtype own_t is std_logic_vector(n + 6 downto 0);
  package local_sized is new work.sized generic map (n + 4);
  package local_typed is new work.typed generic map (bit, n + 9);
  package late_typed is new work.typed generic map (bit, n + 11);
  package nested is
    subtype word_t is std_logic_vector(n + 1 downto 0);
  end package;
  type pair_t is record
    data : own_t;
    other : work.sized_5.word_t;
  end record;
  type grid_t is array (1 to n, boolean) of own_t;

  signal own : own_t := pattern(n + 7);
  signal beat : work.sized_12.beat_t := ('1', pattern(12));
  signal narrow : work.sized_5.word_t := pattern(5);
  signal by_alias : aliased_t := pattern(12);
  signal by_model : work.sized_12.model'subtype := pattern(13);
  signal by_range : std_logic_vector(work.sized_12.word_t'range) := pattern(12);
  signal words : work.sized_12.words_t(0 to 1) := (others => pattern(12));
  signal plain : work.sized_12.plain_t := (data => pattern(4));
  signal count : work.sized_12.count_t := 11;
  signal box : work.typed_9.box_t := (true, pattern(9));
  signal held : work.holder.inner.word_t := pattern(6);
  signal local_word : local_sized.word_t := pattern(n + 4);
  signal local_box : local_typed.box_t := ('1', pattern(n + 9));
  signal nested_word : nested.word_t := pattern(n + 2);
  signal pair : pair_t := (pattern(n + 7), pattern(5));
  signal grid : grid_t := (others => (others => pattern(n + 7)));
  signal late : std_logic_vector(late_width downto 0) := pattern(8);
  signal bundle : open_t(data(n downto 0)) := ('0', pattern(n + 1));
  signal bundles : opens_t(0 to 2)(data(1 to n)) := (others => ('1', pattern(n)));
  signal rows : rows_t(n downto 1)(n + 1 downto 0) := (others => pattern(n + 2));
  signal none : std_logic_vector(n - 5 downto 0);
  constant fixed_beat : work.sized_5.beat_t := ('0', pattern(5));
begin
  main : process
    package process_sized is new work.sized generic map (n + 10);
    subtype borrowed_t is late_typed.word_t;
    variable mine : std_logic_vector(n + 20 downto 0) := pattern(n + 21);
    variable borrowed : borrowed_t := pattern(n + 11);
    variable process_word : process_sized.word_t := pattern(n + 10);
    variable nested_word : nested.word_t := pattern(n + 2);
    variable outer : own_t := pattern(n + 7);
  begin
    show("common.late_open", late_open);
    show("common.late_fixed", late_fixed);
    show("tb.seed", seed);
    show("tb.own", own);
    show("tb.generic_type.item", own);
    show("tb.beat.data", beat.data);
    show("tb.narrow", narrow);
    show("tb.by_alias", by_alias);
    show("tb.by_model", by_model);
    show("tb.by_range", by_range);
    show("tb.words(1)", words(1));
    show("tb.plain.data", plain.data);
    show("tb.box.data", box.data);
    show("tb.held", held);
    show("tb.local_word", local_word);
    show("tb.local_box.data", local_box.data);
    show("tb.pair.other", pair.other);
    show("tb.grid(2)(true)", grid(2, true));
    show("tb.late", late);
    show("tb.bundle.data", bundle.data);
    show("tb.bundles(2).data", bundles(2).data);
    show("tb.rows(1)", rows(1));
    show("tb.fixed_beat.data", fixed_beat.data);
    show("tb.main.mine", mine);
    show("tb.main.borrowed", borrowed);
    show("tb.main.process_word", process_word);
    show("tb.main.nested_word", nested_word);
    show("tb.main.outer", outer);
    wait;
  end process;
  show("tb.nested_word", nested_word);

  generic_type : entity work.of_type generic map (own_t, pattern(n + 7), 2);
  generic_package : entity work.of_package generic map (work.sized_12);
  root : entity work.tree generic map ("tb.root", 2);

  area : block
    subtype block_t is std_logic_vector(n + 12 downto 0);
    signal inner : block_t := pattern(n + 13);
    signal outer : own_t := pattern(n + 7);
    signal nested_word : nested.word_t := pattern(n + 2);
  begin
    show("tb.area.inner", inner);
    show("tb.area.outer", outer);
    show("tb.area.nested_word", nested_word);
  end block;

  each : for i in 2 to 3 generate
    constant here : string := "tb.each(" & to_string(i) & ")";
    signal lane : std_logic_vector(i downto 0) := pattern(i + 1);
  begin
    show(here & ".lane", lane);
    part : entity work.leaf
      generic map (here & ".part", i + 1, pattern(i + 8))
      port map (lane, lane, own, bundle, bundles, narrow);
    choice : case i + n generate
      when 0 =>
        signal never : integer;
      begin
      when 6 =>
        signal two : std_logic_vector(i + n downto 0) := pattern(i + n + 1);
      begin
        show(here & ".choice.two", two);
      when others =>
        signal three : lane'subtype := pattern(i + 1);
      begin
        show(here & ".choice.three", three);
    end generate;
  end generate;

  counted : for i in work.sized_5.count_t generate
    signal lane : std_logic_vector(i downto 0) := pattern(i + 1);
  begin
    show("tb.counted(" & to_string(i) & ").lane", lane);
  end generate;
end architecture;
