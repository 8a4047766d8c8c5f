import random
import re

import pytest

from hdl_gateway.vhdl.edits import Edit, apply_edits, insertion
from hdl_gateway.vhdl.outline import outline
from hdl_gateway.vhdl.source import LINE_END, Span, decode, encode, on_one_line

SAMPLE = """\
library ieee , Lib ; use ieee . std_logic_1164 . all , work . p ; context lib . ctx ;
entity Top is generic ( a , B : integer := 3 + 4 ; type t ; function f return bit is <> ) ;
port ( signal x : in bit_vector ( 3 downto 0 ) := "0000" ; z : out bit ) ; end ;
architecture rtl of Top is
component c is port ( q : buffer bit ) ; end component ;
signal s , width : bit ; type state is ( idle , Busy ) ;
procedure check ( v : bit ) is variable error : bit ; begin end ;
begin
u1 : entity lib . Leaf ( fast ) port map ( a => b ) ;
u0 : entity work . Leaf ; u4 : entity ieee . Leaf ;
g : if a generate u2 : c port map ( q ) ; u3 : configuration work . cf ; end generate ;
main : process begin l : work . p . check ( f ( x ) , msg => ")" ) ; stop ;
v := state ' image ( s ) ; end process ;
end ;
package p is end ; package body p is end ;
configuration cf of Top is for rtl end for ; end ;
context ctx is end context ;
"""
GAPS = (" ", "\t", "\n", "\r\n", "\r", " -- entity no is \xe9\x80\n", " /* u : c;\n */ ", " --\r")


def summary(text):
    found = outline(text)

    def code(span):
        return span and "".join(on_one_line(span.of(text)).lower().split())

    return {
        "units": [(each.kind, each.name, each.entity) for each in found.units],
        "clauses": [(each.kind, *each.names) for each in found.clauses],
        "interfaces": [
            (unit.name, each.name, each.mode, code(each.subtype), code(each.default))
            for unit in found.interfaces
            for each in (*unit.generics, *unit.ports)
        ],
        "declarations": [(each.kind, each.name, *each.literals) for each in found.declarations],
        "instantiations": [
            (*found.enclosing_labels(each), each.label, each.kind, each.name, each.architecture)
            for each in found.instantiations
        ],
        "processes": [(each.label, found.unit_of(each).name) for each in found.processes],
        "calls": [(each.name, code(each.arguments), each.formals) for each in found.calls],
        "attributes": [(each.prefix, each.attribute) for each in found.attribute_names],
    }


def test_everything_is_found():
    assert not outline(SAMPLE).has_error
    assert summary(SAMPLE) == {
        "units": [
            ("entity", "top", None),
            ("architecture", "rtl", "top"),
            ("package", "p", None),
            ("package_body", "p", None),
            ("configuration", "cf", "top"),
            ("context", "ctx", None),
        ],
        "clauses": [
            ("library", ("ieee",), ("lib",)),
            ("use", ("ieee", "std_logic_1164", "all"), ("work", "p")),
            ("context", ("lib", "ctx")),
        ],
        "interfaces": [
            ("top", "a", "in", "integer", "3+4"),
            ("top", "b", "in", "integer", "3+4"),
            ("top", "t", "in", None, None),
            ("top", "f", "in", None, None),
            ("top", "x", "in", "bit_vector(3downto0)", '"0000"'),
            ("top", "z", "out", "bit", None),
            ("c", "q", "buffer", "bit", None),
        ],
        "declarations": [
            ("component", "c"),
            ("signal", "s"),
            ("signal", "width"),
            ("type", "state", "idle", "busy"),
            ("procedure", "check"),
            ("variable", "error"),
        ],
        "instantiations": [
            ("u1", "entity", ("lib", "leaf"), "fast"),
            ("u0", "entity", ("work", "leaf"), None),
            ("u4", "entity", ("ieee", "leaf"), None),
            ("g", "u2", "component", ("c",), None),
            ("g", "u3", "configuration", ("work", "cf"), None),
        ],
        "processes": [("main", "rtl")],
        "calls": [(("work", "p", "check"), 'f(x),msg=>")"', ("msg",)), (("stop",), None, ())],
        "attributes": [("state", "image")],
    }


@pytest.mark.parametrize("seed", range(20))
def test_layout_comments_and_case_change_nothing_but_lines(seed):
    chance = random.Random(seed)
    words = [chance.choice((str.upper, str.lower))(word) for word in SAMPLE.split()]
    text = "".join(word + (" " if word == "'" else chance.choice(GAPS)) for word in words)
    assert summary(text) == summary(SAMPLE)
    lines = decode(encode(text)).lower().split("\n")
    for each in outline(text).declarations:
        assert each.name in lines[each.line - 1].split()


@pytest.mark.parametrize("seed", range(20))
def test_damaged_text_has_an_outline_within_it(seed):
    chance = random.Random(seed)
    for _ in range(10):
        words = SAMPLE.split()
        for _ in range(chance.randint(1, 8)):
            words[chance.randrange(len(words))] = chance.choice(("", "$", "\0", '"', *words))
        text = " ".join(words[: chance.randint(len(words) // 2, len(words))])
        found = outline(text)
        elements = [each for unit in found.interfaces for each in (*unit.generics, *unit.ports)]
        lists = (found.units, found.clauses, found.declarations, found.instantiations, elements)
        for constructs in (*lists, found.processes, found.calls, found.attribute_names):
            assert all(Span(0, len(text)).holds(each.span) for each in constructs)


def test_an_error_marks_only_its_statement():
    found = outline(SAMPLE.replace("f ( x )", "f ( x $ )"))
    assert [each.has_error for each in found.calls] == [True, False]
    assert len(found.instantiations) == 5


@pytest.mark.parametrize("seed", range(20))
def test_edits_keep_every_line(seed):
    chance = random.Random(seed)
    text = "".join(f"<{n}>" + chance.choice(("", "\n", "\r\n", "\r")) for n in range(60))
    cuts = [at for at in range(len(text)) if text[at] == "<" or text[at - 1] == ">"]
    cuts = sorted(chance.sample(cuts, 20))
    spans = map(Span, cuts[::2], cuts[1::2])
    edited = apply_edits(text, [Edit(span, chance.choice(("", "new"))) for span in spans])
    before, after = LINE_END.split(text), LINE_END.split(edited)
    for old, new in zip(before, after, strict=True):
        assert all(word in old for word in re.findall(r"<\d+>", new))


@pytest.mark.parametrize(
    "edits", [[insertion(1, "\n")], [Edit(Span(0, 2), ""), insertion(1, "")], [insertion(3, "x")]]
)
def test_edits_that_would_move_a_line_or_overlap_are_refused(edits):
    with pytest.raises(ValueError, match="The edit at"):
        apply_edits("ab\r\nc", edits)
