"""Assertions and reports, as a proof needs them."""

from hdl_gateway.vhdl.edits import apply_edits, insertion
from hdl_gateway.vhdl.mentions import mentions
from hdl_gateway.vhdl.pragmas import as_synthesised, translate_off_regions
from hdl_gateway.vhdl.psl import with_psl_comments_as_code
from hdl_gateway.vhdl.source import line_at, on_one_line
from hdl_gateway.vhdl.syntax import child, descendants, parse, parts
from hdl_gateway.vhdl.tokens import occurrences, tokens

_BEFORE_STATEMENT = (";", ":", "=>", "then", "else", "begin", "loop")
_CONDITIONS = {"note": None, "warning": None, "error": "false", "failure": "false"}


def reports_as_assertions(text: str) -> str:
    """Spells `report … severity error` as the assertion it is, since synthesis drops reports."""
    conditions = _report_conditions(text).items()
    return apply_edits(text, (insertion(at, f"assert {each} ") for at, each in conditions if each))


def unread_report_line(text: str) -> int | None:
    """Where a report statement stands that `reports_as_assertions` does not understand."""
    if not _may_fail_by_report(text) or not parse(code := as_synthesised(text)).root.has_error:
        return None
    found, understood = tokens(code), _report_conditions(text)
    for index in occurrences(found, "report"):
        start = found[index].span.start
        if found[index - 1].text in _BEFORE_STATEMENT and start not in understood:
            return line_at(text, start)
    return None


def hidden_assertion_lines(text: str) -> list[int]:
    """Where an assertion stands between `translate_off` and `translate_on`."""
    regions = list(translate_off_regions(text))
    return [
        line_at(text, token.span.start)
        for token in (tokens(with_psl_comments_as_code(text)) if regions else ())
        if token.text == "assert" and any(region.holds(token.span) for region in regions)
    ]


def _may_fail_by_report(text: str) -> bool:
    return {"report", "severity"} <= mentions(text).words


def _report_conditions(text: str) -> dict[int, str | None]:
    """By the offset of each report statement, what to assert; None for a mere message."""
    if not _may_fail_by_report(text):
        return {}
    syntax, found = parse(as_synthesised(text)), {}
    for node in descendants(syntax.root, ("report_statement",), skipping=("simple_expression",)):
        if (report := child(node, "report_expression")) and not node.has_error:
            given = parts(child(node, "severity_expression"))
            level = on_one_line(syntax.text_of(given[-1])) if given else "note"
            is_mild = f"std.standard.severity_level'pos({level}) < 2"
            found[report.start_byte] = _CONDITIONS.get(level.lower(), is_mild)
    return found
