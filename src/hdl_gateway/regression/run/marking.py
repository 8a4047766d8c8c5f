"""Edits that make each of VUnit's checks tell its own line when it fails."""

from collections.abc import Collection

from hdl_gateway.vhdl.edits import apply_edits, insertion
from hdl_gateway.vhdl.outline import ProcedureCall, outline

_KINDS = (
    *("true", "false", "failed", "equal", "match", "relation", "implication", "stable", "next"),
    *("sequence", "not_unknown", "one_hot", "zero_one_hot"),
)
_STEMS = ("check", "error", "failure")
_CHECKS = {*_STEMS, "error_if", "failure_if", *(f"check_{kind}" for kind in _KINDS)}


def checks_in(text: str) -> list[ProcedureCall]:
    """The calls that can take a line, and have none."""
    lowered = text.lower()
    # Saves parsing most of a design.
    if not any(stem in lowered for stem in _STEMS):
        return []
    return [
        call
        for call in outline(text).calls
        if call.name
        and call.name[-1] in _CHECKS
        and call.arguments
        and not call.has_error
        and {"line_num", "file_name"}.isdisjoint(call.formals)
    ]


def mark_checks(text: str, tag: str, skipped_lines: Collection[int] = ()) -> str:
    """Gives each call of a check its line and `tag` as arguments. No line moves."""
    edits = []
    for call in checks_in(text):
        assert call.arguments
        end = call.arguments.end
        lines = range(call.line, outline(text).syntax.line_at(end) + 1)
        if not any(line in skipped_lines for line in lines):
            edits.append(insertion(end, f', line_num => {call.line}, file_name => "{tag}"'))
    return apply_edits(text, edits)
