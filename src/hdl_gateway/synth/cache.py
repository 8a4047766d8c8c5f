"""Replies and their files, kept under a digest of all that they depend on."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from hdl_gateway import __version__
from hdl_gateway.core.jobs import Reply
from hdl_gateway.core.workspace import Workspace, claim, prune

# Raise it when a change alters any reply.
FORMAT = 1
MAX_ENTRIES = 200
# Reply fields that name a file.
_FILE_FIELDS = ("picture", "counterexample")


class Entry:
    def __init__(self, workspace: Workspace, inputs: Iterable[object]) -> None:
        digest = hashlib.sha256(f"{FORMAT} {__version__}".encode())
        for each in inputs:
            text = str(each).encode(errors="surrogatepass")
            digest.update(b"%d:%b" % (len(text), text))
        self._workspace = workspace
        self._folder = workspace.state_dir("synth") / digest.hexdigest()[:32]

    def load(self) -> Reply | None:
        try:
            reply: Reply = json.loads((self._folder / "reply.json").read_bytes())
            claim(self._folder)
        except (OSError, ValueError):
            return None
        files = [self._folder / reply[field] for field in _FILE_FIELDS if field in reply]
        return self._located(reply) if all(map(Path.is_file, files)) else None

    def store(self, reply: Reply, made_in: Path) -> Reply:
        """Takes the files that the reply names from `made_in`, and points the reply to them."""
        claim(self._folder).mkdir(exist_ok=True)
        names = [reply[field] for field in _FILE_FIELDS if field in reply]
        (made_in / "reply.json").write_text(json.dumps(reply))
        # Each file appears whole, and the reply last, for another gateway that is reading.
        with TemporaryDirectory(dir=self._folder) as draft:
            for name in [*names, "reply.json"]:
                copyfile(made_in / name, Path(draft, name)).replace(self._folder / name)
        prune(self._folder.parent, MAX_ENTRIES)
        return self._located(reply)

    def _located(self, reply: Reply) -> Reply:
        relative = self._workspace.relative
        return reply | {f: relative(self._folder / reply[f]) for f in _FILE_FIELDS if f in reply}
