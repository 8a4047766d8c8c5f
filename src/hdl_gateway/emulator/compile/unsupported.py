"""Refuses the designs that GHDL would run, but not as Questa does."""

from collections.abc import Iterable

from hdl_gateway.core.errors import UnsupportedError
from hdl_gateway.emulator.compile.analysis import Analyser
from hdl_gateway.vhdl.overrides import may_take_image_of, types_with_reserved_literals


def refuse_verification_units(analyser: Analyser, libraries: Iterable[str]) -> None:
    for library in libraries:
        if units := analyser.index(library).verification_units():
            raise UnsupportedError(
                f"GHDL does not simulate the verification unit {units[0]}. Move its directives "
                "into the architecture, or leave its file out."
            )


def refuse_changed_images(analyser: Analyser, texts: list[str]) -> None:
    escaped = (text for text in texts if analyser.is_2008 and text in analyser.escaped)
    for name in (name for text in escaped for name in types_with_reserved_literals(text)):
        if any(may_take_image_of(text, name) for text in texts):
            raise UnsupportedError(
                f"A literal of {name} is a reserved word of VHDL-2008, which another compiled "
                f"file needs, so {name}'image and 'value would be wrong. Rename the literal."
            )
