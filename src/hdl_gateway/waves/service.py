"""The questions that can be put to a waveform. Times are in femtoseconds."""

import copy
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from hdl_gateway.core.errors import GatewayError, did_you_mean, excerpt
from hdl_gateway.core.workspace import Workspace, claim, prune
from hdl_gateway.hdl.logic import Radix
from hdl_gateway.waves.pool.identity import Identity
from hdl_gateway.waves.pool.live import LiveSource
from hdl_gateway.waves.pool.messages import Question, Reply
from hdl_gateway.waves.pool.readers import Readers

# A path is trusted: one that a user typed goes through `Waves.file` first.
WaveSource = Path | LiveSource

MAX_REMEMBERED_REPLIES = 128
MAX_PICTURES = 100


class Waves:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._readers = Readers(workspace.root)
        self._replies: OrderedDict[str, Reply] = OrderedDict()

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
            raise GatewayError(
                f"There is no file {excerpt(name)}.{hint} A source is a GHW, FST or VCD file, "
                "test:NAME, live or live:TARGET."
            )
        return path

    async def signals(
        self, source: WaveSource, pattern: str = "", *, limit: int = 100, offset: int = 0
    ) -> Reply:
        return await self._ask("list_signals", source, pattern=pattern, limit=limit, offset=offset)

    async def values_at(
        self,
        source: WaveSource,
        signals: Sequence[str],
        time: int | None = None,
        *,
        radix: Radix | None = None,
    ) -> Reply:
        """With no time, at the last that the source has."""
        return await self._ask("values_at", source, signals=signals, time=time, radix=radix)

    async def table(
        self,
        source: WaveSource,
        signals: Sequence[str],
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        clock: str | None = None,
        edge: Literal["rising", "falling"] = "rising",
        condition: str | None = None,
        radix: Radix | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Reply:
        """A row for each change, or for each edge of `clock`; only those that meet `condition`."""
        return await self._ask(
            "table",
            source,
            signals=signals,
            from_time=from_time,
            to_time=to_time,
            clock=clock,
            edge=edge,
            condition=condition,
            radix=radix,
            limit=limit,
            offset=offset,
        )

    async def find(
        self,
        source: WaveSource,
        condition: str,
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        limit: int = 50,
        offset: int = 0,
    ) -> Reply:
        return await self._ask(
            "find",
            source,
            condition=condition,
            from_time=from_time,
            to_time=to_time,
            limit=limit,
            offset=offset,
        )

    async def measure(
        self,
        source: WaveSource,
        signal: str,
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        radix: Radix | None = None,
    ) -> Reply:
        return await self._ask(
            "measure_signal",
            source,
            signal=signal,
            from_time=from_time,
            to_time=to_time,
            radix=radix,
        )

    async def latency(
        self,
        source: WaveSource,
        from_condition: str,
        to_condition: str,
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        pairing: Literal["next", "in_order"] = "next",
    ) -> Reply:
        return await self._ask(
            "measure_latency",
            source,
            from_condition=from_condition,
            to_condition=to_condition,
            pairing=pairing,
            from_time=from_time,
            to_time=to_time,
        )

    async def diff(
        self,
        source: WaveSource,
        other: WaveSource,
        signals: Sequence[str] = (),
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        radix: Radix | None = None,
    ) -> Reply:
        return await self._ask(
            "diff",
            source,
            other,
            signals=signals,
            from_time=from_time,
            to_time=to_time,
            radix=radix,
        )

    async def plot(
        self,
        source: WaveSource,
        signals: Sequence[str],
        from_time: int | None = None,
        to_time: int | None = None,
        *,
        markers: Sequence[int] = (),
        radix: Radix | None = None,
        save_view: bool = False,
    ) -> Reply:
        if save_view and not isinstance(source, Path):
            raise GatewayError("A view needs a file. For a live target, use vcc_wave_add.")
        folder = self._workspace.state_dir("plots")
        prune(folder, MAX_PICTURES)
        picture = claim(folder / f"{secrets.token_hex(4)}.png")
        files = {"picture": picture}
        if save_view:
            files["view"] = claim(picture.with_suffix(".gtkw"))
        reply = await self._ask(
            "plot",
            source,
            signals=signals,
            from_time=from_time,
            to_time=to_time,
            markers=markers,
            radix=radix,
            picture=picture,
            view=files.get("view"),
        )
        return {field: self._workspace.relative(path) for field, path in files.items()} | reply

    async def _ask(self, query: str, *sources: WaveSource, **arguments: Any) -> Reply:
        paths = tuple(each if isinstance(each, Path) else None for each in sources)
        question = Question(query, paths, arguments)
        identities = [Identity.of(path) for path in paths if path]
        key = repr((question, identities))
        if key in self._replies:
            self._replies.move_to_end(key)
            return copy.deepcopy(self._replies[key])
        is_lasting = all(paths) and query != "plot" and all(map(Identity.is_settled, identities))
        reply = await self._readers.ask(question, sources)
        for field, source in zip(("target", "other_target"), sources, strict=False):
            if not isinstance(source, Path):
                reply |= {field: source.name, **source.take_news()}
        if is_lasting and all(Identity.of(each.path) == each for each in identities):
            self._replies[key] = copy.deepcopy(reply)
            if len(self._replies) > MAX_REMEMBERED_REPLIES:
                self._replies.popitem(last=False)
        return reply
