"""Whether a signal is resolved, which decides what a force with no kind does.

In VHDL-2008, GHDL's run-time types do not tell std_logic_vector from std_ulogic_vector, nor signed
from u_signed. The declaration in the source does.
"""

import re
from collections.abc import Sequence

from hdl_gateway.emulator.engine.hierarchy import SelectedObject
from hdl_gateway.hdl.logic import LOGIC_VALUES
from hdl_gateway.hdl.types import Array, Enumeration, Record
from hdl_gateway.vhdl.source import bare_code

_RESOLVED = "std_logic|std_logic_vector|signed|unsigned|sfixed|ufixed"
_UNRESOLVED = r"std_ulogic|std_ulogic_vector|(?:u_|unresolved_)\w+"
_MARK = rf"\s*(?:(?P<resolved>{_RESOLVED})|{_UNRESOLVED})\b"


def is_resolved(found: SelectedObject, sources: Sequence[str]) -> bool | None:
    """None if it cannot be told, or differs from field to field."""
    kinds = [
        SelectedObject(found.node).select(found.steps[:n]).type for n in range(len(found.steps) + 1)
    ]
    while isinstance(kinds[-1], Array):
        kinds.append(kinds[-1].element)
    leaf = kinds[-1]
    if isinstance(leaf, Record):
        names = [name for name, _ in leaf.fields] if leaf is found.type else []
        fields = {is_resolved(found.select((name,)), sources) for name in names}
        return fields.pop() if len(fields) == 1 else None
    if not isinstance(leaf, Enumeration) or leaf.logic_values != LOGIC_VALUES:
        return False
    if leaf.name == "std_logic":
        return True
    if leaf.name == "std_ulogic" and not any(isinstance(kind, Array) for kind in kinds[-2:]):
        return False
    name = next(step for step in reversed(found.node.steps + found.steps) if isinstance(step, str))
    types = "|".join(re.escape(kind.name) for kind in kinds[-3:] if not isinstance(kind, Record))
    declaration = re.compile(
        rf"(?:\b{re.escape(name)}\b(?:\s*,\s*\w+)*\s*:\s*(?:(?:in|out|inout|buffer)\b)?"
        rf"|type\s+(?:{types})\s+is\s(?:\s*array\b[^;]*?\bof\b)?){_MARK}",
        re.IGNORECASE,
    )
    marks = {
        bool(match["resolved"])
        for text in sources
        for match in declaration.finditer(bare_code(text))
    }
    return marks.pop() if len(marks) == 1 else None
