"""The examples in docstrings are true."""

import doctest
from importlib import import_module

import pytest

from hdl_gateway.core.bundled import PACKAGE

MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if any(line.lstrip().startswith(">>> ") for line in path.read_text().splitlines())
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_of_a_module(name):
    failed, attempted = doctest.testmod(import_module(name))
    assert (failed, attempted > 0) == (0, True)
