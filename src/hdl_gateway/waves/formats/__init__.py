"""The readers of GHW, FST and VCD."""
