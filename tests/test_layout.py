"""Rules of the layout that import-linter cannot state."""

import ast
from collections import defaultdict
from importlib import import_module

from hdl_gateway.core.bundled import PACKAGE

MODULES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text())
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imported_by(tree):
    """Each of our modules and packages, as the steps to it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("hdl_gateway."):
            steps = tuple(node.module.split(".")[1:])
            is_module = steps in MODULES
            yield from (steps if is_module else (*steps, name.name) for name in node.names)


def is_exported(steps):
    packages = (".".join(("hdl_gateway", *steps[:depth])) for depth in range(1, len(steps)))
    names = zip(packages, steps[1:], strict=True)
    return all(name in getattr(import_module(package), "__all__", ()) for package, name in names)


def test_a_package_uses_only_what_the_others_export():
    private = {
        ".".join(steps)
        for own, tree in MODULES.items()
        for steps in imported_by(tree)
        if steps[0] != own[0] and steps in MODULES and not is_exported(steps)
    }
    assert private == set()


def test_each_package_says_what_it_holds_and_exports_what_is_there():
    for steps, tree in MODULES.items():
        if steps[-1] == "__init__" and steps[:-1]:
            package = import_module(".".join(("hdl_gateway", *steps[:-1])))
            assert ast.get_docstring(tree), steps
            for name in package.__all__:
                is_there = {(*steps[:-1], name), (*steps[:-1], name, "__init__")} & MODULES.keys()
                assert is_there or hasattr(package, name), (steps, name)


def test_no_two_packages_define_a_class_of_one_name():
    homes = defaultdict(set)
    for steps, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].add(steps[0])
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
