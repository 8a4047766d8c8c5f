"""A condition's tree, from our grammar or from Questa's.

The emulator's agent loads this inside GHDL, so it must import neither numpy nor lark.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hdl_gateway.hdl.logic import Radix

EVENTS = ("rising_edge", "falling_edge", "changed")


@dataclass(frozen=True)
class Name:
    """A signal as typed. On the right of a comparison, it may be an enumeration literal."""

    text: str
    # The type that signed(...), unsigned(...), sfixed(...) or ufixed(...) gives it.
    cast: str = ""

    @property
    def may_be_literal(self) -> bool:
        return not self.cast and bool(re.fullmatch(r"\w+|\\[^\\]+\\", self.text))


@dataclass(frozen=True)
class Literal:
    """As typed. Its meaning depends on the type of the other side: see `read_literal`."""

    text: str
    radix: Radix | None = None


@dataclass(frozen=True)
class ExactValue:
    """A literal that is already read for the other side's type. It equals only those scalars."""

    text: str
    scalars: tuple[int | float, ...]


Operand = Name | Literal | ExactValue


@dataclass(frozen=True)
class Comparison:
    left: Name
    # One of = /= < <= > >=
    relation: str
    right: Operand


@dataclass(frozen=True)
class FunctionCall:
    # rising_edge, falling_edge, changed, is_x, or is_true for a signal that stands alone.
    function: str
    signal: Name


@dataclass(frozen=True)
class Not:
    operand: "Node"


@dataclass(frozen=True)
class And:
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Node", ...]


Node = Comparison | FunctionCall | Not | And | Or


@dataclass(frozen=True)
class Condition:
    text: str
    tree: Node

    @property
    def signals(self) -> list[str]:
        """The names, as typed, that can only be signals. See also `evaluate.other_signals`."""
        names = []
        for leaf in leaves(self.tree):
            if isinstance(leaf, FunctionCall):
                names.append(leaf.signal.text)
                continue
            names.append(leaf.left.text)
            if isinstance(leaf.right, Name) and not leaf.right.may_be_literal:
                names.append(leaf.right.text)
        return list(dict.fromkeys(names))

    @property
    def conjuncts(self) -> tuple[Node, ...]:
        """The parts that must all hold."""
        return self.tree.operands if isinstance(self.tree, And) else (self.tree,)


def leaves(node: Node) -> Iterator[Comparison | FunctionCall]:
    if isinstance(node, Comparison | FunctionCall):
        yield node
    else:
        for operand in (node.operand,) if isinstance(node, Not) else node.operands:
            yield from leaves(operand)
