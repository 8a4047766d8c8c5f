"""Composite values as Tcl lists, and types as `describe` words them."""

from hdl_gateway.core.errors import GatewayError, excerpt
from hdl_gateway.ghdl.runtime.model import Scalars
from hdl_gateway.hdl.types import (
    Array,
    Enumeration,
    Integer,
    Real,
    Record,
    ValueType,
    is_string,
    parts_of,
    type_text,
)
from hdl_gateway.hdl.values.questa import Style, read_word
from hdl_gateway.vcc.tcl import split_list


def parse_value(kind: ValueType, text: str, style: Style) -> Scalars:
    """The scalars of a literal. One that does not fit the type exactly is refused."""
    if not isinstance(kind, Array | Record) or (isinstance(kind, Array) and kind.logic_values):
        return read_word(kind, text, style)
    word, parts = text.strip(), parts_of(kind)
    if is_string(kind):
        items = list(text[1:-1] if len(text) == len(parts) + 2 and text[0] == '"' else text)
    elif word[:1] + word[-1:] == "()" and "(" not in word[1:]:
        items = word[1:-1].split(",")
    else:
        items = split_list(word)
    if len(items) != len(parts):
        raise GatewayError(
            f"{type_text(kind)} has {len(parts)} parts, but {excerpt(text)!r} has {len(items)}."
        )
    pairs = zip(parts, items, strict=True)
    return [scalar for part, item in pairs for scalar in parse_value(part, item, style)]


def describe(kind: ValueType, indent: str = "") -> str:
    """Prose in the shape that scripts take apart."""
    inner = indent + "  "
    if isinstance(kind, Array):
        element = describe(kind.element, inner)
        return f"Array{kind.bounds} [length {len(kind.indices)}] of\n{inner}{element}"
    if isinstance(kind, Record):
        fields = (
            f'\n{inner}Element #{number} "{name}": {describe(field, inner)}'
            for number, (name, field) in enumerate(kind.fields, 1)
        )
        return f"Record [{len(kind.fields)} elements]{''.join(fields)}"
    if isinstance(kind, Enumeration):
        return f"VHDL enumeration {kind.name} ({', '.join(kind.literals)})"
    if isinstance(kind, Integer):
        return f"VHDL integer {kind.name} (range {kind.low} to {kind.high})"
    return f"VHDL {'real' if isinstance(kind, Real) else 'physical'} {kind.name}"
