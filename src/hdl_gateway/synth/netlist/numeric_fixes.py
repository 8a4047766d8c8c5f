"""Stand-ins for the functions of numeric_std that GHDL 5 synthesises otherwise than it simulates.

    resize(signed)         drops the sign when it narrows
    vector < integer, …    cuts the integer to the vector's width: on four bits, `u < 16` is false
    vector * integer       does not cut the integer, as it should
    rotate_left, …         is wrong for a count that is not below the length
    unsigned sra           shifts in the top bit

For a proof, each `use ieee.numeric_std.all` takes these from our package and the rest from IEEE's.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from hdl_gateway.vhdl.edits import Edit, apply_edits, insertion
from hdl_gateway.vhdl.source import Span
from hdl_gateway.vhdl.tokens import Token, occurrences, texts, tokens

LIBRARY = "hdl_gateway"
_OURS, _IEEES = f"{LIBRARY}.numeric_fixes", "ieee.numeric_std"

_KEPT_93 = """unsigned signed "abs" "-" "+" "/" "rem" "mod" "&" "not" "and" "or" "nand" "nor" "xor"
    "xnor" "sll" "srl" shift_left shift_right to_integer to_unsigned to_signed std_match to_01"""
_KEPT_08 = """unresolved_unsigned unresolved_signed u_unsigned u_signed "sla" find_leftmost
    find_rightmost minimum maximum to_x01 to_x01z to_ux01 is_x to_string to_bstring to_ostring
    to_hstring to_binary_string to_octal_string to_hex_string read write bread bwrite oread owrite
    hread hwrite binary_read binary_write octal_read octal_write hex_read hex_write
    "?=" "?/=" "?<" "?<=" "?>" "?>=" """
_RELATIONS = ("=", "/=", "<", "<=", ">", ">=")
_FIXED_BY_NAME = ("resize", "rotate_left", "rotate_right")


def with_numeric_fixes(text: str, standard: str) -> str:
    """The source with our package in use. Every line keeps its number."""
    kept = f"{_KEPT_93} {_KEPT_08 * _is_modern(standard)}".split()
    everything = ", ".join([*(f"{_IEEES}.{name}" for name in kept), f"{_OURS}.all"])
    return apply_edits(text, _edits(tokens(text), everything))


def _edits(found: Sequence[Token], everything: str) -> Iterator[Edit]:
    """By tokens, since a mention in PSL or in what the grammar rejects must not be missed."""

    def span(first: int, last: int) -> Span:
        return Span(found[first].span.start, found[last].span.end)

    for at in occurrences(found, "library"):
        if "ieee" in takewhile(";".__ne__, (found[n].text for n in range(at, len(found)))):
            yield insertion(found[at].span.end, f" {LIBRARY},")
    for at in occurrences(found, "context", "ieee", ".", "ieee_std_context"):
        yield Edit(span(at, at + 3), f"use ieee.std_logic_1164.all, {everything}")
    for at in occurrences(found, "numeric_std", "."):
        library, dot, _, _, name = texts(found, at - 2, 5)
        if name in ("all", *_FIXED_BY_NAME) and (dot != "." or library == "ieee"):
            new = everything if name == "all" else f"{_OURS}.{name}"
            yield Edit(span(at - 2 * (dot == "."), at + 2), new)


def package_text(standard: str) -> str:
    members = [each for kind in ("unsigned", "signed") for each in _members(kind, standard)]
    declarations = "\n".join(f"{head};" for head, _ in members)
    bodies = "\n".join(f"{head} is {body} end;" for head, body in members if body)
    return (
        "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
        f"package numeric_fixes is\n{declarations}\nend;\n"
        f"package body numeric_fixes is\n{bodies}\nend;\n"
    )


def _is_modern(standard: str) -> bool:
    return standard in ("08", "19")


def _members(kind: str, standard: str) -> Iterator[tuple[str, str]]:
    """Each function's head and body. One that GHDL has right is an alias, with no body."""
    is_modern, is_signed = _is_modern(standard), kind == "signed"
    vector = f"unresolved_{kind}" if is_modern else kind
    number = "integer" if is_signed else "natural"

    def alias(name: str, right: str, result: str) -> tuple[str, str]:
        return f"alias {name} is {_IEEES}.{name} [{vector}, {right} return {result}]", ""

    def function(name: str, right: str, body: str) -> tuple[str, str]:
        return f"function {name} ({right}) return {vector}", body

    def with_number(name: str, result: str, width: str) -> Iterator[tuple[str, str]]:
        yield alias(name, vector, result)
        for first, second in (("l", "r"), ("r", "l")):
            types = {first: vector, second: number}
            values = {first: first, second: f"to_{kind}({second}, {width.format(first)})"}
            yield (
                f"function {name} (l : {types['l']}; r : {types['r']}) return {result}",
                f"begin return {_IEEES}.{name}({values['l']}, {values['r']});",
            )

    for relation in _RELATIONS:
        yield from with_number(f'"{relation}"', "boolean", "32")
    yield from with_number('"*"', vector, "{}'length")

    counted = f"arg : {vector}; count : "
    for name, operator, there, back in (
        ("rotate_left", '"rol"', "shift_left", "shift_right"),
        ("rotate_right", '"ror"', "shift_right", "shift_left"),
    ):
        body = (
            "variable n : natural range 0 to arg'length; begin if arg'length = 0 then return arg; "
            f"end if; n := count mod arg'length; return {vector}({there}(unsigned(arg), n) "
            f"or {back}(unsigned(arg), arg'length - n));"
        )
        yield function(name, f"{counted}natural", body)
        yield function(operator, f"{counted}integer", body)

    if is_modern and is_signed:
        yield alias('"sra"', "integer", vector)
    elif is_modern:
        yield function('"sra"', f"{counted}integer", "begin return arg srl count;")

    if is_signed:
        yield function(
            "resize",
            f"arg : {vector}; new_size : natural",
            f"variable result : {vector}(new_size - 1 downto 0); "
            f"begin result := {_IEEES}.resize(arg, new_size); "
            "if 0 < new_size and new_size < arg'length then "
            "result(new_size - 1) := arg(arg'left); end if; return result;",
        )
    else:
        yield alias("resize", "natural", vector)
    if is_modern:
        body = "begin return resize(arg, size_res'length);"
        yield function("resize", f"arg, size_res : {vector}", body)
