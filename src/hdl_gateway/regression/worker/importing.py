"""Stepping in when the run script imports VUnit, from wherever it does."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .callers import is_standard


def shadowed_modules(folder: str, started_with: set[str]) -> list[str]:
    """Those that only we have loaded, and that a plain run would find in the script's folder."""
    try:
        stems = {name.partition(".")[0] for name in os.listdir(folder)}  # noqa: PTH208
    except OSError:
        return []
    shadowed = {
        name
        for name in (stems & set(sys.modules)) - started_with - set(sys.builtin_module_names)
        if getattr(sys.modules[name].__spec__, "origin", None) != "frozen"
        and getattr(PathFinder.find_spec(name, [folder]), "origin", None)
        not in (None, getattr(sys.modules[name], "__file__", None))
    }
    return [name for name in sys.modules if name.partition(".")[0] in shadowed]


class VUnitFinder:
    def __init__(self) -> None:
        self.on_import: Callable[[], None] = lambda: None
        self._preloaded: dict[str, ModuleType] = {}
        self._environment = dict(os.environ)
        self._is_searching = False

    def preload(self) -> None:
        """Imports VUnit and hides it again: the script may yet choose another one."""
        before = set(sys.modules)
        with suppress(Exception):
            importlib.import_module(f"{__package__}.vunit_patches")
        for name in set(sys.modules) - before:
            path = getattr(sys.modules[name], "__file__", None)
            if name.partition(".")[0] == "vunit" or (path and not is_standard(path)):
                self._preloaded[name] = sys.modules.pop(name)
                if name.startswith(f"{__package__}."):
                    delattr(sys.modules[__package__], name.rpartition(".")[2])
        gc.freeze()

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "vunit" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_tell(module: ModuleType) -> None:
                if self._is_preloaded(spec.origin):
                    sys.modules.update(self._preloaded)
                else:
                    execute(module)
                self.on_import()

            spec.loader.exec_module = execute_and_tell
        return spec

    def _is_preloaded(self, origin: str) -> bool:
        # VUnit takes the name of GHDL's program from the environment as it is imported.
        return (
            f"{__package__}.vunit_patches" in self._preloaded
            and self._preloaded["vunit"].__file__ == origin
            and os.environ.get("GHDL") == self._environment.get("GHDL")
        )
