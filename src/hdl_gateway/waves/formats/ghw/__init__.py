"""GHW, the waveform format of GHDL, which keeps VHDL types."""
