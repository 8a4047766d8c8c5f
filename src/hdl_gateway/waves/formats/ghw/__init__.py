"""GHW, the waveform format of GHDL, which keeps VHDL types."""

__all__ = ["cycles", "header", "reader"]
