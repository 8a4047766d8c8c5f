"""A VHDL file as it was when `vcom` read it."""

import re
from dataclasses import dataclass

# Free names in VHDL-93 that VHDL-2008 reserves.
_RESERVED_SINCE_93 = {
    *("assume", "assume_guarantee", "context", "cover", "default", "fairness", "force", "inherit"),
    *("parameter", "property", "protected", "release", "restrict", "restrict_guarantee"),
    *("sequence", "strong", "vmode", "vprop", "vunit"),
}
_TOKEN = re.compile(r"""--[^\n]*|"[^"\n]*"|'.'|\\[^\\\n]*\\|\w+""")


@dataclass(frozen=True)
class Source:
    """Questa runs what was compiled, but GHDL reads the file again at every load: hence a copy."""

    # Relative to the workspace.
    origin: str
    # Decoded as Latin-1, VHDL's own character set, which keeps every byte.
    text: str
    needs_2008: bool
    compiled_ns: int


def escape_identifiers(text: str) -> str:
    """VHDL-93 source, with the names that VHDL-2008 reserves written as extended identifiers."""

    def escape(token: re.Match[str]) -> str:
        word = token[0].lower()
        return f"\\{word}\\" if word in _RESERVED_SINCE_93 else token[0]

    return _TOKEN.sub(escape, text)


def unescape_identifier(name: str) -> str:
    return name[1:-1] if name[:1] == "\\" and name[1:-1] in _RESERVED_SINCE_93 else name
