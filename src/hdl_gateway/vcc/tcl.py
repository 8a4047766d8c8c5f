"""Tcl words and lists, without a Tcl interpreter."""

import re

from hdl_gateway.core.errors import GatewayError, excerpt

_BARE = re.compile(r"[\w./:@+()'=-]+", re.ASCII)
_BREAKS_BRACES = re.compile(r"[{}\\\x00-\x1f]")
_SPECIAL = re.compile(r'[{}\\\x00-\x20"$;#\[\]]')

_ESCAPE = re.compile(r"\\(\n[ \t]*|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-3]?[0-7]{1,2}|.)", re.S)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_GAP = re.compile(r"\s*", re.ASCII)
_BRACE = re.compile(r"\\.|[{}]", re.S)
_UNBRACED = re.compile(
    r'"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?!")(?P<bare>(?:[^\s\\]|\\\n[ \t]*|\\.?)++)', re.S | re.ASCII
)


def quote(text: str) -> str:
    """One word whose value is `text`: nothing in it is substituted or run.

    >>> quote("100 ns"), quote("[exit]"), quote("a{")
    ('{100 ns}', '{[exit]}', 'a\\\\173')
    """
    if _BARE.fullmatch(text):
        return text
    if not _BREAKS_BRACES.search(text):
        return f"{{{text}}}"
    # Octal leaves no brace at all, so the word survives however a host unwraps the frame.
    return _SPECIAL.sub(lambda match: f"\\{ord(match[0]):03o}", text)


def command(*words: str) -> str:
    return " ".join(map(quote, words))


def split_list(text: str) -> list[str]:
    """The items of a Tcl list.

    >>> split_list("{8 ns} {0   } .tb")
    ['8 ns', '0   ', '.tb']
    """
    items = []
    position = _after_gap(text, 0)
    while position < len(text):
        if text[position] == "{":
            end = _after_group(text, position)
            items.append(text[position + 1 : end - 1])
        elif word := _UNBRACED.match(text, position):
            end = word.end()
            items.append(_ESCAPE.sub(_unescape, word["bare"] or word["quoted"]))
        else:
            raise _not_a_list(text)
        position = _after_gap(text, end)
        if position == end < len(text):
            raise _not_a_list(text)
    return items


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    assert gap
    return gap.end()


def _after_group(text: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.end()
    raise _not_a_list(text)


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] == "\n":
        return " "
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return chr(int(escape[1:], 16)) if escape[1:] else _CONTROLS.get(escape, escape)


def _not_a_list(text: str) -> GatewayError:
    return GatewayError(f"Expected a Tcl list, but got {excerpt(text)!r}.")
