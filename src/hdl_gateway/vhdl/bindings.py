"""What configuration specifications and declarations bind components to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from hdl_gateway.vhdl.outline import Instantiation, InstantiationKind, Outline
from hdl_gateway.vhdl.syntax import child, descendants, parts

if TYPE_CHECKING:
    from tree_sitter import Node


class EntityAspect(NamedTuple):
    kind: InstantiationKind
    # Empty for `open`.
    name: tuple[str, ...]


class ComponentBinding(NamedTuple):
    component: str
    # Or `all`, or `others`.
    labels: frozenset[str]
    # Those of the same region that `others` leaves out.
    named_beside: frozenset[str]
    aspect: EntityAspect

    def covers(self, instance: Instantiation) -> bool:
        is_other = "others" in self.labels and instance.label not in self.named_beside
        is_listed = is_other or not self.labels.isdisjoint((instance.label, "all"))
        return is_listed and instance.name[-1:] == (self.component,)


class ConfiguredRegion(NamedTuple):
    # As the configuration spells it, perhaps after a library.
    entity: tuple[str, ...]
    # The architecture's name, then the labels of blocks and generates.
    path: tuple[str, ...]


def specified_binding(outline: Outline, instance: Instantiation) -> EntityAspect | None:
    """What a `for … use` in the same region binds a component to."""
    statement = outline.syntax.root.descendant_for_byte_range(*instance.span)
    region = statement and statement.parent and statement.parent.parent
    declared = [each for head in parts(region) for each in parts(head)]
    found = _bindings(outline, [n for n in declared if n.type == "configuration_specification"])
    return next((each.aspect for each in found if each.covers(instance)), None)


def configured_bindings(outline: Outline) -> Iterator[tuple[ConfiguredRegion, ComponentBinding]]:
    """Those of the file's configuration declarations, at every depth."""
    kinds = ("configuration_declaration",)
    for node in descendants(outline.syntax.root, kinds, skipping=("architecture_definition",)):
        waiting = [(ConfiguredRegion(outline.dotted(child(node, "name")), ()), node)]
        while waiting:
            outer, holder = waiting.pop()
            for block in (each for each in parts(holder) if each.type == "block_configuration"):
                step = outline.dotted(child(block, "name"))[:1]
                region = ConfiguredRegion(outer.entity, outer.path + step)
                items = [each for each in parts(block) if each.type == "component_configuration"]
                yield from ((region, each) for each in _bindings(outline, items))
                waiting.append((region, block))
                waiting += ((ConfiguredRegion(_entity(outline, n), ()), n) for n in items)


def _bindings(outline: Outline, nodes: list["Node"]) -> Iterator[ComponentBinding]:
    listed = [parts(child(_specification(node), "instantiation_list")) for node in nodes]
    labels = [frozenset(map(outline.syntax.identifier, each)) for each in listed]
    named = frozenset[str]().union(*labels)
    for node, own in zip(nodes, labels, strict=True):
        if (aspect := _aspect(node)) and (component := _component(outline, node)):
            kind: InstantiationKind = (
                "configuration" if child(aspect, "configuration") else "entity"
            )
            bound = EntityAspect(kind, outline.dotted(child(aspect, "name")))
            yield ComponentBinding(component[-1], own, named, bound)


def _entity(outline: Outline, node: "Node") -> tuple[str, ...]:
    return outline.dotted(child(_aspect(node), "name")) or _component(outline, node)[-1:]


def _component(outline: Outline, node: "Node") -> tuple[str, ...]:
    return outline.dotted(child(_specification(node), "name"))


def _specification(node: "Node") -> "Node | None":
    return child(node, "component_specification")


def _aspect(node: "Node") -> "Node | None":
    return child(child(node, "binding_indication"), "entity_aspect")
