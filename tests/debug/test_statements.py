from hypothesis import given
from hypothesis import strategies as st

from hdl_gateway.debug.statements import skim

SOURCE = """
entity e is
  generic (n : natural := 1);
  port (clk, d : in bit; signal q : out bit_vector(1 downto 0); plain : bit);
end;
architecture a of e is
  type pair is record x, y : bit; end record;
  component c is port (p : bit); end component;
  alias deep is << signal .tb.u.s : bit >>;
  function f (v : bit) return bit is begin if v = '1' then return v; end if; return v; end;
begin
  with sel select picked <= left when '0', right when others;  -- fake <= comment;
  g : if n = 1 generate
    u : c port map (p => d, r(0) => not k);
  else generate
    other <= d;
  end generate;
  named : process (clk) is
  begin
    if clk'event and clk = '1' then
      case mode is
        when '0' | '1' => q(index) <= d when level <= limit else '0';
      end case;
    elsif late then
      r.x <= wide(wide'high) and bit'('1');
    end if;
  end process;
  free <= plain(size'length);
end architecture;
"""


def test_assignments_know_what_they_read_and_what_guards_them():
    entity, architecture = skim(SOURCE)
    assert entity.ports == {"clk": "in", "d": "in", "q": "out", "plain": "in"}
    found = {each.target: each for each in architecture.statements}
    assert {"sel", "left", "right"} <= set(found["picked"].reads)
    assert found["deep"].copied == ("tb.u.s",)
    assert found["other"].place.regions == ("g",)
    assert {"d", "index", "level", "limit"} <= set(found["q"].reads)
    assert {"mode", "clk"} <= set(found["q"].place.guards)
    assert [clock.name for clock in found["q"].place.process.clocks] == ["clk"]
    assert "late" in found["r.x"].place.guards
    assert "mode" not in found["r.x"].place.guards
    free = found["free"]
    assert (free.reads, free.place.process, free.lines) == (("plain",), None, range(28, 29))
    assert "fake" not in found
    (instance,) = architecture.instances
    assert (instance.label, instance.entity, instance.regions) == ("u", "c", ("g",))
    assert [(port.formal, port.is_copy) for port in instance.ports] == [("p", True), ("r", False)]


@given(st.data())
def test_no_mangling_of_a_source_makes_it_raise(data):
    words = SOURCE.replace(";", " ; ").replace("(", " ( ").replace(")", " ) ").split(" ")
    words = list(filter(None, words))
    for _ in range(data.draw(st.integers(1, 8))):
        start = data.draw(st.integers(0, len(words)))
        words[start : start + data.draw(st.integers(0, 6))] = data.draw(
            st.lists(st.sampled_from(words), max_size=2)
        )
    text = " ".join(words)
    last = text.count("\n") + 1
    assert all(1 <= each.lines[0] <= last for unit in skim(text) for each in unit.statements)
