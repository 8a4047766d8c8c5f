"""The fields of replies as Markdown, from their dataclasses and the comments in them."""

import ast
import dataclasses
import inspect
import sys
import types
import typing
from functools import cache
from pathlib import PurePath
from textwrap import dedent

from hdl_gateway.hdl.time import Time

NAMES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    Time: "time",
    typing.Any: "any",
}


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def kinds_of(handler) -> list[type]:
    """The dataclasses that a tool may return."""
    found = members(hints_of(handler)["return"])
    kinds = [each for each in found if each is not object]
    if untyped := [each for each in kinds if not is_record(each)]:
        raise TypeError(f"{handler.__name__} returns {untyped[0]}, which is no dataclass.")
    return kinds


def hints_of(owner) -> dict:
    return typing.get_type_hints(owner, namespace_of(owner.__module__))


@cache
def namespace_of(module_name: str) -> dict:
    """With what the module imports only for type checking."""
    module = sys.modules[module_name]
    namespace = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(node.body, []), module_name, "exec"), namespace)
    return namespace


def members(hint) -> tuple:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)


def is_record(hint) -> bool:
    return dataclasses.is_dataclass(typing.get_origin(hint) or hint)


def comments_of(kind: type) -> dict[str, str]:
    """Those that stand just above its fields, or its bases'."""
    found = {}
    for owner in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        source = dedent(inspect.getsource(owner))
        lines = [line.strip() for line in source.split("\n")]
        for node in ast.parse(source).body[0].body:
            if isinstance(node, ast.AnnAssign):
                first = last = node.lineno - 1
                while lines[first - 1].startswith("#"):
                    first -= 1
                found[node.target.id] = " ".join(line[2:] for line in lines[first:last])
    return found


class Tables:
    def __init__(self) -> None:
        # The dataclasses that fields hold, each to be listed once.
        self.parts: dict[str, type] = {}

    def table(self, kind: type) -> list[str]:
        return [row("Reply field", "Type", "Meaning"), row(*["---"] * 3), *self._rows(kind)]

    def all_parts(self) -> list[str]:
        tables: dict[str, list[str]] = {}
        while left := self.parts.keys() - tables.keys():
            tables |= {name: self.table(self.parts[name]) for name in left}
        return [line for name in sorted(tables) for line in ("", f"### {name}", "", *tables[name])]

    def _rows(self, kind: type, *, is_optional: bool = False) -> list[str]:
        kind = typing.get_origin(kind) or kind
        hints, comments, rows = typing.get_type_hints(kind), comments_of(kind), []
        for field in dataclasses.fields(kind):
            given = [each for each in members(hints[field.name]) if each is not types.NoneType]
            may_be_none = len(given) < len(members(hints[field.name]))
            if "inline" in field.metadata:
                for each in given:
                    rows += self._rows(each, is_optional=is_optional or may_be_none or given[1:])
                continue
            is_nullable = "nullable" in field.metadata
            text = " or ".join([*map(self._type, given), *["null"] * is_nullable])
            mark = "?" if is_optional or (may_be_none and not is_nullable) else ""
            rows.append(row(f"`{field.name}`{mark}", text, comments[field.name]))
        return rows

    def _type(self, hint) -> str:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if len(found := members(hint)) > 1:
            return " or ".join("null" if h is types.NoneType else self._type(h) for h in found)
        if origin is typing.Literal:
            return ", ".join(
                f"`{str(each).lower() if isinstance(each, bool) else each}`" for each in arguments
            )
        if is_record(hint):
            kind = origin or hint
            if self.parts.setdefault(kind.__name__, kind) is not kind:
                raise TypeError(f"Two parts of replies are called {kind.__name__}.")
            return f"[{kind.__name__}](#{kind.__name__.lower()})"
        if typing.is_typeddict(hint):
            return "{" + ", ".join(f"`{name}`" for name in hint.__annotations__) + "}"
        if origin is dict:
            return f"names, each with {self._type(arguments[1])}"
        if origin:
            return f"list of {self._type(arguments[0])}"
        if isinstance(hint, type) and issubclass(hint, PurePath):
            return "path"
        return "string" if hasattr(hint, "as_text") and hint not in NAMES else NAMES[hint]
