"""From `vcom` to a GHDL command that runs a design.

`libraries` keeps the texts that scripts have compiled, and `build` keeps GHDL's own libraries in
step with them, through `analysis`. `adjustments` are the edits that a load asks for, `binding`
looks for entities as Questa does, and `unsupported` refuses what GHDL would get wrong.
"""

__all__: list[str] = []
