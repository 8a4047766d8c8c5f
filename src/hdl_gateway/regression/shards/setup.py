"""What shards of one run have in common beside their sources, on any machine and in any folder."""

import argparse
import codecs
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from hdl_gateway.regression.project.inputs import Inputs
from hdl_gateway.regression.project.model import Model
from hdl_gateway.regression.project.paths import ProjectPaths
from hdl_gateway.regression.project.variables import for_hooks, is_of_the_run
from hdl_gateway.regression.shards import tree
from hdl_gateway.regression.shards.masking import VARIES, disagree, masked_digest
from hdl_gateway.regression.shards.tree import Tree, differing_names
from hdl_gateway.regression.worker.fingerprints import (
    CONTENT,
    LISTING,
    MODULES,
    PROGRAM,
    WRITABLE,
    digest,
)

# Of the files that a shard did not read itself.
MAX_OTHER_FILES = 10_000
MAX_OTHER_BYTES = 2**27
MAX_READ_FILE_BYTES = 2**28
MAX_NAMES = 100_000
# Below each path that a generic or an option names outside the checkout.
MAX_OUTSIDE_FILES = 1_000
# A generated file above this size is compared whole or not at all.
MAX_MASKED_BYTES = 2**20

_FOREIGN_FOLDER = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?/[^\s'\",]*/")
_FOREIGN_PATH = re.compile(rf"{_FOREIGN_FOLDER.pattern}[^\s'\",;:]*")
# Each machine makes its own.
_MADE_FOLDERS = (".git", ".hdl-gateway", "__pycache__", "site-packages", "vunit_out")
_MADE_FILES = (".cf", ".o", ".a", ".so", ".dll", ".exe", ".pyc")


class Setup(BaseModel):
    # A digest of each, by a name for people. See `masking` for those that vary.
    settings: dict[str, str] = {}
    # A digest of the project's files, by their path from the workspace.
    files: dict[str, str] = {}
    # Those of them that this shard's script or tests read.
    read: list[str] = []
    tree: Tree = Tree()
    # A digest of each variable that a hook could read. Empty for a secret.
    variables: dict[str, str] = {}
    # Those that this shard's script or hooks asked for by name.
    consulted: list[str] = []


def differences(setups: Collection[Setup]) -> list[str]:
    """A file counts only if some shard read it."""
    found = []
    for name in sorted({name for each in setups for name in each.settings}):
        if disagree(each.settings.get(name) for each in setups):
            found.append(name)
    for path in sorted({path for each in setups for path in each.read}):
        if disagree(each.files[path] for each in setups if path in each.files):
            found.append(path)
    found += differing_names([each.tree for each in setups])
    for name in sorted({name for each in setups for name in each.consulted}):
        if len({each.variables.get(name) for each in setups}) > 1:
            found.append(f"the variable {name}")
    return list(dict.fromkeys(found))


class Surveyor:
    def __init__(self, paths: ProjectPaths, build: Path, outputs: Collection[Path]) -> None:
        self._paths = paths
        self.build = build
        self._outputs = {str(path.resolve()) for path in outputs}
        self._began = time.time()
        # What each file held after each call of the run script that left it.
        self._generated: dict[str, list[bytes]] = defaultdict(list)
        home = paths.home.root
        self._root = next((each for each in (home, *home.parents) if _is_checkout(each)), home)

    def settings(
        self, model: Model, calls: Collection[Model], benches: Collection[str], simulator: str
    ) -> dict[str, str]:
        """Of `model`, leaving out the parts that differ among `calls` of the run script."""
        seen = [self._settings_of(each, benches) for each in calls]
        found = {
            "the simulator": digest(simulator),
            "VUnit's version": digest(model.vunit_version),
            "VUNIT_MCP_EXTRA_ARGS": digest(self._portable(repr(_telling(self._paths.arguments)))),
        }
        for name, pairs in self._settings_of(model, benches).items():
            values = [[value for _, value in sorted(each.get(name, ()))] for each in seen]
            if all(sorted(each) == sorted(values[0]) for each in values):
                found[name] = digest(repr(sorted(pairs)))
            else:
                found[name] = masked_digest(["\n".join(each) for each in values])
        return found

    def note_generated(self, model: Model) -> None:
        """Right after the call that gave `model`, before a test or the next call changes them."""
        outside = self._outside(model)
        paths = [*map(Path, model.inputs.generated)]
        if model.inputs.has_unseen_files:
            paths += [*self._walk(), *_below(self._paths.state / "listing"), *outside]
        sources = {file.path.resolve() for file in model.files}
        room = MAX_OTHER_BYTES
        for path in dict.fromkeys(each.resolve() for each in paths):
            if self._is_no_data(path, sources):
                continue
            with suppress(OSError):
                is_new = path.is_file() and self._is_new(path)
                if is_new and path.stat().st_size <= MAX_READ_FILE_BYTES:
                    data = self._data(path)
                    if len(data) > min(room, MAX_MASKED_BYTES):
                        data = b"\0" + digest(data).encode()
                    room -= len(data)
                    self._generated[self._label(path, outside)].append(data)

    def files(self, inputs: list[Inputs], model: Model) -> tuple[dict[str, str], list[str]]:
        """Those that were not read too: another shard may have read them, before an edit."""
        sources = {file.path.resolve() for file in model.files}
        seen = (one for each in inputs for one in each.paths if one.kind in (CONTENT, PROGRAM))
        own = {Path(one.path).resolve() for one in seen} - sources
        found = {self._paths.script: self._content(self._paths.script)}
        for path in filter(self._is_comparable, own):
            with suppress(OSError):
                if path.stat().st_size <= MAX_READ_FILE_BYTES:
                    found[path] = self._content(path)
        was_read = set(map(self._name, found))
        count, room = 0, MAX_OTHER_BYTES
        for path in self._walk():
            if (count := count + 1) > MAX_OTHER_FILES:
                break
            with suppress(OSError):
                is_new = path not in found and path not in sources and self._is_comparable(path)
                if is_new and (size := path.stat().st_size) <= room // 4:
                    found[path], room = self._content(path), room - size
        digests = {self._name(path): each for path, each in found.items() if each}
        if any(each.has_unseen_files for each in inputs):
            was_read.update(digests)

        outside = self._outside(model)
        for path, name in outside.items():
            with suppress(OSError):
                is_data = not (self._is_no_data(path, sources) or self._is_new(path))
                if is_data and (size := path.stat().st_size) <= room:
                    digests[name], room = self._content(path), room - size
        digests |= {name: _stable_digest(calls) for name, calls in self._generated.items()}
        # Not by the script: it also keeps files for editors, with each machine's paths in them.
        by_tests = {
            self._label(Path(one.path).resolve(), outside)
            for each in inputs
            for one in each.paths
            if each is not model.inputs and one.kind in (CONTENT, PROGRAM)
        }
        return digests, sorted(was_read | (by_tests & digests.keys()))

    def tree(self, inputs: list[Inputs], written: Collection[str]) -> Tree:
        sought: set[Path] = set()
        listed: dict[str, set[str]] = defaultdict(set)
        for each in inputs:
            for seen in (one for one in each.paths if one.kind not in (MODULES, WRITABLE)):
                real = Path(seen.path).resolve()
                for path in (Path(os.path.normpath(seen.path)), real):
                    sought.update([path, *path.parents])
                if seen.kind == LISTING and real.is_relative_to(self._root):
                    listed[self._name(real)].update(["*"] if seen.is_whole else each.patterns)
        return Tree(
            entries=self._entries({*written, *self._outputs}),
            sought=sorted(self._name(path) for path in sought if path.is_relative_to(self._root)),
            listed={name: sorted(patterns) for name, patterns in listed.items()},
        )

    def variables(self, inputs: list[Inputs], model: Model) -> tuple[dict[str, str], list[str]]:
        """Those that were not read too: another shard's hook may have read them."""

        def counts(name: str) -> bool:
            is_excluded = self._paths.is_excluded(str(self._paths.folder / name))
            return is_of_the_run(name) and not (name.startswith("VUNIT_") or is_excluded)

        if (values := for_hooks(model)) is None:
            return {}, []
        found = {
            name: "" if text is None else digest(name + self._portable(text))[:8]
            for name, text in values.items()
            if counts(name)
        }
        return found, sorted({name for each in inputs for name in each.variables if counts(name)})

    def relocated(self, text: str) -> str:
        """The same in any checkout."""
        for folder in (self.build, self._paths.state / "listing"):
            text = text.replace(folder.as_posix(), "output")
        for folder in (self._paths.home.root, self._root):
            text = text.replace(folder.as_posix(), ".")
        return text

    def _entries(self, written: set[str]) -> dict[str, str]:
        # One that is gone, or a folder that holds one.
        touched = {each for path in map(Path, written) for each in (path, *path.parents)}
        found = {path: tree.TOUCHED for path in touched if path.is_relative_to(self._root)}
        pending = list(dict.fromkeys([self._root, self._paths.home.root]))
        while pending:
            folder = pending.pop()
            found[folder] = tree.UNKNOWN
            with suppress(OSError):
                for path in sorted(folder.iterdir()) if len(found) < MAX_NAMES else ():
                    kind = self._kind(path)
                    if kind == tree.FOLDER and path != self._paths.home.root:
                        pending.append(path)
                    elif kind != tree.FOLDER:
                        is_touched = kind != tree.UNKNOWN and (
                            path in touched or self._is_new(path)
                        )
                        found[path] = tree.TOUCHED if is_touched else kind
                if len(found) < MAX_NAMES:
                    is_touched = folder in touched or self._is_new(folder)
                    found[folder] = tree.TOUCHED if is_touched else tree.FOLDER
        return {self._name(path): kind for path, kind in found.items()}

    def _kind(self, path: Path) -> str:
        if path.suffix in _MADE_FILES or self._is_made(path) or self._paths.is_excluded(str(path)):
            return tree.UNKNOWN
        if path.is_symlink():
            target = Path(os.path.realpath(path))
            is_inside = target.is_relative_to(self._root)
            return tree.LINK_TO + (self._name(target) if is_inside else f"/{target.name}")
        return tree.FOLDER if path.is_dir() else tree.FILE

    def _is_new(self, path: Path) -> bool:
        return self._began <= path.lstat().st_mtime <= time.time()

    def _settings_of(
        self, model: Model, benches: Collection[str]
    ) -> dict[str, list[tuple[str, str]]]:
        return {
            name: [(key, self._portable(text)) for key, text in pairs]
            for name, pairs in self._raw_settings(model, benches).items()
        }

    def _raw_settings(
        self, model: Model, benches: Collection[str]
    ) -> dict[str, list[tuple[str, str]]]:
        found = defaultdict(list)
        for test in (each for each in model.tests if each.testbench in benches):
            for generic, value in test.generics.items():
                found[f"the generic {generic} of {test.testbench}"].append((test.name, value))
            found[f"the options of {test.testbench}"].append((test.name, test.options_text))
        for file in (each for each in model.files if not each.is_builtin):
            options = f"{file.standard} {file.options_text}"
            found[f"the compile options of {file.library}"].append((file.path.name, options))
        return found

    def _outside(self, model: Model) -> dict[Path, str]:
        """The files at and below the paths that `_portable` cuts short, named by who names them.
        Their content is compared in the place of their folder."""
        tops: dict[Path, str] = {}
        settings = self._raw_settings(model, {test.testbench for test in model.tests})
        for name, pairs in sorted(settings.items()):
            texts = (self.relocated(re.sub(r"\\+", "/", text)) for _, text in sorted(pairs))
            named = dict.fromkeys(m[0] for text in texts for m in _FOREIGN_PATH.finditer(text))
            for number, path in enumerate(map(Path, named), 1):
                if path.name:
                    tops.setdefault(path, f"path {number} in {name}")
        found: dict[Path, str] = {}
        for top, name in tops.items():
            for path in [top] if os.path.isfile(top) else _below(top):  # noqa: PTH113
                inner = "the file" if path == top else path.relative_to(top).as_posix()
                found.setdefault(path.resolve(), f"{inner} at {name}")
        return found

    def _label(self, path: Path, outside: dict[Path, str]) -> str:
        """A file's name in any checkout and any call."""
        for folder in (self.build, self._paths.state / "listing"):
            if path.is_relative_to(folder):
                return f"{path.relative_to(folder).as_posix()} in the output path"
        if path.is_relative_to(self._root):
            return self._name(path)
        return outside.get(path, f"{path.name} outside the checkout")

    def _portable(self, text: str) -> str:
        """Of a path outside the project only the last name is left. A signal's path looks the
        same, but has no folder."""
        text = self.relocated(re.sub(r"\\+", "/", text))
        return _FOREIGN_FOLDER.sub(lambda m: "" if os.path.isdir(m[0]) else m[0], text)  # noqa: PTH112

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._paths.home.root)).as_posix()

    def _content(self, path: Path) -> str:
        return _stable_digest([self._data(path)])

    def _data(self, path: Path) -> bytes:
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        if b"\0" in data:
            return data
        for folder in (self.build, self._paths.state / "listing"):
            data = data.replace(os.fsencode(folder), b"output")
        return data.replace(b"\r\n", b"\n").replace(os.fsencode(self._paths.home.root), b".")

    def _is_comparable(self, path: Path) -> bool:
        if not (path.is_relative_to(self._root) and path.is_file()):
            return False
        folders = [each for each in path.parents if each.is_relative_to(self._root)][:-1]
        is_made = path.suffix in _MADE_FILES or any(map(self._is_made, [path, *folders]))
        return not (is_made or self._is_new(path) or self._paths.is_excluded(str(path)))

    def _is_no_data(self, path: Path, sources: Collection[Path]) -> bool:
        return path in sources or path.suffix in _MADE_FILES or self._paths.is_excluded(str(path))

    def _is_made(self, path: Path) -> bool:
        is_ours = path == self.build or path.name.startswith("hdl-gateway-")
        return is_ours or path.name in _MADE_FOLDERS or (path / "pyvenv.cfg").exists()

    def _walk(self) -> Iterator[Path]:
        """The workspace first."""
        home = self._paths.home.root
        for top in dict.fromkeys([home, self._root]):
            for parent, folders, names in os.walk(top):
                inner = (Path(parent, name) for name in sorted(folders))
                folders[:] = [e.name for e in inner if e != home and not self._is_made(e)]
                yield from (Path(parent, name) for name in sorted(names))


