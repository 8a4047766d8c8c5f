"""The design model of a loaded design, for what its running simulation does not tell."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.emulator.compile.analysis import AnalysedCopy
from hdl_gateway.emulator.compile.libraries import LoadRequest

if TYPE_CHECKING:
    from hdl_gateway.design.model import Design


@dataclass(frozen=True)
class ModelOfLoad:
    """It holds the texts as they were loaded, as a later `vcom` does not change what runs."""

    target: LoadRequest
    # GHDL's names: of the top's library, and of all.
    library: str
    libraries: tuple[str, ...]
    standard: str
    copies: tuple[AnalysedCopy, ...]
    # Those that GHDL was given. The others are defaults in the copies.
    generics: tuple[tuple[str, str], ...]
    folder: Path

    @cached_property
    def design(self) -> "Design | None":
        """Elaborated when it is first asked for. None without libghdl, or if that fails."""
        import asyncio

        from hdl_gateway.design.elaborating import Elaboration
        from hdl_gateway.design.request import DesignSources
        from hdl_gateway.design.service import Designs
        from hdl_gateway.design.sources import SourceText

        # Two copies of one file may each hold units, so their names must differ.
        texts = tuple(
            SourceText(f"{number}/{each.origin}", each.library, self.standard, each.text)
            for number, each in enumerate(self.copies)
        )
        unit = self.target.unit, self.target.architecture or None
        sources = DesignSources(self.library, *unit, self.generics, self.standard, texts)
        what = Elaboration(
            sources, self.folder, self.libraries, has_psl_comments=True, is_simulated=True
        )
        with suppress(GatewayError):
            return asyncio.run(Designs().get(what)).design
        return None

    def libraries_of(self, entity: str) -> set[str] | None:
        """Those that its instances are bound to. None if that is not known."""
        if not self.design:
            return None
        units = (scope.unit for scope in self.design.scopes if scope.is_bound)
        return {unit.library for unit in units if unit and unit.entity == entity}
