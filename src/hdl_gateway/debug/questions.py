"""What an explanation asks of a waveform reader, which alone imports `analysis` and numpy."""

from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hdl_gateway.core.workspace import Workspace
from hdl_gateway.debug.answers import Analysed
from hdl_gateway.waves.answers import Answer
from hdl_gateway.waves.questions import Question

if TYPE_CHECKING:
    from hdl_gateway.design.model import Design, Location
    from hdl_gateway.waves.source import Source

# A run that is out of events hangs too, only without a watchdog to say so.
Symptom = Literal["statement", "hang", "out_of_events", "delta_loop"]


@dataclass(frozen=True, kw_only=True)
class FailedTest:
    """As plain data, so that the reader need not load `regression`."""

    # Of its `run`.
    location: "Location"
    symptom: Symptom
    time: int | None
    # None unless the failing statement itself is known.
    statement: "Location | None"
    # The process that failed, as the simulator names it.
    process: str | None


@dataclass(frozen=True)
class Prepare(Question[Answer]):
    """Put to no source, while the simulator runs: the reader loads what `Analyse` will need."""

    is_remembered = False

    pickled_design: bytes | None = field(default=None, repr=False)

    def answer(self, *sources: "Source") -> Answer:
        from hdl_gateway.waves.pictures.diagram import load_file_formats

        import_module("hdl_gateway.debug.analysis.report")
        load_file_formats()
        if self.pickled_design:
            _loaded(self.pickled_design)
        return Answer()


@dataclass(frozen=True, kw_only=True)
class Analyse(Question[Analysed]):
    """Put to a recording of the failure."""

    is_remembered = False

    test: FailedTest
    pickled_design: bytes = field(repr=False)
    # The files that come with VUnit.
    builtins: frozenset[str]
    # The paths that first differ from a passing run, and when.
    diverging: tuple[str, ...]
    diverged_at: int | None
    workspace: Workspace
    picture: Path
    # For the findings, in a reply.
    max_bytes: int

    def answer(self, *sources: "Source") -> Analysed:
        from hdl_gateway.debug.analysis.report import analyse

        return Analysed(findings=analyse(self, _loaded(self.pickled_design), *sources))


@lru_cache(maxsize=1)
def _loaded(pickled_design: bytes) -> "Design":
    from hdl_gateway.design import transfer

    design: Design = transfer.loads(pickled_design)
    return design
