"""The syntax tree of a text, from tree-sitter. Comments and PSL are not in it.

Any text gives a tree. What the grammar rejects (mistakes, and a little valid VHDL) becomes an
error node, and the rest is read as usual. A node with `has_error` must never be rewritten.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from hdl_gateway.vhdl.psl import psl_spans
from hdl_gateway.vhdl.source import LINE_END, Span, blanked, without_comments

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The parser reads UTF-8. Given one ASCII byte for each character, its offsets are the text's.
# No reserved word has a `j`.
_AS_ASCII = bytes.maketrans(
    b"\r\v\f\0\xa0" + bytes(range(0x80, 0xA0)) + bytes(range(0xA1, 0x100)),
    b"\n\n\n  " + b"j" * 0x7F,
)


class Syntax:
    def __init__(self, text: str) -> None:
        self.text = text
        code = without_comments(text)
        self.root = _tree(code)
        # The grammar would take the statements that follow PSL for a part of the error.
        self.psl = list(psl_spans(code)) if self.root.has_error else []
        if self.psl:
            self.root = _tree(blanked(code, self.psl))

    def span(self, node: "Node") -> Span:
        return Span(node.start_byte, node.end_byte)

    def text_of(self, node: "Node") -> str:
        return self.text[node.start_byte : node.end_byte]

    def identifier(self, node: "Node") -> str:
        """In lower case, unless it is an extended identifier or a character."""
        text = self.text_of(node)
        return text if text[:1] in "\\'" else text.lower()

    def line(self, node: "Node") -> int:
        return self.line_at(node.start_byte)

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.text))]


@lru_cache(maxsize=128)
def parse(text: str) -> Syntax:
    return Syntax(text)


def descendants(
    node: "Node", kinds: Collection[str], *, skipping: Collection[str] = ()
) -> Iterator["Node"]:
    """The nodes of these kinds below a node, in the text's order, and none within `skipping`."""
    waiting = node.named_children[::-1]
    while waiting:
        each = waiting.pop()
        kind = each.type
        if kind in kinds:
            yield each
        if kind not in skipping:
            waiting += each.named_children[::-1]


def ancestors(node: "Node") -> Iterator["Node"]:
    """From the nearest outwards."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def child(node: "Node | None", *kinds: str) -> "Node | None":
    """The first child of one of these kinds. Of no node there is none, so that calls can nest."""
    return next((each for each in node.children if each.type in kinds), None) if node else None


def parts(node: "Node | None") -> list["Node"]:
    """The children that are no reserved word, punctuation or error."""
    children = node.named_children if node else []
    return [each for each in children if not each.is_error]


def _tree(code: str) -> "Node":
    from tree_sitter import Parser

    content = code.encode("latin-1", "replace").translate(_AS_ASCII)
    return Parser(_language()).parse(content).root_node


@cache
def _language() -> "Language":
    import tree_sitter_vhdl
    from tree_sitter import Language

    return Language(tree_sitter_vhdl.language())
