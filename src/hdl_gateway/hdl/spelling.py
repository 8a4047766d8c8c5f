"""How the types of an object's parts are declared, which their value types do not keep."""

from collections.abc import Mapping
from typing import NamedTuple

from hdl_gateway.hdl.paths import SignalPath, Slice
from hdl_gateway.hdl.types import ValueType, type_text

ELEMENT = ""


class Spelling(NamedTuple):
    # Empty where the value type tells all.
    text: str
    # By the names of the fields, or `ELEMENT`.
    parts: Mapping[str, "Spelling"]
    # What follows an array's bounds, if its elements take theirs from it.
    element_constraint: str = ""

    def of_part(self, steps: SignalPath, kind: ValueType) -> str:
        """`kind` is that of the part."""
        found = self
        for step in (each for each in steps if not isinstance(each, Slice)):
            found = found.parts.get(step if isinstance(step, str) else ELEMENT, _PLAIN)
        if steps and isinstance(steps[-1], Slice):
            return type_text(kind) + found.element_constraint
        return found.text or type_text(kind)


_PLAIN = Spelling("", {})
