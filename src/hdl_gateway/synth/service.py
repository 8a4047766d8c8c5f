"""The four synthesis tools, as cached jobs with limits."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.jobs import OnProgress, Progress, Reply, ignore_progress
from hdl_gateway.core.workspace import Workspace
from hdl_gateway.design.request import DesignRequest, DesignSources, load_design
from hdl_gateway.ghdl.installation import find_ghdl
from hdl_gateway.synth.cache import Entry
from hdl_gateway.synth.check import rules
from hdl_gateway.synth.estimate import resources, schematic
from hdl_gateway.synth.netlist.declarations import Scopes
from hdl_gateway.synth.netlist.frontend import MATCHING_CASE, Frontend
from hdl_gateway.synth.netlist.gates import Module, flatten
from hdl_gateway.synth.prove import proof
from hdl_gateway.synth.scratch import Scratch
from hdl_gateway.synth.settings import SynthSettings
from hdl_gateway.toolchain.yosys import find_yosys

MAX_INSTANCES = 60

_A = TypeVar("_A")
_B = TypeVar("_B")


@dataclass(frozen=True)
class _Checked:
    findings: list[rules.Finding]
    # Both None if GHDL rejected the design.
    top: Module | None
    flat: Module | None

    def require_hardware(self, purpose: str) -> tuple[Module, Module]:
        """Missing drivers pass: such a signal costs nothing, and is free in a proof."""
        errors = [each for each in self.findings if each.severity == "error"]
        faults = [each for each in errors if each.kind != "missing_driver"]
        faults += [each for each in self.findings if each.message == MATCHING_CASE]
        if faults or not (self.top and self.flat):
            raise _refusal(purpose, self.findings, (faults or errors)[0])
        return self.top, self.flat


class Synthesis:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = SynthSettings.load()
        # Each job may take its whole memory limit, so further ones wait.
        self._slots = asyncio.Semaphore(max(os.cpu_count() or 1, 2))

    async def aclose(self) -> None:
        """Nothing outlives a job."""

    async def check(self, request: DesignRequest, progress: OnProgress = ignore_progress) -> Reply:
        async def work(frontend: Frontend) -> Reply:
            summary = rules.summarise((await _checked(frontend)).findings)
            return {"passed": not summary["errors"], **summary}

        return await self._job(request, ["check"], work, progress)

    async def resources(
        self,
        request: DesignRequest,
        family: str = "generic",
        keep_hierarchy: bool = False,
        progress: OnProgress = ignore_progress,
    ) -> Reply:
        async def work(frontend: Frontend) -> Reply:
            checked, verilog = await _both(_checked(frontend), frontend.verilog())
            top, _ = checked.require_hardware("Nothing was counted")
            progress(Progress(1, 2, f"Yosys is mapping to {family}"))
            mapping = resources.map_design(
                top, verilog, family, frontend.scratch, flatten=not keep_hierarchy
            )
            mapped, scopes = await _both(mapping, Scopes.of(top, frontend))
            return {
                **resources.counts(mapped.cells),
                "logic_depth": mapped.logic_depth,
                "family": family,
                "estimate": f"Estimates by Yosys {yosys.version}, before place and route. A "
                "vendor's tool will differ.",
                "cells": dict(sorted(mapped.cells.items())),
                **_instances(mapped, scopes),
                **rules.summarise(checked.findings),
            }

        yosys = await asyncio.to_thread(find_yosys)
        question = ["resources", family, keep_hierarchy, yosys.banner]
        return await self._job(request, question, work, progress)

    async def prove(
        self, request: DesignRequest, depth: int = 20, progress: OnProgress = ignore_progress
    ) -> Reply:
        async def work(frontend: Frontend) -> Reply:
            _, flat = (await _checked(frontend)).require_hardware("Nothing was proved")
            progress(Progress(1, 2, f"Yosys is proving to depth {depth}"))
            return await proof.prove(flat, frontend, depth)

        yosys = await asyncio.to_thread(find_yosys)
        return await self._job(request, ["prove", depth, yosys.banner], work, progress, formal=True)

    async def schematic(
        self, request: DesignRequest, instance: str = "", progress: OnProgress = ignore_progress
    ) -> Reply:
        async def work(frontend: Frontend) -> Reply:
            made = await frontend.netlist()
            if not made.top:
                findings = rules.from_messages(made.messages, None, frontend.design)
                first = next(each for each in findings if each.severity == "error")
                raise _refusal("Nothing was drawn", findings, first)
            scopes, scratch = await Scopes.of(made.top, frontend), frontend.scratch
            return await schematic.draw(made.top, instance, scopes, scratch)

        graphviz = schematic.find_dot().stat().st_mtime_ns
        return await self._job(request, ["schematic", instance, graphviz], work, progress)

    async def _job(
        self,
        request: DesignRequest,
        question: list[object],
        work: Callable[[Frontend], Awaitable[Reply]],
        progress: OnProgress,
        *,
        formal: bool = False,
    ) -> Reply:
        design, entry, known = await asyncio.to_thread(self._look_up, request, question)
        if known:
            return {**known, "cached": True}
        async with self._slots:
            with TemporaryDirectory(prefix="hdl-gateway-synth-") as name:
                scratch = Scratch(Path(name), self._settings)
                frontend = await asyncio.to_thread(
                    Frontend, design, scratch, self._workspace.root, formal=formal
                )
                progress(Progress(0, 2, f"GHDL is synthesising {design.top}"))
                try:
                    async with asyncio.timeout(self._settings.timeout):
                        if design.may_read_files:
                            # Only GHDL knows which files, but what it read shows in its netlist.
                            entry = self._entry(design, [*question, await frontend.fingerprint()])
                            if known := entry.load():
                                return {**known, "cached": True}
                        reply = await work(frontend)
                except TimeoutError:
                    raise GatewayError(
                        f"The job was stopped after {self._settings.timeout:g} s, with no result. "
                        "Try a smaller top, generics or depth, or raise HDL_GATEWAY_SYNTH_TIMEOUT."
                    ) from None
                stored = await asyncio.to_thread(entry.store, reply, scratch.folder)
                return {**stored, "cached": False}

    def _look_up(
        self, request: DesignRequest, question: list[object]
    ) -> tuple[DesignSources, Entry, Reply | None]:
        design = load_design(request, self._workspace)
        entry = self._entry(design, question)
        return design, entry, entry.load()

    def _entry(self, design: DesignSources, question: list[object]) -> Entry:
        unit = (design.library, design.top, design.architecture, design.generics, design.standard)
        sources = [part for each in design.sources for part in (each.name, each.library, each.text)]
        return Entry(self._workspace, [find_ghdl("Synthesis").banner, unit, *question, *sources])


async def _checked(frontend: Frontend) -> _Checked:
    def examine() -> _Checked:
        flat = flatten(made.top) if made.top else None
        findings = rules.from_messages(made.messages, flat, frontend.design)
        findings += rules.from_netlist(flat, frontend.design) if flat else []
        return _Checked(findings, made.top, flat)

    made = await frontend.netlist()
    return await asyncio.to_thread(examine)


def _refusal(purpose: str, findings: list[rules.Finding], first: rules.Finding) -> GatewayError:
    return GatewayError(
        f"{purpose}. {first.file}:{first.line}: {first.message}",
        **rules.summarise(findings),
    )


def _instances(mapped: resources.Mapped, scopes: Scopes) -> Reply:
    """In the design's order. Of too many, those with the most cells are kept."""
    by_size = sorted(mapped.by_instance, key=lambda path: -mapped.by_instance[path].total())
    kept = set(by_size[:MAX_INSTANCES])
    return {
        "instance_count": len(by_size),
        "instances": [
            {"path": scopes.text(path), **resources.counts(cells)}
            for path, cells in mapped.by_instance.items()
            if path in kept
        ],
    }


async def _both(first: Coroutine[Any, Any, _A], second: Coroutine[Any, Any, _B]) -> tuple[_A, _B]:
    """Runs two steps at once. If one fails, the other is stopped."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(first), group.create_task(second)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return tasks[0].result(), tasks[1].result()