def _stable_digest(calls: list[bytes]) -> str:
    """Of what a file held after each call of the run script."""
    if calls[0].startswith(b"\x7fELF"):
        return VARIES
    if len(set(calls)) == 1:
        return digest(calls[0])
    if any(b"\0" in data for data in calls):
        return VARIES
    return masked_digest([data.decode("latin-1") for data in calls])


def _below(top: Path) -> Iterator[Path]:
    def walk() -> Iterator[Path]:
        for parent, folders, names in islice(os.walk(top), MAX_OUTSIDE_FILES):
            folders.sort()
            yield from (Path(parent, name) for name in sorted(names))

    # Reading a pipe or a device may never end.
    return filter(os.path.isfile, islice(walk(), MAX_OUTSIDE_FILES))


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists() and folder != Path.home()


def _telling(arguments: list[str]) -> list[str]:
    """Without those of VUnit's that can change no verdict."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument(
        "-p", "--num-threads", "-o", "--output-path", "-x", "--xunit-xml", nargs="?"
    )
    parser.add_argument("-v", "--verbose", "-q", "--quiet", "--no-color", action="store_true")
    parser.add_argument("--log-level", nargs="?")
    try:
        return parser.parse_known_args(arguments)[1]
    except argparse.ArgumentError:
        return arguments
