"""Putting questions to waveforms, from the gateway's process."""

from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from hdl_gateway.core.errors import NotFoundError, did_you_mean, excerpt
from hdl_gateway.core.replies import as_data
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.waves.answers import Answer
from hdl_gateway.waves.pool.identity import FileIdentity
from hdl_gateway.waves.pool.live import LiveSource
from hdl_gateway.waves.pool.readers import ReaderPool
from hdl_gateway.waves.questions import Question

# A path is trusted: one that a user typed goes through `Waves.file` first.
WaveSource = Path | LiveSource

MAX_REMEMBERED_ANSWERS = 128

_A = TypeVar("_A", bound=Answer)


class Waves:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._readers = ReaderPool(workspace.root)
        self._answers: OrderedDict[tuple[Question[Answer], tuple[FileIdentity, ...]], Any] = (
            OrderedDict()
        )

    def warm_up(self) -> None:
        """Starts a reader in the background, so that the first question does not wait for it."""
        self._readers.warm_up()

    async def aclose(self) -> None:
        await self._readers.aclose()

    def file(self, name: str) -> Path:
        path = self._workspace.resolve(name)
        if not path.exists():
            files = (
                each
                for each in path.parent.glob("*")
                if each.suffix.lower() in (".ghw", ".fst", ".vcd")
            )
            hint = did_you_mean(name, map(self._workspace.relative, files))
            raise NotFoundError(
                f"There is no file {excerpt(name)}.{hint} A source is a GHW, FST or VCD file, "
                "test:NAME, live or live:TARGET."
            )
        return path

    async def ask(self, question: Question[_A], *sources: WaveSource) -> _A:
        identities = tuple(FileIdentity.of(each) for each in sources if isinstance(each, Path))
        if not question.is_remembered or len(identities) < len(sources):
            return _with_targets(await self._readers.ask(question, sources), sources)
        if (key := (question, identities)) in self._answers:
            self._answers.move_to_end(key)
            answer: _A = self._answers[key]
            return answer
        are_settled = all(map(FileIdentity.is_settled, identities))
        answer = await self._readers.ask(question, sources)
        if are_settled and all(FileIdentity.of(each.path) == each for each in identities):
            self._answers[key] = answer
            if len(self._answers) > MAX_REMEMBERED_ANSWERS:
                self._answers.popitem(last=False)
        return answer


def _with_targets(answer: _A, sources: tuple[WaveSource, ...]) -> _A:
    for field, source in zip(("target", "other_target"), sources, strict=False):
        if not isinstance(source, Path):
            told: dict[str, Any] = {field: source.name, **as_data(source.take_notices())}
            answer = replace(answer, **told)
    return answer
