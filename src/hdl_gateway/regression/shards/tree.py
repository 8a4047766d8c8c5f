"""The names in a shard's checkout, so that a merge can look up what another shard looked for."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import PurePosixPath

from pydantic import BaseModel

FILE, FOLDER, LINK_TO = "file", "folder", "link to "
# The run has made or changed it. Of a folder, the entries still count.
TOUCHED = ""
# Neither it nor anything below it can be compared.
UNKNOWN = "?"
_MISSING = "missing"


class Tree(BaseModel):
    # What each path from the workspace is.
    entries: dict[str, str] = {}
    # Paths that this shard's script or tests opened or asked about, be it in vain.
    sought: list[str] = []
    # Folders that they listed, with patterns for the names that they could have noticed.
    listed: dict[str, list[str]] = {}

    def kind_of(self, name: str) -> str:
        if name in self.entries:
            return self.entries[name]
        path = PurePosixPath(name)
        if path.name in ("", ".."):
            return UNKNOWN
        above = self.kind_of(str(path.parent))
        return UNKNOWN if above == UNKNOWN or above.startswith(LINK_TO) else _MISSING


def differing_names(trees: Collection[Tree]) -> Iterator[str]:
    names = {name for tree in trees for name in tree.sought}
    patterns = defaultdict(set)
    for folder, each in (item for tree in trees for item in tree.listed.items()):
        patterns[folder].update(each)
    for name in {name for tree in trees for name in tree.entries}:
        folder, _, last = name.rpartition("/")
        if last != ".." and any(fnmatch(last, each) for each in patterns.get(folder or ".", ())):
            names.add(name)
    for name in sorted(names):
        kinds = {tree.kind_of(name) for tree in trees} - {UNKNOWN}
        if len(kinds) > 1 and TOUCHED not in kinds:
            yield name
